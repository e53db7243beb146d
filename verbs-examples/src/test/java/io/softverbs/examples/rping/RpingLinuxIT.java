package io.softverbs.examples.rping;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The command against Linux's rping, on both stacks and in both roles. */
@AgainstLinux
class RpingLinuxIT {
    private static final int PINGS = 20;

    static LinuxPeer peer(String stack) {
        return stack.equals("rxe") ? LinuxPeer.rxe() : LinuxPeer.siw();
    }

    static Stream<Arguments> stacksAndSizes() {
        return Stream.of("rxe", "siw")
                .flatMap(stack -> Stream.of(64, 1025, 4096, 9001, 65_535).map(size -> Arguments.of(stack, size)));
    }

    @ParameterizedTest
    @MethodSource("stacksAndSizes")
    void asClient(String stack, int size) {
        LinuxPeer linux = peer(stack);
        ping(linux, linux.spec(), linux.address(), size);
    }

    @ParameterizedTest
    @MethodSource("stacksAndSizes")
    void asServer(String stack, int size) {
        LinuxPeer linux = peer(stack);
        serve(linux, linux.spec(), LinuxPeer.HOST, size);
    }

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void overIpv6(String stack) {
        LinuxPeer linux = peer(stack);
        String spec = linux.spec().replace(LinuxPeer.HOST, "[" + LinuxPeer.HOST_V6 + "]");
        ping(linux, spec, linux.addressV6(), 9001);
        serve(linux, spec, LinuxPeer.HOST_V6, 9001);
    }

    @ParameterizedTest
    @ValueSource(strings = {"p2p=false", "mss=128", "mss=65535", "crc=true"})
    void withEachSettingOfMpa(String option) {
        LinuxPeer linux = LinuxPeer.siw();
        ping(linux, linux.spec() + "?" + option, linux.address(), 9001);
    }

    @Test
    void framesFitTheSegmentOfTheInterface(@TempDir Path directory) {
        LinuxPeer linux = LinuxPeer.siw();
        Path capture = directory.resolve("rping.pcap");
        ping(linux, linux.spec() + "?pcap=" + capture, linux.address(), 65_535);
        // A capture shows each frame as a segment of its own. The bridge's MTU is 4,200.
        String longest = linux.host("tshark -r " + capture + " -Y ip.src==" + LinuxPeer.HOST
                        + " -T fields -e tcp.len 2>/dev/null | sort -n | tail -n 1")
                .expectSuccess();
        assertEquals("4148", longest.strip());
    }

    @Test
    void withATenthOfThePacketsLost() {
        LinuxPeer linux = LinuxPeer.rxe();
        try (LinuxPeer.Loss loss = linux.dropPackets(10)) {
            ping(linux, linux.spec(), linux.address(), 4096);
            // Linux's client exits without resending its DREQ, so the server may never learn that it has ended.
            String flags = flags(LinuxPeer.HOST, LinuxPeer.freshPort(), 4096);
            try (Run server = linux.softverbs("rping -s -d " + linux.spec() + flags)) {
                bePinged(linux, server, flags);
            }
            assertTrue(loss.dropped().stream().allMatch(count -> count > 0));
        }
    }

    private static String flags(String address, int port, int size) {
        return " -V -a " + address + " -p " + port + " -S " + size;
    }

    private static void ping(LinuxPeer linux, String spec, String address, int size) {
        int port = LinuxPeer.freshPort();
        try (Run server = linux.guest("rping -s -v" + flags(address, port, size) + " | cut -c 1-60")) {
            linux.awaitCmListener(port);
            try (Run client = linux.softverbs("rping -c -C " + PINGS + " -d " + spec + flags(address, port, size))) {
                assertContains(client.expectSuccess(), PINGS + " pings of " + size + " bytes, all verified");
            }
            assertContains(server.expectSuccess(), "server ping data: rdma-ping-19: TUVWXYZ", "DISCONNECT EVENT");
        }
    }

    private static void serve(LinuxPeer linux, String spec, String address, int size) {
        String flags = flags(address, LinuxPeer.freshPort(), size);
        try (Run server = linux.softverbs("rping -s -d " + spec + flags)) {
            bePinged(linux, server, flags);
            assertContains(server.expectSuccess(), PINGS + " pings from");
        }
    }

    private static void bePinged(LinuxPeer linux, Run server, String flags) {
        server.awaitPort();
        try (Run client = linux.guest("set -o pipefail; rping -c -v -C " + PINGS + flags + " | cut -c 1-60")) {
            assertContains(client.expectSuccess(), "ping data: rdma-ping-19: TUVWXYZ");
        }
    }
}
