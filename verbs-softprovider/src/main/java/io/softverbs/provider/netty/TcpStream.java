package io.softverbs.provider.netty;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.Peer;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import org.jspecify.annotations.Nullable;

/** One TCP connection. Bytes go straight between the kernel and the caller's direct buffers. */
final class TcpStream extends SocketOwner implements ByteStream {
    private static final long DRAIN_NANOS = 2_000_000_000;
    private static final int READS_BEFORE_CLOSING = 128;

    private enum State {
        CONNECTING,
        OPEN,
        /** Its owner has closed it. Closing the socket on unread bytes would reset it, and lose what is still unsent. */
        DRAINING,
        RELEASED
    }

    private final TcpNetwork network;
    private final SocketChannel channel;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private final NioHandle handle;
    private State state = State.OPEN;
    private boolean reading = true;
    private @Nullable Handler handler;
    private @Nullable IOException connectFailure;
    private @Nullable Timer drainLimit;

    TcpStream(TcpNetwork network, SocketChannel channel, InetSocketAddress remote) throws IOException {
        this.network = network;
        this.channel = channel;
        this.remote = remote;
        local = (InetSocketAddress) channel.getLocalAddress();
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        handle = new NioHandle(network.io, channel, this);
    }

    void connect() {
        state = State.CONNECTING;
        try {
            channel.connect(remote);
        } catch (IOException e) {
            connectFailure = e;
        } catch (UnsupportedAddressTypeException e) {
            connectFailure = new IOException(
                    "it is not of the same IP version as " + local.getAddress().getHostAddress(), e);
        }
    }

    /** Returns whether {@link #connect} found that an earlier connection still has the same two addresses. */
    boolean hasAddressClash() {
        return connectFailure instanceof BindException;
    }

    @Override
    public void start(Handler handler) {
        this.handler = handler;
        if (state == State.CONNECTING) {
            network.io.mark(this, OTHERWISE_READY);
        } else {
            setReading(reading);
        }
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public long read(ByteBuffer[] targets, int count) throws IOException {
        return count == 1 ? channel.read(targets[0]) : channel.read(targets, 0, count);
    }

    @Override
    public long write(ByteBuffer[] sources, int count) throws IOException {
        long written = count == 1 ? channel.write(sources[0]) : channel.write(sources, 0, count);
        for (int i = count - 1; i >= 0; i--) {
            if (sources[i].hasRemaining()) {
                handle.watch(SelectionKey.OP_WRITE, true);
                break;
            }
        }
        return written;
    }

    @Override
    public void setReading(boolean reading) {
        this.reading = reading;
        if (state == State.OPEN && handler != null) {
            handle.watch(SelectionKey.OP_READ, reading);
            if (reading) {
                network.io.mark(this, READABLE);
            }
        }
    }

    @Override
    public void setTrafficClass(int trafficClass) {
        try {
            channel.setOption(StandardSocketOptions.IP_TOS, trafficClass);
        } catch (IOException e) {
            network.io.log().warn("the traffic class " + trafficClass + " could not be set: " + e.getMessage());
        }
    }

    @Override
    int read() {
        if (state == State.DRAINING) {
            discardInput();
            return 0;
        }
        return state == State.OPEN && reading && handler != null && handler.onReadable() ? 1 : 0;
    }

    @Override
    void onReady() {
        if (handler == null) {
            return;
        }
        if (state == State.CONNECTING) {
            finishConnecting(handler);
        } else {
            handle.watch(SelectionKey.OP_WRITE, false);
            handler.onWritable();
        }
    }

    private void finishConnecting(Handler owner) {
        try {
            if (connectFailure != null) {
                throw connectFailure;
            }
            boolean connected = channel.finishConnect();
            handle.watch(SelectionKey.OP_CONNECT, !connected);
            if (!connected) {
                return;
            }
        } catch (IOException e) {
            release();
            owner.onConnectFailed(
                    errnoOf(e),
                    "TCP could not connect to " + new Peer(Gid.of(remote.getAddress()), remote.getPort()) + ": "
                            + e.getMessage());
            return;
        }
        state = State.OPEN;
        setReading(reading);
        owner.onConnected();
    }

    private static Errno errnoOf(IOException failure) {
        if (!(failure instanceof ConnectException)) {
            return Errno.EHOSTUNREACH;
        }
        return String.valueOf(failure.getMessage()).contains("timed out") ? Errno.ETIMEDOUT : Errno.ECONNREFUSED;
    }

    @Override
    public void close() {
        handler = null;
        if (state == State.CONNECTING) {
            release();
        } else if (state == State.OPEN) {
            try {
                channel.shutdownOutput();
                startDraining();
            } catch (IOException e) {
                release();
            }
        }
    }

    private void startDraining() {
        state = State.DRAINING;
        handle.watch(SelectionKey.OP_WRITE, false);
        handle.watch(SelectionKey.OP_READ, true);
        drainLimit = new Timer() {
            @Override
            protected void expire() {
                closeNow();
            }
        };
        network.engine.arm(drainLimit, DRAIN_NANOS);
        network.onDraining(this);
    }

    /** Reads once, and returns whether there may be more. */
    private boolean discardInput() {
        int count;
        try {
            count = channel.read(network.waste.clear());
        } catch (IOException e) {
            count = -1;
        }
        if (count < 0) {
            release();
        }
        return count > 0;
    }

    /** Closes without waiting for the peer. */
    void closeNow() {
        boolean more = state == State.OPEN || state == State.DRAINING;
        for (int i = 0; more && i < READS_BEFORE_CLOSING; i++) {
            more = discardInput();
        }
        release();
    }

    void release() {
        if (state != State.RELEASED) {
            state = State.RELEASED;
            closed = true;
            handler = null;
            if (drainLimit != null) {
                network.engine.remove(drainLimit);
            }
            handle.close();
            network.onReleased(this);
        }
    }
}
