package io.softverbs.provider.netty;

import io.netty.channel.ChannelException;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.nio.NioIoHandler;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Log;
import io.softverbs.provider.engine.SocketDriver;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.StreamNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The sockets of one device. Asking the selector before each read would double the system calls on a message's way,
 * so the socket that last had data is simply read, and the selector is asked about the others now and then.
 */
public final class NettyIo implements SocketDriver {
    private static final long SELECT_INTERVAL_NANOS = 50_000;
    private static final long LONE_SELECT_INTERVAL_NANOS = 5_000_000;

    // For this long after two sockets took turns, the selector is asked in every cycle.
    private static final long CROWDED_NANOS = 1_000_000;

    private static final int SOURCES_PER_POLL = 256;

    final LockOwnedLoop loop;

    private final boolean epoll;
    private final Queue<SocketOwner> ready = new ArrayDeque<>();
    private @Nullable SocketOwner busiest;
    private @Nullable UdpLink udp;
    private @Nullable Log log;
    private long lastSelect = System.nanoTime();
    private long crowdedUntil = lastSelect;

    /** Whether the background thread has woken for a socket that no poll has asked the selector about yet. */
    private volatile boolean selectDue;

    private NettyIo(boolean epoll) {
        this.epoll = epoll;
        try {
            loop = new LockOwnedLoop(epoll ? EpollUdpSocket.handlerFactory() : NioIoHandler.newFactory());
        } catch (ChannelException | IllegalStateException e) {
            throw new VerbsException(
                    Errno.EIO, "no selector could be opened: " + Objects.requireNonNullElse(e.getCause(), e));
        }
    }

    /** Opens a driver on that transport, or throws ENODEV. TCP needs {@link DeviceOptions.Io#NIO}. */
    public static NettyIo open(DeviceOptions.Io io) {
        if (io == DeviceOptions.Io.NIO) {
            return new NettyIo(false);
        }
        String obstacle = obstacleToEpoll();
        if (obstacle != null && io == DeviceOptions.Io.EPOLL) {
            throw new VerbsException(
                    Errno.ENODEV,
                    "io=epoll needs Linux and io.netty:netty-transport-native-epoll for this"
                            + " processor on the class path (" + obstacle + "); add that, or use io=nio");
        }
        return new NettyIo(obstacle == null);
    }

    private static @Nullable String obstacleToEpoll() {
        try {
            Throwable cause = Epoll.unavailabilityCause();
            return cause == null ? null : cause.toString();
        } catch (LinkageError e) {
            return "its classes are missing";
        }
    }

    /**
     * Opens the driver's one packet link, under the engine's lock.
     *
     * @param receiveBuffer the socket's, as the kernel reports it, or 0 for as much as is useful
     * @throws VerbsException such as EADDRINUSE
     */
    public PacketLink openUdp(InetSocketAddress address, int receiveBuffer, Engine engine, Counters counters) {
        udp = new UdpLink(this, address, receiveBuffer, engine, counters);
        return udp;
    }

    /**
     * Opens the TCP of an address, or throws EADDRNOTAVAIL. It uses the JDK's sockets, because only they read into
     * several buffers in one call, take heap buffers, and keep a region's memory from being freed under the kernel.
     */
    public StreamNetwork openTcp(InetAddress address, Engine engine) {
        if (epoll) {
            throw new IllegalStateException("TCP runs on the NIO transport");
        }
        return new TcpNetwork(this, address, engine);
    }

    /** Sets where warnings go. A device is named after its socket, so its log comes later, but before any cycle. */
    public void reportTo(Log log) {
        this.log = log;
    }

    Log log() {
        return Objects.requireNonNull(log);
    }

    UdpSocket newUdpSocket(UdpSocket.Settings settings, Datagram inbox, SocketOwner owner) throws IOException {
        return epoll
                ? EpollUdpSocket.open(this, settings, inbox, owner)
                : new NioUdpSocket(this, settings, inbox, owner);
    }

    /** Takes what the selector says of a socket. */
    void onSelected(SocketOwner source, int events) {
        if (loop.isSleeping()) {
            selectDue = true;
        } else {
            mark(source, events);
        }
    }

    /** Has a source told of these events in a coming poll. */
    void mark(SocketOwner source, int events) {
        if (source.pending == 0) {
            ready.add(source);
        }
        source.pending |= events;
    }

    @Override
    public int poll() {
        long now = System.nanoTime();
        // A lone UDP socket is read in any case, so the selector has little to tell.
        boolean lone = udp != null && !udp.hasGroups();
        long interval = lone ? LONE_SELECT_INTERVAL_NANOS : SELECT_INTERVAL_NANOS;
        if (selectDue || now - lastSelect >= interval || (!lone && (busiest == null || now - crowdedUntil < 0))) {
            if (selectDue) {
                selectDue = false;
            }
            loop.selectNow();
            lastSelect = now;
        }
        if (busiest != null) {
            mark(busiest, SocketOwner.READABLE);
        }
        if (udp != null) {
            mark(udp.ownSocket(), SocketOwner.READABLE);
        }
        int work = 0;
        for (int left = Math.min(ready.size(), SOURCES_PER_POLL); left > 0; left--) {
            work += serve(ready.remove(), now);
        }
        return udp == null ? work : work + udp.offerRoom();
    }

    private int serve(SocketOwner source, long now) {
        int events = source.pending;
        source.pending = 0;
        int work = 0;
        if ((events & SocketOwner.OTHERWISE_READY) != 0 && !source.closed) {
            source.onReady();
            work++;
        }
        int arrived = (events & SocketOwner.READABLE) != 0 && !source.closed ? source.read() : 0;
        if (source.closed) {
            busiest = source.equals(busiest) ? null : busiest;
        } else if (arrived > 0) {
            mark(source, SocketOwner.READABLE);
            if (busiest != null && !source.equals(busiest)) {
                crowdedUntil = now + CROWDED_NANOS;
            }
            busiest = source;
        }
        return work + arrived;
    }

    @Override
    public void flush() {
        if (udp != null) {
            udp.flush();
        }
    }

    @Override
    public boolean hasInput() {
        return !ready.isEmpty() || (udp != null && udp.hasRoomToOffer());
    }

    @Override
    public void await(long timeoutNanos) {
        loop.sleep(timeoutNanos);
    }

    @Override
    public void wakeup() {
        loop.wakeup();
    }

    @Override
    public void close() {
        loop.close();
        ready.clear();
        busiest = null;
        udp = null;
    }
}
