package io.softverbs.provider.netty;

import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.StreamNetwork;
import io.softverbs.provider.testing.Expect;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The contract of {@link ByteStream} on real sockets. The test's thread runs the driver, as an engine would. */
class TcpNetworkTest {
    private static final InetAddress HOST = Gid.parse("127.0.0.1").toInetAddress();

    private final NettyIo io = NettyIo.open(DeviceOptions.Io.NIO);
    private final StreamNetwork network = io.openTcp(HOST, new SimulatedRunner().engine());
    private final Queue<ByteStream> accepted = new ArrayDeque<>();
    private final StreamNetwork.Listener listener = network.listen(0, 16, accepted::add);

    @AfterEach
    void close() {
        network.close();
        io.close();
    }

    @Test
    void bytesPassBetweenHeapAndDirectBuffersUnderBackPressure() throws IOException {
        Side client = connect(listener.port());
        Side server = accept();
        server.stream.setReading(false);
        run(() -> client.connected);
        assertEquals(client.stream.localAddress(), server.stream.remoteAddress());
        byte[] data = pattern(1, 16 << 20);
        ByteBuffer direct = ByteBuffer.allocateDirect(data.length - 100).put(0, data, 100, data.length - 100);

        client.send(ByteBuffer.wrap(data, 0, 100), direct);
        io.poll();
        assertTrue(direct.hasRemaining());
        assertEquals(0, server.received.size());
        server.stream.setReading(true);

        run(() -> server.ended);
        assertArrayEquals(data, server.received.toByteArray());
    }

    @Test
    void closingOnUnreadBytesLosesNothingThatWasTaken() throws IOException {
        Side client = connect(listener.port());
        Side server = accept();
        server.stream.setReading(false);
        client.stream.setReading(false);
        run(() -> client.connected);
        client.stream.write(new ByteBuffer[] {ByteBuffer.allocate(1000)}, 1);

        long taken = server.stream.write(new ByteBuffer[] {ByteBuffer.allocateDirect(16 << 20)}, 1);
        server.stream.close();
        client.stream.setReading(true);

        run(() -> client.ended);
        assertEquals(taken, client.received.size());
        assertFalse(server.ended);
    }

    @Test
    void aQuietStreamIsHeardWhileAnotherIsBusy() throws IOException {
        Side busy = connect(listener.port());
        Side busyServer = accept();
        Side quiet = connect(listener.port());
        Side quietServer = accept();
        run(() -> busy.connected && quiet.connected);
        busy.stream.write(new ByteBuffer[] {ByteBuffer.allocate(1)}, 1);
        run(() -> busyServer.received.size() == 1);
        busyServer.alwaysBusy = true;

        quiet.send(ByteBuffer.allocate(7));

        run(() -> quietServer.received.size() == 7);
    }

    @Test
    void aListenersPortIsTakenUntilItClosesAndThenRefusesConnections() {
        int port = listener.port();
        assertRefused(Errno.EADDRINUSE, () -> network.listen(port, 1, accepted::add), port, "in use");

        listener.close();
        network.listen(port, 1, accepted::add).close();
        Side client = connect(port);

        run(() -> client.failure != null);
        assertSays(client.failure, Errno.ECONNREFUSED, "127.0.0.1:" + port);
    }

    @Test
    void anAddressOfTheOtherIpVersionIsUnreachable() {
        Side client = new Side(
                network.connect(0, new InetSocketAddress(Gid.parse("::1").toInetAddress(), listener.port())));

        run(() -> client.failure != null);
        assertSays(client.failure, Errno.EHOSTUNREACH, "IP version");
    }

    private Side connect(int port) {
        return new Side(network.connect(0, new InetSocketAddress(HOST, port)));
    }

    private Side accept() {
        run(() -> !accepted.isEmpty());
        return new Side(accepted.remove());
    }

    private void run(BooleanSupplier done) {
        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        while (!done.getAsBoolean()) {
            assertTrue(System.nanoTime() - deadline < 0, "waited in vain");
            if (io.poll() == 0) {
                io.await(1_000_000);
            }
        }
    }

    private static final class Side implements ByteStream.Handler {
        final ByteStream stream;
        final ByteArrayOutputStream received = new ByteArrayOutputStream();
        boolean connected;
        boolean ended;
        boolean alwaysBusy;
        String failure;
        private final ByteBuffer[] targets = {ByteBuffer.allocate(13), ByteBuffer.allocateDirect(50_000)};
        private ByteBuffer[] unsent = {};

        Side(ByteStream stream) {
            this.stream = stream;
            stream.start(this);
        }

        /** Sends all of the buffers as room comes, and then closes. */
        void send(ByteBuffer... buffers) throws IOException {
            unsent = buffers;
            stream.write(buffers, buffers.length);
            if (!buffers[buffers.length - 1].hasRemaining()) {
                stream.close();
            }
        }

        @Override
        public void onConnected() {
            connected = true;
        }

        @Override
        public void onConnectFailed(Errno errno, String reason) {
            failure = errno + ": " + reason;
        }

        @Override
        public boolean onReadable() {
            try {
                long count = stream.read(targets, targets.length);
                for (ByteBuffer target : targets) {
                    byte[] bytes = new byte[target.position()];
                    target.get(0, bytes).clear();
                    received.writeBytes(bytes);
                }
                ended |= count < 0;
                return count > 0 || alwaysBusy;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void onWritable() {
            try {
                if (unsent.length > 0) {
                    send(unsent);
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
