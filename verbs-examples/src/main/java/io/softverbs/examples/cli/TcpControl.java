package io.softverbs.examples.cli;

import io.softverbs.api.Endpoint;
import io.softverbs.api.Mtu;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.cm.ServiceAddress;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A control connection over TCP, as the Linux tools have. */
public final class TcpControl implements Control {
    /** How long a client keeps trying, because its server is often started at the same moment. */
    static final Duration SERVER_START = Duration.ofSeconds(5);

    private static final int ENDPOINT_LENGTH = 80;

    private final End end;
    private final SocketChannel socket;
    private final Selector selector = Selector.open();
    private final SelectionKey key;
    private final ByteBuffer lookAhead = ByteBuffer.allocateDirect(1);

    private TcpControl(End end, SocketChannel socket) throws IOException {
        this.end = end;
        this.socket = socket;
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
        key = socket.register(selector, SelectionKey.OP_READ);
    }

    /** Connects to the server, or waits for one client. */
    public static TcpControl open(End end) throws IOException, InterruptedException {
        if (end.isClient()) {
            return dial(end);
        }
        try (ServerSocketChannel listener = listen(end)) {
            return accept(end, listener);
        }
    }

    /** Listens for clients and tells the user where. */
    public static ServerSocketChannel listen(End end) throws IOException {
        ServiceAddress address = end.listenAddress();
        // A loop device's address is not one of the host's.
        InetAddress host = Devices.isLoop(end.device()) ? Devices.LOCALHOST : address.host();
        ServerSocketChannel listener = ServerSocketChannel.open();
        try {
            listener.bind(new InetSocketAddress(host, address.port()));
        } catch (IOException e) {
            listener.close();
            throw new Failure("cannot listen on TCP " + address + ": " + e.getMessage()
                    + "; choose another port with -p, or -p 0 for a free one");
        }
        end.listening(ServiceAddress.of(host, listener.socket().getLocalPort()));
        return listener;
    }

    /** Waits for the next client. */
    public static TcpControl accept(End end, ServerSocketChannel listener) throws IOException {
        return new TcpControl(end, listener.accept());
    }

    private static TcpControl dial(End end) throws IOException, InterruptedException {
        ServiceAddress server = end.serverAddress();
        long start = System.nanoTime();
        while (true) {
            SocketChannel socket = SocketChannel.open();
            try {
                socket.socket().connect(new InetSocketAddress(server.host(), server.port()), (int)
                        end.timeout().toMillis());
                return new TcpControl(end, socket);
            } catch (IOException e) {
                socket.close();
                if (!(e instanceof ConnectException && pauseForServer(end, start))) {
                    throw new Failure(
                            "cannot connect to " + server + ": " + e.getMessage() + "; is the server running?");
                }
            }
        }
    }

    /** Sleeps a little and returns true, unless the server has had its time to start. */
    static boolean pauseForServer(End end, long startNanos) throws InterruptedException {
        if (System.nanoTime() - startNanos
                > Math.min(SERVER_START.toNanos(), end.timeout().toNanos())) {
            return false;
        }
        Thread.sleep(100);
        return true;
    }

    @Override
    public void send(byte[] message) throws IOException, InterruptedException {
        ByteBuffer bytes = ByteBuffer.wrap(message);
        while (write(bytes)) {
            await(SelectionKey.OP_WRITE);
        }
    }

    private boolean write(ByteBuffer bytes) {
        try {
            socket.write(bytes);
            return bytes.hasRemaining();
        } catch (IOException e) {
            throw end.hungUp();
        }
    }

    @Override
    public byte[] receive(int length) throws IOException, InterruptedException {
        ByteBuffer bytes = ByteBuffer.allocate(length).put(lookAhead.flip());
        lookAhead.clear();
        while (bytes.hasRemaining()) {
            if (read(bytes) == 0) {
                await(SelectionKey.OP_READ);
            }
        }
        return bytes.array();
    }

    private int read(ByteBuffer bytes) {
        int count;
        try {
            count = socket.read(bytes);
        } catch (IOException e) {
            count = -1;
        }
        if (count < 0) {
            throw end.hungUp();
        }
        return count;
    }

    private void await(int operation) throws IOException, InterruptedException {
        if (!isReady(operation)) {
            throw end.silence();
        }
    }

    private boolean isReady(int operation) throws IOException, InterruptedException {
        key.interestOps(operation);
        selector.selectedKeys().clear();
        int ready = selector.select(end.timeout().toMillis());
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        return ready > 0;
    }

    @Override
    public boolean hasMessage() {
        return lookAhead.position() > 0 || read(lookAhead) > 0;
    }

    @Override
    public QueuePair connect(ProtectionDomain pd, QueuePairConfig config, @Nullable Mtu mtu, int ackTimeout)
            throws IOException, InterruptedException {
        QueuePair qp = pd.createQueuePair(config);
        byte[] local = Arrays.copyOf(qp.endpoint().toString().getBytes(StandardCharsets.US_ASCII), ENDPOINT_LENGTH);
        QueuePairAttributes overrides = new QueuePairAttributes().timeout(ackTimeout);
        String remote = new String(swap(end, local), StandardCharsets.US_ASCII).trim();
        qp.connect(Endpoint.parse(remote), mtu == null ? overrides : overrides.pathMtu(mtu));
        return qp;
    }

    /** If the peer is a Linux tool, it has already closed its socket, and this returns at once. */
    @Override
    public void finish() throws IOException, InterruptedException {
        try {
            socket.shutdownOutput();
        } catch (IOException alreadyGone) {
            return;
        }
        isReady(SelectionKey.OP_READ);
    }

    @Override
    public void close() throws IOException {
        selector.close();
        socket.close();
    }
}
