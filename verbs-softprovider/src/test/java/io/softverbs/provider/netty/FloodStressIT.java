package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.Pcap;
import io.softverbs.provider.roce.Packet;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A million random and mutated datagrams from another address, during a transfer. */
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class FloodStressIT {
    private static final int DATAGRAMS = 1_000_000;
    private static final int WARM_UP = 50_000;
    private static final int PER_TRANSFER = 500;
    private static final int LOG_BURST = 21;

    private final SplittableRandom random = new SplittableRandom(1);
    private final PrintStream realErr = System.err;
    private final ByteArrayOutputStream logged = new ByteArrayOutputStream();
    private final List<byte[]> captured = Pcap.roceCaptures().stream()
            .flatMap(name -> Pcap.roce(name).stream())
            .map(Pcap.Packet::payload)
            .toList();

    @BeforeEach
    void captureTheLog() {
        assumeTrue(System.getProperty("os.name").equals("Linux"), "only Linux has a second loopback address");
        System.setErr(new PrintStream(logged, true, StandardCharsets.UTF_8));
    }

    @AfterEach
    void restoreTheLog() {
        System.setErr(realErr);
    }

    @ParameterizedTest
    @MethodSource("io.softverbs.provider.netty.SocketKind#transports")
    void aFloodDisturbsNoTransferAndGrowsNeitherMemoryNorLog(String io) throws IOException {
        long start = System.nanoTime();
        try (Rig rig = SocketKind.ipv4(io).rig()) {
            Pair pair = rig.pair();
            flood(pair, WARM_UP);
            HeldResources warm = HeldResources.settled();

            flood(pair, DATAGRAMS);

            warm.assertNotExceeded(1 << 20);
            Expect.assertNoEvent(pair.b().device);
            for (String reason :
                    List.of("malformed", "bad_icrc", "bad_pkey", "unknown_qp", "wrong_type", "wrong_source")) {
                assertTrue(pair.b().device.counters().get("drop_" + reason) > 100, reason);
            }
        }
        long lines = logged.toString(StandardCharsets.UTF_8).lines().count();
        assertTrue(
                lines > 0 && lines <= LOG_BURST + TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start),
                lines + " lines");
    }

    /** Goes on until the device itself has dropped that many; what overruns its socket does not count. */
    private void flood(Pair pair, int datagrams) throws IOException {
        End target = pair.b();
        int half = End.MEMORY_BYTES / 2;
        long goal = drops(target.device) + datagrams;
        for (int round = 0; drops(target.device) < goal; round++) {
            byte[] data = Expect.pattern(round, half);
            pair.a().memory.put(0, data);
            // A new socket each time, so that whatever the device keeps per sender would grow.
            try (RawUdpPeer stranger = new RawUdpPeer(Gid.parse("127.0.0.2"), target.device)) {
                for (int i = 0; i < PER_TRANSFER; i++) {
                    if (i == PER_TRANSFER / 2) {
                        pair.a().post(pair.a().write(round, target.memory, half));
                    }
                    stranger.send(junk(stranger, target, half));
                }
            }
            pair.a().sent(round);
            Expect.assertHolds(target.memory, 0, Arrays.copyOf(data, End.MEMORY_BYTES));
        }
    }

    /** Noise, or a mutation of a captured packet or of a WRITE whose QP number, PSN and key are all right. */
    private byte[] junk(RawUdpPeer stranger, End target, int offset) {
        byte[] datagram;
        int kind = random.nextInt(3);
        if (kind == 0) {
            datagram = new byte[random.nextInt(50) == 0 ? 100 * random.nextInt(90) : random.nextInt(200)];
            random.nextBytes(datagram);
        } else {
            Packet write = RawUdpPeer.write(target, offset, 64);
            write.psn = target.qp.query().receivePsn();
            datagram = kind == 1
                    ? captured.get(random.nextInt(captured.size())).clone()
                    : RawUdpPeer.encode(write, Expect.pattern(1, 64));
            for (int flips = random.nextInt(4); flips > 0; flips--) {
                datagram[random.nextInt(Math.min(datagram.length, 60))] ^= (byte) (1 << random.nextInt(8));
            }
            datagram = random.nextInt(10) == 0 ? Arrays.copyOf(datagram, random.nextInt(datagram.length)) : datagram;
        }
        boolean sealable = datagram.length >= Icrc.MIN_PACKET + Icrc.BYTES;
        return sealable && random.nextInt(4) > 0 ? stranger.seal(datagram, random.nextInt(1 << 16)) : datagram;
    }

    private static long drops(Device device) {
        return device.counters().entrySet().stream()
                .filter(counter -> counter.getKey().startsWith("drop_"))
                .mapToLong(Map.Entry::getValue)
                .sum();
    }
}
