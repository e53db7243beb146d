package io.softverbs.examples.pingpong;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The ping-pongs against their namesakes on Linux's Soft-RoCE, with softverbs in each role. */
@AgainstLinux
class PingPongLinuxIT {
    enum Role {
        CLIENT,
        SERVER
    }

    private final LinuxPeer linux = LinuxPeer.rxe();

    private record Match(Run ours, Run theirs) implements AutoCloseable {
        void expectBothFinish(int iterations) {
            assertEquals(0, ours.status(), this::toString);
            assertEquals(0, theirs.status(), this::toString);
            assertContains(ours.out(), iterations + " iters in");
            assertContains(theirs.out(), iterations + " iters in");
            assertFalse(theirs.out().contains("invalid data"), theirs::toString);
        }

        @Override
        public void close() {
            ours.close();
            theirs.close();
        }
    }

    private Match start(Role role, String kind, String flags, boolean ipv6) {
        String host = ipv6 ? LinuxPeer.HOST_V6 : LinuxPeer.HOST;
        String guest = ipv6 ? linux.addressV6() : linux.address();
        int port = LinuxPeer.freshPort();
        String common = " -c -p " + port + " " + flags + " ";
        String theirs = "ibv_" + kind + "_pingpong -g " + linux.gidIndex(guest) + common;
        String ours = kind + "-pingpong" + common;
        String device = ipv6 ? "-d roce:[" + host + "] " : "-d roce:" + host + " ";
        if (role == Role.SERVER) {
            Run server = linux.softverbs(ours + device);
            server.awaitPort();
            return new Match(server, linux.guest(theirs + host));
        }
        Run server = linux.guest(theirs);
        linux.awaitTcpListener(port);
        // The Linux server listens on IPv4 alone, whatever its GID.
        return new Match(linux.softverbs(ours + (ipv6 ? device : "") + linux.address()), server);
    }

    private static Stream<Arguments> inBothRoles(String... rows) {
        return Stream.of(Role.values()).flatMap(role -> Stream.of(rows).map(row -> Arguments.of(role, row)));
    }

    static Stream<Arguments> sizesAndMtus() {
        return inBothRoles(
                "-s 1",
                "-s 1024",
                "-s 1025 -e",
                "-s 4096",
                "-s 65537 -m 256",
                "-s 65538 -m 512",
                "-s 65539 -m 2048",
                "-s 4096 -m 4096",
                "-s 1048576 -m 1024",
                "-s 1048576 -m 4096");
    }

    @ParameterizedTest
    @MethodSource("sizesAndMtus")
    void reliableAtEverySizeAndMtu(Role role, String flags) {
        try (Match match = start(role, "rc", flags + " -n 10", false)) {
            match.expectBothFinish(10);
        }
    }

    static Stream<Arguments> otherKinds() {
        return inBothRoles("uc", "uc -e -s 1", "ud", "ud -e -s 4096", "srq", "srq -e -q 3 -s 10000");
    }

    @ParameterizedTest
    @MethodSource("otherKinds")
    void theOtherKindsOfQueuePair(Role role, String row) {
        String[] words = (row + " -n 100").split(" ", 2);
        try (Match match = start(role, words[0], words[1], false)) {
            match.expectBothFinish(100);
        }
    }

    @ParameterizedTest
    @EnumSource(Role.class)
    void reliableOverIpv6(Role role) {
        try (Match match = start(role, "rc", "-s 20000 -n 20", true)) {
            match.expectBothFinish(20);
            assertContains(match.ours.out(), "GID fd77::1", "GID fd77::2");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "CLIENT, 1, 400",
        "SERVER, 1, 400",
        "CLIENT, 16384, 60",
        "SERVER, 16384, 60",
        "CLIENT, 1048576, 2",
        "SERVER, 1048576, 2"
    })
    void reliableWithTwoPercentLostEachWay(Role role, int size, int iterations) {
        try (LinuxPeer.Loss loss = linux.dropPackets(2);
                Match match = start(role, "rc", "-s " + size + " -n " + iterations, false)) {
            // The very last acknowledgement can be lost after Linux has exited, so judge by what was delivered.
            assertTrue(
                    match.ours.status() == 0
                            || match.ours.err().contains("received " + iterations + " of " + iterations),
                    match::toString);
            assertContains(match.theirs.expectSuccess(), iterations + " iters in");
            assertEquals(2, loss.dropped().stream().filter(count -> count > 0).count(), "directions that lost packets");
        }
    }
}
