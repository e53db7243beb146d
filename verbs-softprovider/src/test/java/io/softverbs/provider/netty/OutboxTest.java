package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Gid;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Log;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.testing.Expect;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Batching, and the two things that a loopback socket never does: run out of room, and refuse GSO. */
class OutboxTest {
    private static final Peer SOURCE = new Peer(Gid.parse("127.0.0.1"), 1000);
    private static final Peer ONE = new Peer(SOURCE.gid(), 1001);
    private static final Peer OTHER = new Peer(SOURCE.gid(), 1002);

    private final NettyIo io = NettyIo.open(DeviceOptions.Io.NIO);
    private final Log log = new Log(new SimulatedRunner().engine(), "outbox");
    private final Counters counters = new Counters();
    private final FakeSocket socket = new FakeSocket();
    private final Outbox outbox = new Outbox(
            io, socket, SOURCE, new Routes(Sockets.interfaceOf(SOURCE.gid().toInetAddress())), counters);
    private int committed;

    @BeforeEach
    void report() {
        io.reportTo(log);
    }

    @AfterEach
    void close() {
        io.close();
    }

    @Test
    void aRunEndsAtAShorterPacketALongerOneOrAnotherPeer() {
        send(ONE, 100, 100, 40, 40, 100, 100);
        send(OTHER, 100);
        outbox.flush();

        assertEquals(List.of(3, 1, 2, 1), socket.runs);
    }

    @Test
    void eachPacketLeavesWithItsOwnMarkingAndTheSocketIsToldOnlyOfChanges() {
        socket.full = true;
        send(ONE, 100);
        outbox.mark(0x6805);
        send(ONE, 100, 100, 200);
        send(Peer.ofLid(Gid.parse("239.1.2.3"), 0), 200);
        outbox.mark(0);
        send(ONE, 200);
        socket.full = false;
        outbox.flush();

        assertEquals(List.of(1, 2, 1, 1, 1), socket.runs);
        // Only multicast has the hop limit that was asked for.
        assertEquals(
                List.of(
                        "from packet 1: class 104, hops 1",
                        "from packet 4: class 104, hops 5",
                        "from packet 5: class 0, hops 1"),
                socket.marks);
    }

    @Test
    void aRunStaysWithinTheKernelsLimits() {
        send(ONE, IntStream.range(0, 70).map(i -> 80).toArray());
        send(OTHER, IntStream.range(0, 20).map(i -> 4108).toArray());
        outbox.flush();

        assertEquals(List.of(64, 6, 15, 5), socket.runs);
    }

    @Test
    void aClaimThatIsNotCommittedSendsNothing() {
        send(ONE, 100);
        outbox.claim(ONE, 100);
        outbox.claim(OTHER, 200);
        outbox.flush();

        assertEquals(List.of(1), socket.runs);
    }

    @Test
    void packetsWaitInOrderWhileTheSocketIsFull() {
        socket.full = true;
        send(ONE, 100, 200, 300, 300);
        outbox.flush();
        assertTrue(outbox.isBlocked());

        socket.full = false;
        outbox.flush();

        assertEquals(List.of(1, 1, 2), socket.runs);
        assertFalse(outbox.isBlocked());
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 4096})
    void whatWaitsIsBounded(int length) {
        socket.full = true;
        for (int i = 0; i < 1000; i++) {
            send(new Peer(ONE.gid(), 2000 + i), length);
        }
        socket.full = false;
        outbox.flush();

        assertTrue(socket.packets > 30 && socket.packets <= 128, "sent " + socket.packets);
        assertEquals(1000 - socket.packets, counters.get(Counter.DROP_SEND_FAILED));
    }

    @Test
    void anInterfaceWithoutGsoLosesNothingAndSoonIsNoLongerAsked() {
        socket.longestRun = 1;
        for (int i = 0; i < 20; i++) {
            send(ONE, 100, 100, 60);
            outbox.flush();
        }

        assertEquals(60, socket.packets);
        assertEquals(8, socket.refusals);
    }

    @Test
    void aRouteThatRefusesEverythingIsReportedAndDoesNotCostGso() {
        socket.longestRun = 0;
        for (int i = 0; i < 10; i++) {
            send(ONE, 100, 100);
            outbox.flush();
        }
        assertEquals(20, counters.get(Counter.DROP_SEND_FAILED));
        Expect.assertSays(log.recent().get(0), ONE, "104 bytes", "smaller mtu");

        socket.longestRun = 64;
        committed = 0;
        send(ONE, 100, 100);
        outbox.flush();

        assertEquals(List.of(2), socket.runs);
    }

    private void send(Peer destination, int... lengths) {
        for (int length : lengths) {
            ByteBuffer buffer = outbox.claim(destination, length);
            buffer.putInt(buffer.position(), committed++);
            outbox.commit(false);
        }
    }

    /** Checks that packets come in order, each with the ICRC for its place in its run. */
    private static final class FakeSocket implements UdpSocket {
        final List<Integer> runs = new ArrayList<>();
        final List<String> marks = new ArrayList<>();
        int packets;
        int refusals;
        int longestRun = 64;
        boolean full;

        @Override
        public boolean send(ByteBuffer buffer, int from, int to, int segmentSize, InetSocketAddress destination)
                throws IOException {
            if (to - from > longestRun * segmentSize) {
                refusals++;
                throw new IOException("Message too long");
            }
            if (full) {
                return false;
            }
            Peer peer = new Peer(Gid.of(destination.getAddress()), destination.getPort());
            int index = 0;
            for (int at = from; at < to; at += segmentSize) {
                assertEquals(packets++, buffer.getInt(at));
                assertTrue(new Icrc()
                        .matches(buffer, at, Math.min(segmentSize, to - at) - Icrc.BYTES, SOURCE, peer, index++));
            }
            return runs.add(index);
        }

        @Override
        public void mark(int trafficClass, int multicastHops) {
            marks.add("from packet " + packets + ": class " + trafficClass + ", hops " + multicastHops);
        }

        @Override
        public int maxSegments() {
            return 64;
        }

        @Override
        public int port() {
            return SOURCE.port();
        }

        @Override
        public int receiveCapacity() {
            return 0;
        }

        @Override
        public String limitation() {
            return "";
        }

        @Override
        public InetSocketAddress receive() {
            return null;
        }

        @Override
        public void close() {}
    }
}
