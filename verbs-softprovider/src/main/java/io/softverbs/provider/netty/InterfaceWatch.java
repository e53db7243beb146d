package io.softverbs.provider.netty;

import io.softverbs.api.cm.Listener;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Tells a device when its address or the link behind it goes and comes back. Java has no event for that, so one thread
 * looks for all devices, while there are any, and holds no engine's lock meanwhile.
 */
public final class InterfaceWatch {
    // Less than half of the time in which a queue pair with the usual attributes gives up, so that it can name the
    // cause.
    private static final long INTERVAL_NANOS = 250_000_000;

    private static final List<InterfaceWatch> WATCHES = new CopyOnWriteArrayList<>();
    private static volatile @Nullable Thread watcher;

    private final InetAddress address;
    private volatile @Nullable Listener listener;
    private boolean wasUp;
    private boolean isDown;

    /** Hears of changes, on the watching thread. */
    public interface Listener {
        /** {@code outage} says what is wrong with the interface, or is null if that is over. */
        void onChange(@Nullable String outage);
    }

    public InterfaceWatch(InetAddress address) {
        this.address = address;
    }

    /** Starts to watch. It looks up the interface, so the caller holds no engine's lock. */
    public void start(Listener newListener) {
        listener = newListener;
        look();
        synchronized (WATCHES) {
            WATCHES.add(this);
            if (watcher == null) {
                Thread thread = new Thread(null, InterfaceWatch::watchAll, "softverbs interfaces", 0, false);
                thread.setDaemon(true);
                watcher = thread;
                thread.start();
            }
        }
    }

    /** Stops watching. The thread ends with the last watch. */
    public void stop() {
        listener = null;
        synchronized (WATCHES) {
            if (WATCHES.remove(this) && WATCHES.isEmpty()) {
                Thread ending = watcher;
                watcher = null;
                LockSupport.unpark(ending);
            }
        }
    }

    private static void watchAll() {
        while (Thread.currentThread().equals(watcher)) {
            LockSupport.parkNanos(INTERVAL_NANOS);
            // An interrupt that stayed set would make every park return at once.
            Thread.interrupted();
            for (InterfaceWatch watch : WATCHES) {
                watch.look();
            }
        }
    }

    private synchronized void look() {
        try {
            String outage = findOutage();
            Listener told = listener;
            if (told != null && isDown != (outage != null)) {
                told.onChange(outage);
                isDown = outage != null;
            }
        } catch (IOException | OutOfMemoryError ignored) {
            // The process is short of descriptors or memory, which says nothing of the link. The next look may work.
        }
    }

    private @Nullable String findOutage() throws IOException {
        NetworkInterface link = Sockets.findInterface(address);
        if (link == null) {
            return "the address " + address.getHostAddress() + " is gone from this host";
        }
        boolean up = link.isUp();
        wasUp |= up;
        // An interface that never had a link, such as an empty bridge, still serves devices on this host.
        return up || !wasUp ? null : "the link of the interface " + link.getName() + " is down";
    }
}
