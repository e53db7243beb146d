package io.softverbs.provider.netty;

import io.softverbs.api.cm.Listener;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.StreamNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** The TCP listeners and connections of one address. */
final class TcpNetwork implements StreamNetwork {
    private static final String REMEDY = "choose another, or 0 for any free port";
    private static final int ACCEPTS_PER_TURN = 64;
    private static final long ACCEPT_PAUSE_NANOS = 100_000_000;
    private static final int MAX_DRAINING = 1024;

    final NettyIo io;
    final Engine engine;

    /** Where closed streams read what they no longer want. */
    final ByteBuffer waste = ByteBuffer.allocateDirect(64 * 1024);

    private final NetworkInterface link;
    private final InetAddress address;
    private final Set<TcpListener> listeners = new HashSet<>();
    private final Set<TcpStream> streams = new HashSet<>();
    private final Set<TcpStream> draining = new LinkedHashSet<>();

    TcpNetwork(NettyIo io, InetAddress address, Engine engine) {
        this.io = io;
        this.engine = engine;
        link = Sockets.interfaceOf(address);
        this.address = Sockets.scoped(address, link);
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
        InetSocketAddress local = new InetSocketAddress(address, localPort);
        SocketChannel channel = null;
        try {
            channel = SocketChannel.open(Sockets.familyOf(address));
            // Lets a chosen port be used again while its last connection is in TIME_WAIT.
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, localPort != 0);
            InetSocketAddress target =
                    new InetSocketAddress(Sockets.scoped(remote.getAddress(), link), remote.getPort());
            TcpStream stream = new TcpStream(this, channel.bind(local), target);
            streams.add(stream);
            stream.connect();
            return stream;
        } catch (IOException e) {
            Sockets.discard(channel);
            throw Sockets.refusal("TCP", local, e, REMEDY);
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
    }

    @Override
    public void close() {
        List.copyOf(listeners).forEach(TcpListener::close);
        List.copyOf(streams).forEach(TcpStream::closeNow);
        io.loop.select(0);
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
