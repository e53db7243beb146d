package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.assembly.Assembly;
import io.softverbs.provider.cm.FabricAddresses;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.StreamNetwork;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.io.ByteArrayOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** A listening device in virtual time, whose peers decide exactly which bytes each read finds and each write takes. */
final class ScriptedFixture extends ListenerFixture {
    private static final InetAddress HOST = InetAddress.getLoopbackAddress();

    private final SimulatedRunner runner;
    private final Network network;

    ScriptedFixture(String options) {
        this(options, Integer.MAX_VALUE);
    }

    /** Opens the device on a network whose TCP segments hold this many bytes. */
    ScriptedFixture(String options, int segmentBytes) {
        this(DeviceOptions.parse("iwarp:127.0.0.1" + options), new SimulatedRunner(), segmentBytes);
    }

    private ScriptedFixture(DeviceOptions options, SimulatedRunner runner, int segmentBytes) {
        this(
                new Assembly(
                        options,
                        runner.engine(),
                        new Counters(),
                        new SplittableRandom(1),
                        new RefusalNotes(),
                        new FabricAddresses()),
                runner,
                new Network(runner, segmentBytes));
    }

    private ScriptedFixture(Assembly assembly, SimulatedRunner runner, Network network) {
        super(assembly.iwarp("iwarp:scripted", network, () -> {}));
        this.runner = runner;
        this.network = network;
    }

    void advance(Duration time) {
        runner.runUntil(() -> false, time.toNanos());
    }

    @Override
    Peer dial() {
        Peer peer = network.newPeer();
        peer.act(() -> network.acceptor.accept(peer));
        return peer;
    }

    Duration now() {
        return Duration.ofNanos(runner.engine().now());
    }

    ConnectionId route(ConnectionId id, ServiceAddress remote) {
        id.resolveAddress(remote);
        expect(ConnectionEvent.Type.ADDR_RESOLVED);
        id.resolveRoute();
        expect(ConnectionEvent.Type.ROUTE_RESOLVED);
        return id;
    }

    Peer latestPeer() {
        return network.latest;
    }

    int openListeners() {
        return network.openListeners;
    }

    void setOutOfSockets(boolean outOfSockets) {
        network.outOfSockets = outOfSockets;
    }

    /** Makes the device connect an end, and returns the peer, which has yet to read the request. */
    Tie connect(End end, ConnectionParameters parameters) {
        ConnectionId id = route(channel.createId(), ServiceAddress.of(HOST, 7));
        id.connect(parameters.queuePairNumber(end.qp.number()));
        Peer peer = network.latest;
        peer.act(peer.handler::onConnected);
        return new Tie(end, peer, id);
    }

    private static final class Network implements StreamNetwork, StreamNetwork.Listener {
        private final SimulatedRunner runner;
        private Consumer<ByteStream> acceptor;
        private Peer latest;
        private int peers;
        private final int segmentBytes;
        private int openListeners;
        private boolean outOfSockets;

        Network(SimulatedRunner runner, int segmentBytes) {
            this.segmentBytes = segmentBytes;
            this.runner = runner;
        }

        Peer newPeer() {
            latest = new Peer(runner, new InetSocketAddress(HOST, 1000 + peers++ % 60_000));
            return latest;
        }

        @Override
        public InetAddress address() {
            return HOST;
        }

        @Override
        public StreamNetwork.Listener listen(int port, int backlog, Consumer<ByteStream> newAcceptor) {
            acceptor = newAcceptor;
            openListeners++;
            return this;
        }

        @Override
        public ByteStream connect(int localPort, InetSocketAddress remote) {
            if (outOfSockets) {
                throw new VerbsException(Errno.EIO, "Too many open files");
            }
            return newPeer();
        }

        @Override
        public int port() {
            return 1;
        }

        @Override
        public int maxSegmentBytes() {
            return segmentBytes;
        }

        @Override
        public void close() {
            openListeners--;
        }
    }

    /** Both the stream that the device sees and the peer that a test plays. */
    static final class Peer extends RawTcpPeer implements ByteStream {
        private final SimulatedRunner runner;
        private final InetSocketAddress address;
        private final ByteArrayOutputStream written = new ByteArrayOutputStream();
        private ByteStream.Handler handler;
        private ByteBuffer input = ByteBuffer.allocate(0);
        private ByteBuffer output = ByteBuffer.allocate(0);
        private long room = Long.MAX_VALUE;
        private int writes;
        private int trafficClass;
        private boolean finished;
        private boolean closed;

        Peer(SimulatedRunner runner, InetSocketAddress address) {
            this.runner = runner;
            this.address = address;
        }

        private void act(Runnable action) {
            runner.engine().lock();
            try {
                action.run();
            } finally {
                runner.engine().unlock();
            }
            runner.runUntil(() -> false, 0);
        }

        @Override
        void send(byte[] bytes) {
            send(bytes, 0, bytes.length);
        }

        void send(byte[] bytes, int from, int to) {
            input = ByteBuffer.wrap(bytes, from, to - from);
            act(() -> {
                while (!closed && handler.onReadable()) {}
            });
        }

        @Override
        void finish() {
            finished = true;
            send(new byte[0]);
        }

        /** Lets the stream take only that many more bytes. */
        void allow(long bytes) {
            room = bytes;
            act(() -> {
                if (!closed) {
                    handler.onWritable();
                }
            });
        }

        /** Has the device read before it runs any task, as a socket that is already readable can. */
        void sendBeforeNextCycle(byte[] bytes) {
            assertTrue(written.size() > 0, "the device has sent nothing to reply to");
            send(bytes);
        }

        void refuse() {
            act(() -> handler.onConnectFailed(Errno.ECONNREFUSED, "Connection refused"));
        }

        int trafficClass() {
            return trafficClass;
        }

        @Override
        public void setTrafficClass(int newClass) {
            trafficClass = newClass;
        }

        int writes() {
            return writes;
        }

        boolean isClosed() {
            return closed;
        }

        /** Returns all that the device has written and the test has not read. */
        byte[] drain() {
            runner.runUntil(() -> false, 0);
            byte[] bytes = new byte[output.remaining()];
            output.get(bytes);
            bytes = IwarpFrames.join(bytes, written.toByteArray());
            written.reset();
            return bytes;
        }

        @Override
        byte[] read(int count) {
            if (output.remaining() < count) {
                assertTrue(
                        runner.runUntil(
                                () -> closed || output.remaining() + written.size() >= count,
                                Expect.PATIENCE.toNanos()),
                        "nothing came");
                output = ByteBuffer.wrap(drain());
            }
            byte[] bytes = new byte[Math.min(count, output.remaining())];
            output.get(bytes);
            return bytes;
        }

        @Override
        public void start(ByteStream.Handler newHandler) {
            handler = newHandler;
        }

        @Override
        public InetSocketAddress localAddress() {
            return new InetSocketAddress(HOST, 1);
        }

        @Override
        public InetSocketAddress remoteAddress() {
            return address;
        }

        @Override
        public long read(ByteBuffer[] targets, int count) {
            int before = input.remaining();
            for (int i = 0; i < count; i++) {
                int length = Math.min(input.remaining(), targets[i].remaining());
                targets[i].put(input.array(), input.position(), length);
                input.position(input.position() + length);
            }
            return before == 0 && finished ? -1 : before - input.remaining();
        }

        @Override
        public long write(ByteBuffer[] sources, int count) {
            assertFalse(closed, "the device wrote to a stream that it had closed");
            long before = room;
            for (int i = 0; i < count; i++) {
                byte[] taken = new byte[(int) Math.min(room, sources[i].remaining())];
                sources[i].get(taken);
                written.writeBytes(taken);
                room -= taken.length;
            }
            writes++;
            return before - room;
        }

        @Override
        public void setReading(boolean reading) {}

        @Override
        public void close() {
            closed = true;
        }
    }
}
