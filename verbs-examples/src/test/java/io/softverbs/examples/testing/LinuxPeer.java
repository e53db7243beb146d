package io.softverbs.examples.testing;

import io.softverbs.api.Gid;
import io.softverbs.examples.Main;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/**
 * A Linux guest with a real RDMA stack, booted at first use and stopped with the JVM. The guests, and the programs
 * that tests run beside them, live in a network namespace with no route out.
 */
public final class LinuxPeer {
    /** The IPv4 address of programs beside the guests. */
    public static final String HOST = "10.77.0.1";

    /** Their IPv6 address. */
    public static final String HOST_V6 = "fd77::1";

    private static final String NAMESPACE = System.getenv()
            .getOrDefault(
                    "LINUX_PEER_NAMESPACE",
                    "softverbs-" + ProcessHandle.current().pid());
    private static final Path MODULE =
            Files.isDirectory(Path.of("verbs-examples")) ? Path.of("verbs-examples") : Path.of("");
    private static final Map<String, LinuxPeer> BOOTED = new HashMap<>();
    private static final AtomicInteger JOBS = new AtomicInteger();
    private static final AtomicInteger PORTS = new AtomicInteger(20_000);

    private final String device;
    private final int number;
    private final Map<String, Integer> gidIndexes = new HashMap<>();

    static {
        Runtime.getRuntime()
                .addShutdownHook(new Thread(() -> Run.process(script("down")).status()));
    }

    private LinuxPeer(String kind, int number) {
        this.device = kind + "0";
        this.number = number;
        install();
        Run.process(script("up", kind, String.valueOf(number))).expectSuccess();
    }

    /** Builds the guests' image and installs the tools, tshark among them, unless that is done. */
    public static void install() {
        Run.process(script("build")).expectSuccess(Duration.ofMinutes(15));
    }

    /** Returns the guest that has Soft-RoCE, at 10.77.0.2. */
    public static synchronized LinuxPeer rxe() {
        return BOOTED.computeIfAbsent("rxe", kind -> new LinuxPeer(kind, 2));
    }

    /** Returns the guest that has SoftiWARP, at 10.77.0.3. */
    public static synchronized LinuxPeer siw() {
        return BOOTED.computeIfAbsent("siw", kind -> new LinuxPeer(kind, 3));
    }

    /** Returns a port that no other test has used in this namespace. */
    public static int freshPort() {
        return PORTS.incrementAndGet();
    }

    private static List<String> script(String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                "env",
                "LINUX_PEER_NAMESPACE=" + NAMESPACE,
                MODULE.resolve("src/test/scripts/linux-peer").toAbsolutePath().toString()));
        command.addAll(List.of(arguments));
        return command;
    }

    /** Returns the guest's IPv4 address. */
    public String address() {
        return "10.77.0." + number;
    }

    /** Returns the guest's IPv6 address. */
    public String addressV6() {
        return "fd77::" + number;
    }

    /** Returns the spec of a softverbs device that can talk to this guest. */
    public String spec() {
        return (device.equals("siw0") ? "iwarp:" : "roce:") + HOST;
    }

    /** Returns the index, for {@code -g}, of the GID that stands for one of the guest's addresses. */
    public int gidIndex(String address) {
        return gidIndexes.computeIfAbsent(address, key -> {
            String gid = HexFormat.of().formatHex(Gid.parse(address).toBytes()).replaceAll("(....)(?!$)", "$1:");
            return Integer.parseInt(guest("cd /sys/class/infiniband/" + device + "/ports/1/gids; grep -sl " + gid
                            + " [0-9] | head -n 1")
                    .expectSuccess()
                    .strip());
        });
    }

    /** Starts a shell command in the guest. Closing the run kills it there. */
    public Run guest(String command) {
        return guest(command, Duration.ofSeconds(280));
    }

    /** As {@link #guest(String)}, for a command that may take that long. */
    public Run guest(String command, Duration limit) {
        String pidFile = "/run/job" + JOBS.incrementAndGet();
        // timeout gives the command a process group, and passes a signal on to all of it.
        String job = "timeout " + limit.toSeconds() + " bash -c '" + command.replace("'", "'\\''") + "' & echo $! >"
                + pidFile + "; wait $!";
        String guest = String.valueOf(number);
        return Run.process(
                "guest: " + command,
                script("guest", guest, job),
                () -> Run.process(script("guest", guest, "kill $(<" + pidFile + ")"))
                        .status());
    }

    /** Waits until a program in the guest listens on a TCP port. */
    public void awaitTcpListener(int port) {
        awaitInGuest(String.format("grep -qs ':%04X [0:]* 0A' /proc/net/tcp /proc/net/tcp6", port));
    }

    /** Waits until a program in the guest listens on a port of the connection manager. */
    public void awaitCmListener(int port) {
        awaitInGuest("rdma resource show cm_id | grep -q 'LISTEN.*:" + port + " '");
    }

    private void awaitInGuest(String condition) {
        try (Run wait = guest("until " + condition + "; do sleep 0.1; done")) {
            wait.expectSuccess();
        }
    }

    /** Starts {@code softverbs ARGUMENTS} beside the guests. */
    public Run softverbs(String arguments) {
        return java(Main.class, arguments);
    }

    /** Starts a main class, which may be a test's, beside the guests. */
    public Run java(Class<?> main, String arguments) {
        return host(main.getSimpleName() + " " + arguments, Run.java(main, arguments));
    }

    /** Starts any program beside the guests. */
    public Run host(String title, List<String> program) {
        List<String> command = script("host");
        command.addAll(program);
        return Run.process(title, command, () -> {});
    }

    /** Starts a shell command beside the guests. */
    public Run host(String command) {
        return Run.process(command, script("host", "bash", "-c", command), () -> {});
    }

    /** Compiles {@code src/test/c/NAME.c} with libibverbs and librdmacm, and returns the path to run in a guest. */
    public String compile(String name) throws IOException {
        // A guest caches what it has read, so each build gets a new directory.
        Path target = Files.createDirectories(MODULE.resolve("target").toAbsolutePath());
        String program =
                Files.createTempDirectory(target, "guest").resolve(name).toString();
        String source = MODULE.resolve("src/test/c/" + name + ".c").toString();
        Run.process(List.of("gcc", "-O1", "-Wall", "-Werror", "-o", program, source, "-libverbs", "-lrdmacm"))
                .expectSuccess();
        return program;
    }

    /** Drops that share of the RoCE or iWARP packets in each direction, until the result is closed. */
    public Loss dropPackets(int percent) {
        // Port 2323 is the guest's shell.
        String packets = device.equals("siw0") ? "tcp sport != 2323 tcp dport != 2323" : "udp dport 4791";
        String drop = packets + " numgen random mod 100 < " + percent + " counter drop";
        // At the bridge's ports, where a dropped packet is no error to its sender and GSO batches are already cut up.
        host("nft -f - <<END\ntable netdev loss {\n"
                        + "chain from_guest { type filter hook ingress device tap" + number + " priority 0; " + drop
                        + "; }\n"
                        + "chain to_guest { type filter hook egress device tap" + number + " priority 0; " + drop
                        + "; }\n"
                        + "}\nEND")
                .expectSuccess();
        return new Loss();
    }

    /** Packet loss that is in force. */
    public final class Loss implements AutoCloseable {
        private Loss() {}

        /** Returns how many packets were dropped on the way from the guest, and on the way to it. */
        public List<Long> dropped() {
            return Pattern.compile("counter packets (\\d+)")
                    .matcher(host("nft list table netdev loss").expectSuccess())
                    .results()
                    .map(match -> Long.parseLong(match.group(1)))
                    .toList();
        }

        @Override
        public void close() {
            host("nft delete table netdev loss").expectSuccess();
        }
    }
}
