package io.softverbs.examples.adapter;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands on Linux's adapters through libibverbs: with themselves, with Linux's programs and with the emulator. */
@AgainstLinux
@EnabledForJreRange(minVersion = 22)
class AdapterCommandsLinuxIT {
    private static final String BRIEFLY = " --pair -n 20 --warmup 0";
    private static final List<String> ON_BOTH = List.of(
            "devinfo",
            "rc-pingpong --pair -c -R -n 20",
            "rc-pingpong --pair -c -R -e -n 20",
            "rping --pair -V -C 5",
            "perf send-lat" + BRIEFLY,
            "perf write-lat" + BRIEFLY,
            "perf read-lat" + BRIEFLY,
            "perf send-bw" + BRIEFLY,
            "perf write-bw" + BRIEFLY,
            "perf read-bw" + BRIEFLY,
            "example connect",
            "example inline",
            "example read-write");

    /** These need datagrams, immediates or atomics, or connect without the manager. */
    private static final List<String> ON_RXE = List.of(
            "rc-pingpong --pair -c -n 20",
            "rc-pingpong --pair -c -n 20 -g 2",
            "uc-pingpong --pair -c -n 20",
            "ud-pingpong --pair -c -n 20",
            "srq-pingpong --pair -c -n 20",
            "perf atomic-lat" + BRIEFLY,
            "example atomics",
            "example kv",
            "example replicated-log",
            "example file-copy",
            "example immediate");

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void theCommandsAndExamplesRun(String stack) {
        GuestJvm guest = GuestJvm.on(stack);
        List<String> commands = Stream.concat(ON_BOTH.stream(), stack.equals("rxe") ? ON_RXE.stream() : Stream.empty())
                .map(command -> command + " -d " + guest.spec())
                .toList();
        String quoted = commands.stream().map(command -> "'" + command + "'").collect(Collectors.joining(" "));
        try (Run batch = guest.java(CommandBatch.class.getName(), "'devinfo -l' " + quoted)) {
            String output = batch.expectSuccess(Duration.ofMinutes(4));
            commands.forEach(command -> assertContains(output, "[" + command + "] gave 0"));
            assertContains(output, "\n" + guest.spec() + "\n", "hca_id:\t" + guest.spec());
        }
    }

    @Test
    void aGidThatTheAdapterLacksIsRefusedWithThoseThatItHas() {
        try (Run pingPong = GuestJvm.on("rxe").softverbs("rc-pingpong --pair -g 9")) {
            assertEquals(2, pingPong.status(), pingPong::toString);
            assertContains(pingPong.out(), "gid is 9", "::ffff:10.77.0.2, RoCE v2");
        }
    }

    @Test
    void aGroupThatWasJoinedThroughTheManagerBringsTheEmulatorsDatagrams() {
        GuestJvm guest = GuestJvm.on("rxe");
        LinuxPeer linux = guest.linux();
        String group = "239.77.0.13";
        // rxe does not join the IP group by itself.
        linux.guest("ip addr add " + group + "/32 dev eth0 autojoin").expectSuccess();
        try (Run inside = guest.java(GroupMember.class.getName(), guest.spec() + " " + group);
                Run outside = linux.java(GroupMember.class, linux.spec() + " " + group)) {
            outside.await(Pattern.compile("MULTICAST_JOIN"));
            inside.await(Pattern.compile("heard " + linux.spec()));
        } finally {
            linux.guest("ip addr del " + group + "/32 dev eth0").expectSuccess();
        }
    }

    @Test
    void anExampleThatIwarpDoesNotAllowNamesTheCapability() {
        try (Run atomics = GuestJvm.on("siw").softverbs("example atomics")) {
            assertEquals(1, atomics.status(), atomics::toString);
            assertContains(atomics.out(), "ibv:siw0 lacks the capability ATOMICS");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void rpingSpeaksWithLinuxsOwn(String stack) {
        GuestJvm guest = GuestJvm.on(stack);
        int port = LinuxPeer.freshPort();
        String flags = rpingFlags(guest.linux().address(), port);
        try (Run server = guest.linux().guest("rping -s -v" + flags + " | cut -c 1-40")) {
            guest.linux().awaitCmListener(port);
            expectBoth(
                    guest.softverbs("rping -c -C 10" + flags),
                    "10 pings of 5000 bytes, all verified",
                    server,
                    "rdma-ping-9");
        }
        flags = rpingFlags(guest.linux().address(), LinuxPeer.freshPort());
        try (Run server = guest.softverbs("rping -s" + flags)) {
            server.awaitPort();
            Run client = guest.linux().guest("set -o pipefail; rping -c -v -C 10" + flags + " | cut -c 1-40");
            expectBoth(client, "rdma-ping-9", server, "10 pings from");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void rpingSpeaksWithTheEmulatorOutside(String stack) {
        GuestJvm guest = GuestJvm.on(stack);
        String outside = " -d " + guest.linux().spec();
        String flags = rpingFlags(LinuxPeer.HOST, LinuxPeer.freshPort());
        try (Run server = guest.linux().softverbs("rping -s" + flags + outside)) {
            server.awaitPort();
            expectBoth(guest.softverbs("rping -c -C 10" + flags), "all verified", server, "10 pings from");
        }
        flags = rpingFlags(guest.linux().address(), LinuxPeer.freshPort());
        try (Run server = guest.softverbs("rping -s" + flags)) {
            server.awaitPort();
            Run client = guest.linux().softverbs("rping -c -C 10" + flags + outside);
            expectBoth(client, "all verified", server, "10 pings from");
        }
    }

    private static String rpingFlags(String address, int port) {
        return " -V -S 5000 -a " + address + " -p " + port;
    }

    @Test
    void rcPingPongSpeaksWithLinuxsOwn() {
        GuestJvm guest = GuestJvm.on("rxe");
        LinuxPeer linux = guest.linux();
        String theirs = "ibv_rc_pingpong -e -g " + linux.gidIndex(linux.address());
        int port = LinuxPeer.freshPort();
        try (Run server = linux.guest(theirs + pingPongFlags(port))) {
            linux.awaitTcpListener(port);
            expectIterations(guest.softverbs("rc-pingpong" + pingPongFlags(port) + linux.address()), server);
        }
        port = LinuxPeer.freshPort();
        try (Run server = guest.softverbs("rc-pingpong" + pingPongFlags(port))) {
            server.awaitPort();
            expectIterations(linux.guest(theirs + pingPongFlags(port) + linux.address()), server);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void rcPingPongSpeaksWithTheEmulatorOutside(String stack) {
        GuestJvm guest = GuestJvm.on(stack);
        LinuxPeer linux = guest.linux();
        String outside = "-d " + linux.spec() + " ";
        String flags = pingPongFlags(LinuxPeer.freshPort());
        try (Run server = linux.softverbs("rc-pingpong" + flags + outside)) {
            server.awaitPort();
            expectIterations(guest.softverbs("rc-pingpong" + flags + LinuxPeer.HOST), server);
        }
        flags = pingPongFlags(LinuxPeer.freshPort());
        try (Run server = guest.softverbs("rc-pingpong" + flags)) {
            server.awaitPort();
            expectIterations(linux.softverbs("rc-pingpong" + flags + outside + linux.address()), server);
        }
    }

    private static String pingPongFlags(int port) {
        return " -c -n 50 -p " + port + " ";
    }

    private static void expectIterations(Run client, Run server) {
        expectBoth(client, "50 iters in", server, "50 iters in");
        assertFalse(server.out().contains("invalid data"), server::toString);
    }

    private static void expectBoth(Run client, String clientSays, Run server, String serverSays) {
        try (client) {
            assertContains(client.expectSuccess(), clientSays);
            assertContains(server.expectSuccess(), serverSays);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void linuxsNvmeHostUsesTheTarget(String stack) {
        GuestJvm guest = GuestJvm.on(stack);
        int port = LinuxPeer.freshPort();
        String nqn = "nqn.2026-01.io.softverbs:ram";
        String address = " -t rdma -a " + guest.linux().address() + " -s " + port;
        try (Run target = guest.softverbs("nvme-target --size 8M -p " + port)) {
            target.awaitPort();
            try (Run host = guest.linux().guest("""
                    set -e; trap 'nvme disconnect-all; rm -f /run/data' EXIT
                    nvme discover%s; nvme connect -n %s%s
                    until disk=$(ls /dev | grep -x 'nvme[0-9]*n[0-9]*'); do sleep 0.2; done
                    head -c 2M /dev/urandom >/run/data
                    dd if=/run/data of=/dev/$disk bs=256k oflag=direct conv=fsync
                    dd if=/dev/$disk bs=4k count=512 iflag=direct | cmp - /run/data && echo equal""".formatted(address, nqn, address))) {
                assertContains(host.expectSuccess(), nqn, "equal\n");
            }
        }
    }
}
