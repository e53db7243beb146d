package io.softverbs.examples.pingpong;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.testing.Run;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PingPongTest {
    private static final String ROCE = "roce:127.0.0.1:0";
    private static final String ADDRESS =
            "LID 0x\\p{XDigit}{4}, QPN 0x\\p{XDigit}{6}, PSN 0x\\p{XDigit}{6}, GID ::ffff:127.0.0.1\\R";

    @Test
    void aPairPrintsWhatTheLinuxProgramPrints() {
        String output = Run.output("rc-pingpong --pair -n 20 -g 1 -d " + ROCE);
        assertTrue(
                output.matches("  local address:  " + ADDRESS + "  remote address: " + ADDRESS
                        + "163840 bytes in \\d+\\.\\d\\d seconds = \\d+\\.\\d\\d Mbit/sec\\R"
                        + "20 iters in \\d+\\.\\d\\d seconds = \\d+\\.\\d\\d usec/iter\\R"),
                output);
    }

    @Test
    void aShortRunSaysThatTheJvmWasCold() {
        try (Run run = Run.start("rc-pingpong -d loop -n 2")) {
            run.expectSuccess();
            assertTrue(run.err().matches("warning: .*cold JVM.*perf.*\\R"), run::toString);
        }
    }

    static Stream<Arguments> variants() {
        return Stream.of(
                        "rc-pingpong",
                        "rc-pingpong -e",
                        "rc-pingpong -s 0",
                        "rc-pingpong -s 100000 -m 256 -r 1",
                        "rc-pingpong -R",
                        "uc-pingpong",
                        "uc-pingpong -e",
                        "ud-pingpong",
                        "ud-pingpong -e -s 4096",
                        "srq-pingpong",
                        "srq-pingpong -e -q 3 -r 3",
                        "srq-pingpong -q 40")
                .flatMap(command -> Stream.of(Arguments.of(command, "loop"), Arguments.of(command, ROCE)));
    }

    @ParameterizedTest
    @MethodSource("variants")
    void everyMessageArrivesIntact(String command, String device) {
        assertContains(Run.output(command + " --pair -c -n 25 -d " + device), "25 iters in");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-e -s 200000"})
    void onIwarpTheManagerIsImplied(String flags) {
        assertContains(Run.output("rc-pingpong --pair -c -n 25 -d iwarp:127.0.0.1 " + flags), "25 iters in");
        assertContains(Run.error(1, "uc-pingpong --pair -d iwarp:127.0.0.1"), "lacks the capability UC");
    }

    @Test
    void bothEndsFinishUnderLoss() {
        assertContains(Run.output("rc-pingpong -c -n 100 -u 12 -d loop?loss=0.03&seed=5"), "100 iters in");
    }

    @ParameterizedTest
    @ValueSource(strings = {"nio", "epoll"})
    void playsBetweenTwoProcesses(String io) {
        assumeTrue(io.equals("nio") || System.getProperty("os.name").equals("Linux"), "epoll is Linux's");
        String command = "rc-pingpong -c -n 50 -s 20000 -d " + ROCE + "?io=" + io;
        try (Run server = Run.spawn(command + " -p 0");
                Run client = Run.spawn(command + " " + server.awaitAddress())) {
            assertContains(client.expectSuccess(), "2000000 bytes in", "50 iters in");
            assertContains(server.expectSuccess(), "2000000 bytes in", "50 iters in");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-R"})
    void aClientChoosesItsOwnDevice(String flags) {
        try (Run server = Run.start("rc-pingpong -n 5 -p 0 -d " + ROCE + " " + flags)) {
            assertContains(Run.output("rc-pingpong -n 5 " + flags + " " + server.awaitAddress()), "5 iters in");
            server.expectSuccess();
        }
    }

    @Test
    void aPairRecordsOnlyItsFirstDevice(@TempDir Path directory) throws IOException {
        Path capture = directory.resolve("pair.pcap");
        Run.output("rc-pingpong --pair -n 10 -s 1000 -u 20 -d " + ROCE + "?pcap=" + capture);
        long bytes = Files.size(capture);
        assertTrue(
                bytes > 20_000 && bytes < 30_000,
                "ten messages each way, once each, but the file has " + bytes + " bytes");
    }

    @ParameterizedTest
    @ValueSource(strings = {"loop", "loop -e", ROCE})
    void xrcPlaysInAPair(String device) {
        assertContains(
                Run.output("xrc-pingpong --pair -d " + device),
                "   local: LID ",
                "  remote: LID ",
                ", SRQN ",
                "success");
    }

    @Test
    void oneXrcServerPlaysSeveralClients() {
        try (Run server = Run.start("xrc-pingpong -c 2 -n 20 -p 0 -d " + ROCE);
                Run first = Run.start("xrc-pingpong -n 20 " + server.awaitAddress());
                Run second = Run.start("xrc-pingpong -n 20 -e " + server.awaitAddress())) {
            for (Run run : List.of(first, second, server)) {
                assertContains(run.expectSuccess(), "success");
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"-s 100, -s 200, LOC_LEN_ERR", "-s 200 -c, -s 100, 'a message has 100 bytes, not 200'"})
    void endsThatDisagreeOnTheSizeSaySo(String serverFlags, String clientFlags, String expected) {
        try (Run server = Run.start("rc-pingpong -p 0 -d " + ROCE + " " + serverFlags);
                Run client = Run.start("rc-pingpong " + clientFlags + " " + server.awaitAddress())) {
            assertContains(server.expectError(1), expected, "received 0 of 1000");
            assertFalse(client.out().contains("iters"));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "'GET / HTTP/1.1 and so on, for more than the 52 bytes of a record', speaks another protocol",
        "'0000:000011:000001:00000000000000000000000000000000 ', sent no GID",
        "0000:0000, closed the connection"
    })
    void aServerExplainsABadRecord(String record, String expected) throws IOException {
        try (Run server = Run.start("rc-pingpong -p 0 -d " + ROCE);
                Socket socket = new Socket(Devices.LOCALHOST, server.awaitPort())) {
            socket.getOutputStream().write(record.getBytes(StandardCharsets.US_ASCII));
            socket.shutdownOutput();
            assertContains(server.expectError(1), expected);
        }
    }

    @Test
    void aClientGivesUpOnAServerThatIsAbsentOrSilent() throws IOException {
        try (Socket refusing = new Socket();
                ServerSocket silent = new ServerSocket(0, 1, Devices.LOCALHOST);
                Run server = Run.start("ud-pingpong -n 1 -p 0 -d " + ROCE)) {
            refusing.bind(new InetSocketAddress(Devices.LOCALHOST, 0));
            try (Run refused = Run.start("rc-pingpong --timeout 1 127.0.0.1 -p " + refusing.getLocalPort());
                    Run ignored = Run.start("rc-pingpong --timeout 1 127.0.0.1 -p " + silent.getLocalPort());
                    Run abandoned = Run.start("ud-pingpong --timeout 1 -n 2 " + server.awaitAddress())) {
                assertContains(refused.expectError(1), "cannot connect to 127.0.0.1:", "is the server running?");
                assertContains(ignored.expectError(1), "nothing came from the server for 1 s");
                assertContains(abandoned.expectError(1), "nothing came from the server for 1 s");
            }
        }
    }
}
