package io.softverbs.provider.sim;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.WirePacket.Fate;
import io.softverbs.provider.WirePacket.Kind;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SimulationTest {
    private final Simulation sim = new Simulation(7);
    private final SimulatedEnd a = new SimulatedEnd(sim.open("roce?mtu=1024"));
    private final SimulatedEnd b = new SimulatedEnd(sim.open("roce"));
    private final List<WirePacket> seen = new ArrayList<>();

    @BeforeEach
    void connect() throws InterruptedException {
        a.connect(b);
        sim.onPacket(seen::add);
    }

    @AfterEach
    void close() {
        sim.close();
    }

    private long count(Fate fate) {
        return seen.stream().filter(packet -> packet.fate() == fate).count();
    }

    @Test
    void showsEachPacketWithItsFieldsAndVirtualTime() throws Exception {
        int psn = a.qp.endpoint().psn();
        sim.delay(Duration.ofMillis(3));
        a.transfer(b, 1500);
        assertEquals(
                List.of(Kind.WRITE, Kind.WRITE, Kind.ACK),
                seen.stream().map(WirePacket::kind).toList());
        WirePacket last = seen.get(1);
        assertEquals(Gid.parse("::ffff:198.18.0.1"), last.source());
        assertEquals(b.device.gid(), last.destination());
        assertEquals(
                List.of(0x08, b.qp.number(), psn + 1, 476),
                List.of(last.opcode(), last.queuePair(), last.psn(), last.payloadLength()));
        assertEquals(3_000_000, seen.get(2).timeNanos());
        assertEquals(Duration.ofMillis(6), sim.now());
    }

    @Test
    void bandwidthSpacesPackets() throws Exception {
        sim.bandwidth(8_000_000);
        a.transfer(b, 100 * 1024);
        // A byte takes a microsecond, and each packet has 58 bytes of headers and ICRC.
        assertEquals(108, sim.now().toMillis());
    }

    @Test
    void dataSurvivesEveryRandomFault() throws Exception {
        sim.loss(0.03).duplication(0.05).reordering(0.05).corruption(0.03);
        for (int i = 0; i < 10; i++) {
            a.transfer(b, 40_000);
        }
        sim.heal().advance(Duration.ofSeconds(1));
        for (Fate fate : List.of(Fate.DROPPED, Fate.DUPLICATED, Fate.DELAYED, Fate.CORRUPTED)) {
            assertTrue(count(fate) > 0, fate.name());
        }
        assertEquals(count(Fate.CORRUPTED), a.counter("drop_bad_icrc") + b.counter("drop_bad_icrc"));
        assertEquals(count(Fate.DROPPED), a.counter("drop_injected") + b.counter("drop_injected"));
        seen.clear();
        a.transfer(b, 200_000);
        assertEquals(seen.size(), count(Fate.PASSED));
    }

    @Test
    void aSeedRepeatsARunByteForByte() throws Exception {
        assertArrayEquals(captureOfRun(3), captureOfRun(3));
        assertFalse(Arrays.equals(captureOfRun(3), captureOfRun(4)));
    }

    private static byte[] captureOfRun(long seed) throws InterruptedException {
        ByteArrayOutputStream pcap = new ByteArrayOutputStream();
        try (Simulation run = new Simulation(seed).loss(0.1).reordering(0.1).duplication(0.1)) {
            run.capture(pcap);
            SimulatedEnd first = new SimulatedEnd(run.open("roce"));
            SimulatedEnd second = new SimulatedEnd(run.open("roce"));
            first.connect(second);
            first.transfer(second, 100_000);
        }
        assertTrue(pcap.size() > 100_000);
        return pcap.toByteArray();
    }

    @Test
    void aPartitionOutlastsTheRetriesWithoutRealTimePassing() throws Exception {
        sim.partition(a.device, b.device);
        a.write(b, 8);
        assertEquals(CompletionStatus.RETRY_EXC_ERR, a.next().status());
        assertEquals(8, count(Fate.UNREACHABLE));
        assertEquals(4, sim.now().toSeconds());
        sim.advance(Duration.ofHours(1));
        assertEquals(3604, sim.now().toSeconds());
    }

    @Test
    void aPartitionThatHealsInTimeLosesNothing() throws Exception {
        sim.partition(a.device, b.device);
        a.write(b, 8);
        sim.advance(Duration.ofSeconds(2));
        sim.heal(b.device, a.device);
        assertTrue(a.next().isSuccess());
    }

    @Test
    void anAimedFaultHitsJustTheChosenPacket() throws Exception {
        Fault fault = sim.inject(
                Fault.drop(packet -> packet.kind() == Kind.ACK).skip(2).times(1));
        for (int i = 0; i < 4; i++) {
            a.transfer(b, 8);
        }
        assertEquals(
                List.of(Fate.PASSED, Fate.PASSED, Fate.DROPPED, Fate.PASSED, Fate.PASSED),
                seen.stream()
                        .filter(packet -> packet.kind() == Kind.ACK)
                        .map(WirePacket::fate)
                        .toList());
        assertEquals(1, fault.hits());
        assertEquals(1, b.counter("duplicate_requests"));
    }

    @Test
    void aForgedPacketPassesTheIcrcAndMeetsTheParser() {
        sim.forge(a.device, b.device, new byte[13]);
        assertTrue(sim.runUntil(() -> b.counter("drop_malformed") == 1, Duration.ofSeconds(1)));
        assertEquals(Kind.OTHER, seen.get(0).kind());
    }

    @Test
    void aWaitThatCannotEndSaysSo() {
        assertEquals(
                Errno.EDEADLK,
                assertThrows(VerbsException.class, a.device::awaitEvent).errno());
    }

    @Test
    void whatAnObserverThrowsReachesTheTestAndSparesTheDevices() throws Exception {
        sim.onPacket(packet -> assertEquals(Kind.ACK, packet.kind()));
        a.transfer(b, 8);
        assertThrows(AssertionError.class, () -> sim.advance(Duration.ZERO));
    }

    @Test
    void badInputIsRefused() {
        try (Device stranger = Verbs.open("loop")) {
            List<Runnable> calls = List.of(
                    () -> sim.loss(1.5),
                    () -> sim.corruption(Double.NaN),
                    () -> sim.delay(Duration.ZERO),
                    () -> sim.bandwidth(0),
                    () -> sim.streamBuffer(0),
                    () -> sim.open("roce:127.0.0.1"),
                    () -> sim.open("roce?mtu=7"),
                    () -> sim.partition(a.device, stranger),
                    () -> sim.resetStreams(a.device),
                    () -> sim.forge(a.device, b.device, new byte[3]),
                    () -> Fault.drop(packet -> true).times(-1));
            for (Runnable call : calls) {
                assertEquals(
                        Errno.EINVAL,
                        assertThrows(VerbsException.class, call::run).errno());
            }
        }
    }
}
