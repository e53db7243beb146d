package io.softverbs.ibverbs;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.ManagerHeader.CmChannel;
import io.softverbs.ibverbs.abi.ManagerHeader.CmEvent;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.Scratch;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The connection manager of a device, on librdmacm. The device's lock guards it and its ids.
 *
 * <p>librdmacm opens each adapter a second time, and would create queue pairs only in that context. So it is given none:
 * it is told their numbers, and {@link IdQueuePair} moves them with the attributes that the kernel works out. All ids
 * share one channel in the kernel, and the application's channels are queues in Java.
 */
final class IbvManager implements EventThread.Source {
    final IbvDevice device;
    final Set<IbvEventChannel> channels = new LinkedHashSet<>();
    final Set<IbvConnectionId> ids = new LinkedHashSet<>();
    private final Map<Long, IbvConnectionId> byPointer = new HashMap<>();
    private final long channel;
    private final AtomicInteger channelUsers = new AtomicInteger(1);
    private @Nullable ScheduledThreadPoolExecutor timers;
    private boolean closed;

    IbvManager(IbvDevice device) {
        this.device = device;
        channel = CFunction.RDMA_CREATE_EVENT_CHANNEL.call();
        if (channel == 0) {
            throw SystemErrors.refusal(
                    Downcalls.errno(),
                    "the connection manager cannot be opened",
                    "it needs /dev/infiniband/rdma_cm, which 'modprobe rdma_ucm' makes");
        }
        device.eventThread.watch(CmChannel.FD.getInt(channel), this);
    }

    EventChannel createChannel() {
        IbvEventChannel created = new IbvEventChannel(this);
        channels.add(created);
        return created;
    }

    /** Returns an address that librdmacm ties to the device's port, IPv4 if there is one. */
    InetAddress findAddress() {
        try {
            return NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .sorted(Comparator.comparing(InetAddress::isLinkLocalAddress)
                            .thenComparing(address -> address instanceof Inet6Address))
                    .filter(this::leadsHere)
                    .findFirst()
                    .orElseThrow(() -> new VerbsException(
                            Errno.EADDRNOTAVAIL,
                            device + " has no IP address; give one to its network interface, which on InfiniBand is"
                                    + " that of IPoIB"));
        } catch (SocketException e) {
            throw new VerbsException(Errno.EIO, "the network interfaces cannot be listed: " + e.getMessage());
        }
    }

    private boolean leadsHere(InetAddress address) {
        NativeId probe = NativeId.create(channel, PortSpace.TCP);
        boolean here = probe.bind(address, 0) == 0 && probe.isOn(device);
        probe.destroy();
        return here;
    }

    /** Creates an id in the kernel that is bound to an address of the device, and whose events go to {@code owner}. */
    NativeId bind(IbvConnectionId owner, InetAddress host, int port) {
        NativeId id = NativeId.create(channel, owner.portSpace());
        int errno = id.bind(host, port);
        if (errno == 0 && id.isOn(device)) {
            return adopt(owner, id);
        }
        id.destroy();
        if (errno == 0 || errno == Errno.ENODEV.value() || errno == Errno.EADDRNOTAVAIL.value()) {
            throw new VerbsException(
                    Errno.EADDRNOTAVAIL,
                    errno,
                    host.getHostAddress() + " does not lead to " + device + ", whose address is "
                            + device.address().getHostAddress() + "; an id binds only to an address of its own device",
                    null);
        }
        throw SystemErrors.refusal(errno, "port " + port + " of " + host.getHostAddress() + " cannot be bound");
    }

    NativeId adopt(IbvConnectionId owner, NativeId id) {
        byPointer.put(id.pointer, owner);
        return id;
    }

    /** Destroys an id. For an iWARP id that awaits a reply the kernel waits too, so a thread is left to do that. */
    void destroy(NativeId id, boolean awaitsReply) {
        byPointer.remove(id.pointer);
        if (!awaitsReply) {
            id.destroy();
            return;
        }
        channelUsers.incrementAndGet();
        threads("closing").start(() -> {
            id.destroy();
            releaseChannel();
        });
    }

    private Thread.Builder threads(String job) {
        return Thread.ofPlatform().name("softverbs " + device + " " + job).daemon();
    }

    private void releaseChannel() {
        if (channelUsers.decrementAndGet() == 0) {
            CFunction.RDMA_DESTROY_EVENT_CHANNEL.call(channel);
        }
    }

    /** Runs an action under the device's lock once the time has passed. */
    Future<?> schedule(Duration delay, Runnable action) {
        if (timers == null) {
            timers = new ScheduledThreadPoolExecutor(1, threads("timers").factory());
            timers.setRemoveOnCancelPolicy(true);
        }
        Runnable locked = () -> device.locked(() -> {
            fetch();
            action.run();
            return this;
        });
        return timers.schedule(locked, TimeUnit.NANOSECONDS.convert(delay), TimeUnit.NANOSECONDS);
    }

    @Override
    public boolean fetch() {
        return device.locked(() -> {
            if (closed) {
                return false;
            }
            try (Scratch scratch = new Scratch()) {
                long answer = scratch.allocate(Long.BYTES);
                int status;
                while ((status = CFunction.RDMA_GET_CM_EVENT.status(channel, answer)) == 0) {
                    dispatch(NativeMemory.getLong(answer));
                }
                return status == Errno.EAGAIN.value();
            }
        });
    }

    /** Another verb can hold the device's lock for minutes, as siw's connect does if the peer is silent. */
    @Override
    public void fetchInterruptibly() throws InterruptedException {
        device.runInterruptibly(this::fetch);
    }

    private void dispatch(long event) {
        long listener = CmEvent.LISTEN_ID.get(event);
        IbvConnectionId owner = byPointer.get(listener != 0 ? listener : CmEvent.ID.get(event));
        KernelEvent copy;
        try {
            copy = KernelEvent.copyOf(event, owner == null ? PortSpace.TCP : owner.portSpace());
        } finally {
            // Destroying an id waits for the acknowledgement of its events, and handling one may destroy it.
            CFunction.RDMA_ACK_CM_EVENT.call(event);
        }
        if (owner != null) {
            owner.progress.onEvent(copy);
        }
    }

    void close() {
        List.copyOf(ids).forEach(IbvConnectionId::release);
        List.copyOf(channels).forEach(IbvEventChannel::release);
        closed = true;
        if (timers != null) {
            timers.shutdownNow();
        }
        device.eventThread.unwatch(this);
        releaseChannel();
    }
}
