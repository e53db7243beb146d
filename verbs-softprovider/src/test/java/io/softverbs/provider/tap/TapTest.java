package io.softverbs.provider.tap;

import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.Verbs;
import io.softverbs.provider.Fault;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket.Kind;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.Pcap;
import io.softverbs.provider.sim.SimulatedEnd;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TapTest {
    @TempDir
    Path directory;

    /** Its timeout is 67 ms. A slow machine may add resends, so the tests set only lower bounds on those. */
    private static Pair impatientPair(Rig rig) {
        return rig.pair(new QueuePairAttributes().timeout(14), new QueuePairAttributes());
    }

    @OnInfiniBand
    void theThirdAckCanBeDroppedAtEitherEnd(Rig rig) {
        for (boolean atSender : new boolean[] {true, false}) {
            Pair pair = impatientPair(rig);
            End a = pair.a();
            Fault fault = (atSender ? pair.b() : a)
                    .soft()
                    .inject(Fault.drop(packet -> packet.kind() == Kind.ACK)
                            .skip(2)
                            .times(1));
            for (int id = 1; id <= 3; id++) {
                a.run(a.write(id, pair.b().memory, 8));
            }
            assertEquals(1, fault.hits());
            // On sockets the first loss marks the path as lossy, so a probe mends the second before its timeout.
            assertTrue(a.counter("ack_timeouts") + (atSender ? 0 : a.counter("loss_probes")) >= 1);
            assertEquals(1, (atSender ? pair.b() : a).device.counters().get("drop_injected"));
        }
    }

    @OnInfiniBand
    void aDuplicatedAtomicRunsOnce(Rig rig) {
        Pair pair = rig.pair();
        End b = pair.b();
        b.soft().inject(Fault.duplicate(packet -> packet.kind() == Kind.ATOMIC_REQUEST));
        pair.a().run(pair.a().fetchAndAdd(1, b.memory, 5));
        rig.settle();
        assertEquals(5, b.memory.getLong(0));
        assertTrue(b.counter("atomic_replays") >= 1);
    }

    @OnInfiniBand
    void aDelayedPacketIsOvertakenAndStillArrives(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        a.soft()
                .inject(Fault.delay(Duration.ofMillis(20), packet -> packet.kind() == Kind.WRITE)
                        .times(1));
        byte[] data = a.fill(0, 10_000);
        a.run(a.write(1, pair.b().memory, 10_000));
        assertHolds(pair.b().memory, 0, data);
        assertTrue(pair.b().counter("sequence_naks_sent") >= 1);
        rig.await("the late packet", () -> pair.b().counter("duplicate_requests") >= 1);
    }

    @OnInfiniBand
    void theLossOptionDropsItsShareAndItsSeedSaysWhich(Rig rig) {
        List<Integer> dropped = droppedOf1000(rig, 1);
        assertTrue(dropped.size() > 60 && dropped.size() < 140, dropped.size() + " dropped");
        assertEquals(dropped, droppedOf1000(rig, 1));
        assertNotEquals(dropped, droppedOf1000(rig, 2));
    }

    private static List<Integer> droppedOf1000(Rig rig, long seed) {
        End a = rig.end(rig.options(options -> options.loss(0.1).seed(seed)).open(), QueuePairType.UC);
        End b = rig.end(rig.open(), QueuePairType.UC);
        rig.connect(a, b);
        List<Integer> dropped = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            a.post(a.write(i, b.memory, 8));
            a.sent(i);
            if (a.device.counters().get("drop_injected") > dropped.size()) {
                dropped.add(i);
            }
            int arrived = i + 1 - dropped.size();
            rig.await("packet " + i, () -> b.counter("packets_received") == arrived);
        }
        return dropped;
    }

    @OnInfiniBand
    void aCaptureHoldsBothDirectionsWithValidIcrcs(Rig rig) throws IOException {
        Path file = directory.resolve("a.pcap");
        End b = rig.end(rig.second(), QueuePairType.RC);
        End a = rig.end(rig.options(options -> options.pcap(file)).first(), QueuePairType.RC);
        rig.connect(a, b);
        byte[] data = b.fill(0, 100);
        a.run(a.read(1, b.memory, 100));
        List<Pcap.Packet> packets = Pcap.parse(Files.readAllBytes(file));
        assertEquals(
                List.of(0x0C, 0x10),
                packets.stream()
                        .map(packet -> (int) packet.payload()[0])
                        .distinct()
                        .toList());
        for (Pcap.Packet packet : packets) {
            byte[] bytes = packet.payload();
            assertTrue(packet.isRoce());
            assertTrue(new Icrc()
                    .matches(ByteBuffer.wrap(bytes), 0, bytes.length - 4, packet.source(), packet.destination(), 0));
        }
        assertArrayEquals(
                data, Arrays.copyOfRange(packets.get(packets.size() - 1).payload(), 16, 116));
    }

    @ParameterizedTest
    @ValueSource(strings = {"loop?fabric=tap&", "roce:127.0.0.1:0?", "iwarp:127.0.0.1?"})
    void whatADeviceSendsToItselfIsCapturedOnce(String spec) throws Exception {
        Path file = directory.resolve("self.pcap");
        try (Device device = Verbs.open(spec + "pcap=" + file)) {
            SimulatedEnd a = new SimulatedEnd(device);
            SimulatedEnd b = new SimulatedEnd(device);
            a.connect(b);
            a.transfer(b, 200_000);
        }
        int bytes = Pcap.parse(Files.readAllBytes(file)).stream()
                .mapToInt(packet -> packet.payload().length)
                .sum();
        assertTrue(bytes > 200_000 && bytes < 400_000, bytes + " bytes");
    }

    @ParameterizedTest
    @ValueSource(strings = {"loop?", "roce:127.0.0.1:0?", "iwarp:127.0.0.1?"})
    void aCaptureThatCannotBeWrittenRefusesTheDevice(String spec) {
        Path file = directory.resolve("missing/a.pcap");
        assertRefused(Errno.EIO, () -> Verbs.open(spec + "pcap=" + file), file.toString());
    }

    @OnEachTransport
    void ofTheDevicesThatNameOneFileTheFirstRecords(Rig rig) throws IOException {
        Path file = directory.resolve("shared.pcap");
        Pair pair = rig.options(options -> options.pcap(file)).pair();
        pair.a().run(pair.a().read(1, pair.b().memory, 3000));
        byte[] recorded = Files.readAllBytes(file);
        assertTrue(Pcap.parse(recorded).stream().anyMatch(packet -> packet.payload().length > 3000));

        Device third = rig.open();
        assertArrayEquals(recorded, Arrays.copyOf(Files.readAllBytes(file), recorded.length));
        assertSays(
                SoftDevice.of(third).warnings().get(0),
                "records nothing",
                rig.first().name(),
                file);

        rig.first().close();
        assertEquals(List.of(), SoftDevice.of(rig.open()).warnings());
        assertEquals(List.of(), Pcap.parse(Files.readAllBytes(file)));
    }

    @OnInfiniBand
    void anObserverThatThrowsIsRemovedAndTheTrafficGoesOn(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        a.soft().onPacket(packet -> {
            throw new IllegalStateException("mine");
        });
        a.run(a.write(1, pair.b().memory, 10_000));
        assertEquals(
                1,
                a.soft().warnings().stream()
                        .filter(warning -> warning.contains("mine"))
                        .count());
    }

    @Test
    void whatALinkCannotDoIsRefused() {
        try (Device loop = Verbs.open("loop");
                Device iwarp = Verbs.open("iwarp:127.0.0.1")) {
            assertRefused(
                    Errno.EOPNOTSUPP, () -> SoftDevice.of(loop).inject(Fault.corrupt(packet -> true)), "Simulation");
            assertRefused(Errno.EOPNOTSUPP, () -> SoftDevice.of(iwarp).inject(Fault.drop(packet -> true)), "TCP");
        }
    }
}
