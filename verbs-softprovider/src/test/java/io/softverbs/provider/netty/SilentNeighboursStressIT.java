package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Packets for addresses that never answer ARP fill the socket's send buffer. It runs in a network namespace of its own. */
class SilentNeighboursStressIT {
    private static final String NETWORK = "ip link set lo up && ip link add near type veth peer name far"
            + " && ip address add 192.0.2.1/24 dev near && ip link set near up && ip link set far up && exec \"$@\"";
    private static final int SILENT = 250;

    @ParameterizedTest
    @MethodSource("io.softverbs.provider.netty.SocketKind#transports")
    void aHealthyConnectionDoesNotWaitUntilLinuxGivesUpOnThem(String io) throws Exception {
        assumeTrue("root".equals(System.getProperty("user.name")), "a network namespace needs root");
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process child = new ProcessBuilder(
                        "unshare",
                        "--net",
                        "sh",
                        "-c",
                        NETWORK,
                        "sh",
                        java,
                        "-cp",
                        System.getProperty("java.class.path"),
                        getClass().getName(),
                        io)
                .redirectErrorStream(true)
                .start();
        List<String> lines = child.inputReader(StandardCharsets.UTF_8).lines().toList();
        assertEquals(0, child.waitFor(), lines::toString);
        assertTrue(lines.contains("passed while Linux was still asking for the first neighbour"), lines::toString);
    }

    public static void main(String[] arguments) throws Exception {
        try (Rig rig = new Rig(TransportKind.ROCE)
                .options(unused -> DeviceOptions.parse("roce:192.0.2.1:0?io=" + arguments[0]))) {
            Pair healthy = rig.pair();
            End[] stuck = new End[SILENT];
            for (int i = 0; i < SILENT; i++) {
                stuck[i] = rig.end(rig.first(), QueuePairType.RC);
                stuck[i].qp.connect(new Endpoint(
                        Gid.parse("192.0.2." + (2 + i)),
                        0,
                        7,
                        0,
                        healthy.a().qp.endpoint().mtu()));
            }
            for (End end : stuck) {
                end.post(end.write(1, healthy.b().memory, End.MEMORY_BYTES));
            }

            long start = System.nanoTime();
            healthy.a().run(healthy.a().write(2, healthy.b().memory, End.MEMORY_BYTES));

            System.out.println("it took " + (System.nanoTime() - start) / 1_000_000 + " ms");
            Process neighbours = new ProcessBuilder("ip", "neighbour", "show", "192.0.2.2").start();
            if (neighbours.inputReader(StandardCharsets.UTF_8).lines().anyMatch(line -> line.contains("INCOMPLETE"))
                    && stuck[0].counter("ack_timeouts") < 4) {
                System.out.println("passed while Linux was still asking for the first neighbour");
            }
        }
    }
}
