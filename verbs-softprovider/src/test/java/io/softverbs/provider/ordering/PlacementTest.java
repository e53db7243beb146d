package io.softverbs.provider.ordering;

import static io.softverbs.provider.ordering.Node.complete;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WindowBinding;
import io.softverbs.provider.Fault;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.sim.Simulation;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The edges of weak ordering, seen from one thread. */
class PlacementTest {
    private static final int SEEDS = 30;
    private static final int BYTES = 20_000;
    private static final Duration QUIET = Duration.ofMillis(1);

    private Simulation sim;
    private Node a;
    private Node b;
    private QueuePair qp;
    private QueuePair target;
    private ByteBuffer memory;

    private interface Check {
        boolean holds() throws Exception;
    }

    /** Runs the check on a new pair for each seed, and returns how often it held. A's memory is full of ones. */
    private int count(String spec, Check check) throws Exception {
        int held = 0;
        for (int seed = 1; seed <= SEEDS; seed++) {
            try (Simulation run = new Simulation(seed)) {
                sim = run;
                a = new Node(sim.open(spec), BYTES);
                b = new Node(sim.open(spec), BYTES);
                Node.Pair pair = a.connect(b);
                qp = pair.here();
                target = pair.there();
                memory = b.memory.buffer();
                byte[] ones = new byte[BYTES];
                Arrays.fill(ones, (byte) 1);
                a.memory.put(0, ones);
                held += check.holds() ? 1 : 0;
            }
        }
        return held;
    }

    private SendRequest write(MemoryRegion to, int offset, int length) {
        return new SendRequest().write(to.remoteBuffer(), offset).sge(a.memory, 0, length);
    }

    /** Waits until the target has accepted a WRITE of 128 bytes, and returns whether some of it is still to be placed. */
    private boolean acceptWrite(long address, int key) {
        long before = b.device.counters().get("dma_write_bytes");
        qp.postSend(new SendRequest().write(address, key).sge(a.memory, 0, 128));
        assertTrue(sim.runUntil(() -> b.device.counters().get("dma_write_bytes") == before + 128, QUIET));
        return memory.get(127) == 0;
    }

    @ParameterizedTest
    @CsvSource({"roce, close", "roce, reregister", "roce, fail", "roce, reset", "iwarp, close", "iwarp, destroy"})
    void whatEndsARegionOrAQueuePairFirstPlacesWhatWasAccepted(String transport, String how) throws Exception {
        assertNotEquals(0, count(Node.spec(transport, "weak") + "&check=true", () -> {
            boolean pending = acceptWrite(b.memory.address(), b.memory.remoteKey());
            switch (how) {
                case "close" -> b.memory.close();
                case "reregister" -> b.memory.reregister(Set.of(Access.LOCAL_WRITE));
                case "fail" -> target.modify(new QueuePairAttributes().state(QueuePairState.ERR));
                case "reset" -> target.modify(new QueuePairAttributes().state(QueuePairState.RESET));
                default -> target.close();
            }
            assertFinal();
            return pending;
        }));
    }

    private void assertFinal() {
        assertEquals(1, memory.get(127));
        memory.put(127, (byte) 2);
        sim.advance(QUIET);
        assertEquals(2, memory.get(127));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void soDoesTheEndOfAWindow(boolean closes) throws Exception {
        assertNotEquals(0, count("roce?ordering=weak", () -> {
            MemoryWindow window = b.pd.allocateWindow(MemoryWindow.Type.TYPE_2);
            complete(
                    target,
                    new SendRequest().bindWindow(window, 1, WindowBinding.of(b.memory, 0, 128, Access.REMOTE_WRITE)));
            boolean pending = acceptWrite(b.memory.address(), window.remoteKey());
            if (closes) {
                window.close();
            } else {
                complete(target, new SendRequest().localInvalidate(window.remoteKey()));
            }
            assertFinal();
            return pending;
        }));
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce?ordering=weak&mtu=256", "iwarp?ordering=weak"})
    void aLargeWriteLandsInWholeLinesHoweverPacketsCutThem(String spec) throws Exception {
        int start = 24;
        int end = start + 19_000;
        assertNotEquals(0, count(spec, () -> {
            qp.postSend(write(b.memory, start, end - start));
            int[] landed = {start};
            boolean[] seenInPart = {false};
            assertTrue(sim.runUntil(
                    () -> {
                        while (memory.get(landed[0]) == 1) {
                            landed[0]++;
                        }
                        seenInPart[0] |= landed[0] > start && landed[0] < end;
                        assertTrue(landed[0] == start || landed[0] == end || landed[0] % 64 == 0, () -> landed[0] + "");
                        return landed[0] == end;
                    },
                    QUIET));
            return seenInPart[0];
        }));
    }

    @ParameterizedTest
    @CsvSource({"weak, false, false", "weak, true, true", "strong, true, false"})
    void aRegionCanAskForRelaxedOrdering(String ordering, boolean asks, boolean backwards) throws Exception {
        int seen = count("roce?ordering=" + ordering, () -> {
            ByteBuffer bytes = ByteBuffer.allocate(256);
            MemoryRegion region = asks
                    ? b.pd.register(bytes, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.RELAXED_ORDERING)
                    : b.pd.register(bytes, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
            qp.postSend(write(region, 0, 256));
            return sim.runUntil(() -> bytes.get(255) > bytes.get(0), QUIET);
        });
        assertEquals(backwards, seen > 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void aWaitWithNoTimeoutOutlastsADelayedPlacement(String transport) throws Exception {
        assertEquals(SEEDS, count(Node.spec(transport, "weak"), () -> {
            target.postReceive(new ReceiveRequest().sge(b.memory, 0, 200));
            qp.postSend(new SendRequest().send().sge(a.memory, 0, 200));
            sim.spawn("receiver", () -> Node.await(b.receives));
            sim.run();
            return memory.get(199) == 1;
        }));
    }

    @Test
    void theCheckerJudgesAtPlacement() throws Exception {
        assertNotEquals(0, count("roce?ordering=weak&check=true", () -> {
            boolean pending = acceptWrite(b.memory.address(), b.memory.remoteKey());
            complete(
                    target,
                    new SendRequest().write(a.memory.remoteBuffer(), 1024).sge(b.memory, 0, 128));
            assertEquals(List.of(), SoftDevice.of(b.device).takeBufferReports(), "the device's write is no change");
            return pending;
        }));
    }

    @Test
    void aRepeatedReadSamplesAgainAndAResentWriteFetchesAgain() throws Exception {
        assertEquals(SEEDS, count("roce?ordering=weak", () -> {
            Fault answer = sim.inject(Fault.drop(packet -> packet.kind() == WirePacket.Kind.READ_RESPONSE)
                    .times(1));
            qp.postSend(new SendRequest()
                    .read(b.memory.remoteBuffer(), 0)
                    .sge(a.memory, 0, 8)
                    .signaled());
            sim.runUntil(() -> answer.hits() == 1, QUIET);
            b.memory.putLong(0, 5);
            Node.await(qp.config().sendCq());
            assertEquals(5, a.memory.getLong(0));

            Fault data = sim.inject(
                    Fault.drop(packet -> packet.kind() == WirePacket.Kind.WRITE).times(1));
            qp.postSend(write(b.memory, 64, 8));
            sim.runUntil(() -> data.hits() == 1, QUIET);
            a.memory.putLong(0, 6);
            return sim.runUntil(() -> b.memory.getLong(64) == 6, Duration.ofSeconds(5));
        }));
    }

    @ParameterizedTest
    @CsvSource({
        "roce, add 0, true", "roce, swap 0 for 0, true", "roce, fail to swap, false",
        "iwarp, add 0, true", "iwarp, swap 0 for 0, true", "iwarp, fail to swap, false"
    })
    void anAtomicStoresEvenAnUnchangedValueUnlessItsComparisonFails(String transport, String what, boolean stores)
            throws Exception {
        int lost = count(Node.spec(transport, "weak"), () -> {
            SendRequest atomic = what.equals("add 0")
                    ? new SendRequest().fetchAndAdd(b.memory.remoteBuffer(), 0, 0)
                    : new SendRequest().compareAndSwap(b.memory.remoteBuffer(), 0, stores ? 0 : 9, 0);
            complete(qp, atomic.sge(a.memory, 0, 8));
            b.memory.putLong(0, 5);
            sim.advance(QUIET);
            return b.memory.getLong(0) == 0;
        });
        assertEquals(stores, lost > 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void anAcknowledgementOutrunsThePlacementOnASlowLinkToo(String transport) throws Exception {
        assertNotEquals(0, count(Node.spec(transport, "weak"), () -> {
            sim.delay(a.device, b.device, QUIET).delay(b.device, a.device, QUIET);
            qp.postSend(write(b.memory, 0, 8));
            assertTrue(sim.runUntil(() -> b.device.counters().get("dma_write_bytes") >= 8, Duration.ofSeconds(1)));
            sim.advance(QUIET.multipliedBy(2));
            return memory.get(0) == 0;
        }));
    }

    @Test
    void onlySimulatedDevicesTakeTheOption() {
        assertTrue(assertThrows(VerbsException.class, () -> Verbs.open("loop?ordering=weak"))
                .getMessage()
                .contains("simulated"));
        try (Simulation run = new Simulation(1)) {
            assertTrue(assertThrows(VerbsException.class, () -> run.open("roce?ordering=loose"))
                    .getMessage()
                    .contains("strong, weak or relaxed"));
            assertTrue(run.open("roce?ordering=Weak").supports(Capability.ORDERED_WRITES));
            assertFalse(run.open("roce?ordering=relaxed").supports(Capability.ORDERED_WRITES));
        }
    }
}
