package io.softverbs.provider.netty;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.StreamNetwork;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The TCP listeners and connections of one address. */
final class TcpNetwork implements StreamNetwork {
    private static final String REMEDY = "choose another, or 0 for any free port";
    private static final int ACCEPTS_PER_TURN = 64;
    private static final long ACCEPT_PAUSE_NANOS = 100_000_000;
    private static final int MAX_DRAINING = 1024;
    private static final int PORTS_BEFORE_REUSE = 256;
    private static final int MAX_SPARE_PORTS = 65_536;
    private static final int ETHERNET_MTU = 1500;
    private static final int IPV4_HEADER_BYTES = 20;
    private static final int IPV6_HEADER_BYTES = 40;
    // With the timestamp option, which Linux puts in every segment.
    private static final int TCP_HEADER_BYTES = 32;

    final NettyIo io;
    final Engine engine;

    /** Where closed streams read what they no longer want. */
    final ByteBuffer waste = ByteBuffer.allocateDirect(64 * 1024);

    private final NetworkInterface link;
    private final InetAddress address;
    private final Set<TcpListener> listeners = new HashSet<>();
    private final Set<TcpStream> streams = new HashSet<>();
    private final Set<TcpStream> draining = new LinkedHashSet<>();
    // The outgoing streams whose port nobody chose, and the ports of those that have ended, oldest first.
    private final Set<TcpStream> onAnyPort = new HashSet<>();
    private final Queue<Integer> sparePorts = new ArrayDeque<>();
    private final int maxSegmentBytes;

    TcpNetwork(NettyIo io, InetAddress address, Engine engine) {
        this.io = io;
        this.engine = engine;
        link = Sockets.interfaceOf(address);
        this.address = Sockets.scoped(address, link);
        int ipHeaderBytes = address instanceof Inet4Address ? IPV4_HEADER_BYTES : IPV6_HEADER_BYTES;
        maxSegmentBytes = interfaceMtu() - ipHeaderBytes - TCP_HEADER_BYTES;
    }

    /** Where the system does not tell, loopback is taken to have no limit and any other interface to be Ethernet. */
    private int interfaceMtu() {
        int assumed = address.isLoopbackAddress() ? Integer.MAX_VALUE : ETHERNET_MTU;
        try {
            return link.getMTU() > 0 ? link.getMTU() : assumed;
        } catch (SocketException e) {
            return assumed;
        }
    }

    @Override
    public int maxSegmentBytes() {
        return maxSegmentBytes;
    }

    @Override
    public LinkTraits traits() {
        return new LinkTraits(false, true, LinkTraits.UNLIMITED);
    }

    @Override
    public InetAddress address() {
        return address;
    }

    @Override
    public Listener listen(int port, int backlog, Consumer<ByteStream> acceptor) {
        InetSocketAddress local = new InetSocketAddress(address, port);
        ServerSocketChannel channel = null;
        try {
            channel = ServerSocketChannel.open(Sockets.familyOf(address));
            TcpListener listener = new TcpListener(channel.bind(local, backlog), acceptor);
            listeners.add(listener);
            return listener;
        } catch (IOException e) {
            Sockets.discard(channel);
            throw Sockets.refusal("TCP", local, e, REMEDY);
        }
    }

    @Override
    public ByteStream connect(int localPort, InetSocketAddress remote) {
        InetSocketAddress target = new InetSocketAddress(Sockets.scoped(remote.getAddress(), link), remote.getPort());
        try {
            if (localPort != 0) {
                return open(localPort, target);
            }
            TcpStream stream = openOnSparePort(target);
            if (stream == null) {
                stream = open(0, target);
            }
            onAnyPort.add(stream);
            return stream;
        } catch (IOException e) {
            throw Sockets.refusal("TCP", new InetSocketAddress(address, localPort), e, REMEDY);
        }
    }

    /**
     * Connects from the port of a connection that ended a while ago, or returns null if there is none that will do.
     *
     * <p>The socket must be bound to the device's address before it connects, and for that Linux picks only a port that
     * has no connection in TIME_WAIT. Its search takes milliseconds once half of the ports have one, and fails once all
     * have. A port that is asked for by number may be shared with such connections.
     */
    private @Nullable TcpStream openOnSparePort(InetSocketAddress target) {
        if (sparePorts.size() < PORTS_BEFORE_REUSE) {
            return null;
        }
        try {
            TcpStream stream = open(sparePorts.remove(), target);
            if (!stream.hasAddressClash()) {
                return stream;
            }
            stream.release();
        } catch (IOException taken) {
            // Another socket has the port now.
        }
        return null;
    }

    private TcpStream open(int localPort, InetSocketAddress target) throws IOException {
        SocketChannel channel = SocketChannel.open(Sockets.familyOf(address));
        try {
            // A port is shared with a connection in TIME_WAIT only if both sockets allow that. A port that the kernel
            // picks is allowed it after the bind, so that it starts out as this socket's alone.
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, localPort != 0);
            channel.bind(new InetSocketAddress(address, localPort));
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            TcpStream stream = new TcpStream(this, channel, target);
            streams.add(stream);
            stream.connect();
            return stream;
        } catch (IOException e) {
            Sockets.discard(channel);
            throw e;
        }
    }

    /** Notes that a stream is waiting for its peer to close, and ends the oldest such wait if there are too many. */
    void onDraining(TcpStream stream) {
        draining.add(stream);
        if (draining.size() > MAX_DRAINING) {
            draining.iterator().next().release();
        }
    }

    void onReleased(TcpStream stream) {
        streams.remove(stream);
        draining.remove(stream);
        if (onAnyPort.remove(stream) && sparePorts.size() < MAX_SPARE_PORTS) {
            sparePorts.add(stream.localAddress().getPort());
        }
    }

    @Override
    public void close() {
        List.copyOf(listeners).forEach(TcpListener::close);
        List.copyOf(streams).forEach(TcpStream::closeNow);
        io.loop.selectNow();
    }

    private final class TcpListener extends SocketOwner implements Listener {
        private final ServerSocketChannel channel;
        private final Consumer<ByteStream> acceptor;
        private final int port;
        private final NioHandle handle;
        private final Timer pause = new Timer() {
            @Override
            protected void expire() {
                handle.watch(SelectionKey.OP_ACCEPT, true);
            }
        };

        TcpListener(ServerSocketChannel channel, Consumer<ByteStream> acceptor) throws IOException {
            this.channel = channel;
            this.acceptor = acceptor;
            port = ((InetSocketAddress) channel.getLocalAddress()).getPort();
            handle = new NioHandle(io, channel, this);
            handle.watch(SelectionKey.OP_ACCEPT, true);
        }

        @Override
        void onReady() {
            try {
                for (int i = 0; i < ACCEPTS_PER_TURN && !closed; i++) {
                    SocketChannel accepted = channel.accept();
                    if (accepted == null) {
                        return;
                    }
                    adopt(accepted);
                }
            } catch (IOException e) {
                // Most likely the process is out of descriptors, and trying again at once would spin.
                io.log().warn("TCP port " + port + " could not accept a connection: " + e.getMessage());
                handle.watch(SelectionKey.OP_ACCEPT, false);
                engine.arm(pause, ACCEPT_PAUSE_NANOS);
            }
        }

        private void adopt(SocketChannel accepted) {
            TcpStream stream;
            try {
                stream = new TcpStream(TcpNetwork.this, accepted, (InetSocketAddress) accepted.getRemoteAddress());
            } catch (IOException e) {
                // The peer has gone again already.
                Sockets.discard(accepted);
                return;
            }
            streams.add(stream);
            acceptor.accept(stream);
        }

        @Override
        public int port() {
            return port;
        }

        @Override
        public void close() {
            if (!closed) {
                closed = true;
                engine.remove(pause);
                listeners.remove(this);
                handle.closeNow();
            }
        }
    }
}
