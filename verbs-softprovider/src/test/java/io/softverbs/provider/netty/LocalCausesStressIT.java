package io.softverbs.provider.netty;

import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.net.NetworkInterface;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A failure that this host causes is not blamed on the peer. Each case runs in namespaces of its own. */
class LocalCausesStressIT {
    private static final String NETWORK = "ip link set lo up && ip link add near type veth peer name far"
            + " && ip address add 192.0.2.1/24 dev near && ip link set near up && ip link set far up && exec \"$@\"";

    @ParameterizedTest
    @ValueSource(strings = {"link", "carrier", "address", "route", "iwarp", "disk"})
    void theExplanationNamesTheLocalCause(String cause, @TempDir Path folder) throws Exception {
        assumeTrue("root".equals(System.getProperty("user.name")), "a network namespace needs root");
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process child = new ProcessBuilder(
                        "unshare",
                        "--net",
                        "--mount",
                        "sh",
                        "-c",
                        NETWORK,
                        "sh",
                        java,
                        "-cp",
                        System.getProperty("java.class.path"),
                        getClass().getName(),
                        cause,
                        folder.toString())
                .redirectErrorStream(true)
                .start();
        List<String> lines = child.inputReader(StandardCharsets.UTF_8).lines().toList();
        assertEquals(0, child.waitFor(), () -> String.join("\n", lines));
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "link" -> outage("ip link set near down", "ip link set near up", "near is down");
            case "carrier" -> outage("ip link set far down", "ip link set far up", "near is down");
            case "address" ->
                outage(
                        "ip address del 192.0.2.1/24 dev near",
                        "ip address add 192.0.2.1/24 dev near",
                        "192.0.2.1 is gone");
            case "route" -> narrowRoute();
            case "iwarp" -> iwarpOutage();
            case "disk" -> fullDisk(Path.of(arguments[1]));
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }

    private static void run(String command) throws Exception {
        assertEquals(
                0,
                new ProcessBuilder(command.split(" ", -1)).inheritIO().start().waitFor(),
                command);
    }

    /** Opens a rig once the link is up, which Linux notes a moment after the command. */
    private static Rig open(String spec) throws Exception {
        while (!NetworkInterface.getByName("near").isUp()) {
            Thread.sleep(10);
        }
        return new Rig(TransportKind.ROCE).options(unused -> DeviceOptions.parse(spec));
    }

    private static void outage(String breaks, String mends, String cause) throws Exception {
        try (Rig rig = open("roce:192.0.2.1:0")) {
            Pair pair = rig.pair();
            run(breaks);
            assertEvent(rig.first(), AsyncEvent.Type.PORT_ERR, rig.first(), cause);
            assertEvent(rig.second(), AsyncEvent.Type.PORT_ERR, rig.second(), cause);
            pair.a().post(pair.a().write(1, pair.b().memory, 8));
            pair.a().sendFailed(1, CompletionStatus.RETRY_EXC_ERR, "the local port is down", cause);
            run(mends);
            assertEvent(rig.first(), AsyncEvent.Type.PORT_ACTIVE, rig.first());
            assertEvent(rig.second(), AsyncEvent.Type.PORT_ACTIVE, rig.second());
            pair = rig.pair();
            pair.a().run(pair.a().write(2, pair.b().memory, 8));
        }
    }

    private static void iwarpOutage() throws Exception {
        try (Rig rig = open("iwarp:192.0.2.1")) {
            Device device = rig.first();
            run("ip link set near down");
            assertEvent(device, AsyncEvent.Type.PORT_ERR, device, "near is down");
            run("ip link set near up");
            assertEvent(device, AsyncEvent.Type.PORT_ACTIVE, device);
        }
    }

    private static void narrowRoute() throws Exception {
        run("ip route replace table local local 127.0.0.1 dev lo mtu lock 1000");
        try (Rig rig = open("roce:127.0.0.1:0")) {
            Pair pair = rig.pair();
            pair.a().post(pair.a().write(1, pair.b().memory, 4096));
            pair.a().sendFailed(1, CompletionStatus.RETRY_EXC_ERR, "could not be sent", "smaller mtu");
        }
    }

    private static void fullDisk(Path folder) throws Exception {
        run("mount -t tmpfs -o size=16k tmpfs " + folder);
        Path file = folder.resolve("full.pcap");
        try (Rig rig = open("loop?pcap=" + file)) {
            Pair pair = rig.pair();
            pair.a().run(pair.a().write(1, pair.b().memory, End.MEMORY_BYTES));
            assertEquals(1, pair.a().soft().warnings().size());
            assertSays(pair.a().soft().warnings().get(0), "capture has stopped", file, "No space left");
        }
    }
}
