package io.softverbs.disni;

import com.ibm.disni.verbs.IbvContext;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.EventChannel;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * DiSNI's view of a device. DiSNI makes its event channels before any device is known, so each device has one channel
 * of its own, and a thread that passes the events on. Another logs the asynchronous events, which DiSNI has no call
 * for.
 */
final class Context extends IbvContext {
    // DiSNI caches a protection domain by each context's number and never drops it, so numbers are not reused.
    private static final AtomicInteger NUMBERS = new AtomicInteger();

    final Device device;
    final EventChannel channel;
    final Set<Integer> listeningPorts = ConcurrentHashMap.newKeySet();

    Context(Device device) throws IOException {
        super(NUMBERS.incrementAndGet(), device.limit(Limit.NUM_COMP_VECTORS));
        this.device = device;
        channel = EventChannel.create(device);
    }

    /** Starts its threads, which end when the device closes. */
    void start(Runnable onClosed) {
        startThread("connections", channel::awaitEvent, Id::deliver, onClosed);
        startThread("events", device::awaitEvent, this::log, () -> {});
    }

    private void log(AsyncEvent event) {
        Level level = event.type() == AsyncEvent.Type.COMM_EST ? Level.DEBUG : Level.WARNING;
        Reports.LOG.log(level, device.name() + " raised " + event.type() + ": " + event.explanation());
    }

    private <E> void startThread(String job, Reports.Call<E> source, Consumer<E> sink, Runnable onEnd) {
        Runnable loop = () -> {
            try {
                while (true) {
                    sink.accept(source.make());
                }
            } catch (VerbsException | IOException | InterruptedException e) {
                Reports.LOG.log(Level.DEBUG, device.name() + " has no more " + job + ": " + e.getMessage());
                onEnd.run();
            }
        };
        Thread thread = new Thread(loop, "softverbs DiSNI " + job + " " + device.name());
        thread.setDaemon(true);
        thread.start();
    }
}
