package io.softverbs.examples.perf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code perf --perftest} against Linux's {@code ib_write_bw} and {@code ib_read_bw} on Soft-RoCE. */
@AgainstLinux
class PerftestLinuxIT {
    private final LinuxPeer linux = LinuxPeer.rxe();
    private final int port = LinuxPeer.freshPort();

    static Stream<Arguments> runs() {
        return Stream.of("write", "read")
                .flatMap(verb -> Stream.of(Arguments.of(verb, 65536, 1), Arguments.of(verb, 64, 2)));
    }

    private String theirs(String verb, int size, int queuePairs) {
        return "ib_" + verb + "_bw -F -n 200 -x " + linux.gidIndex(linux.address()) + " -p " + port + " -s " + size
                + " -q " + queuePairs + " ";
    }

    private String ours(String verb, int size, int queuePairs) {
        return "perf " + verb + "-bw --perftest --json --warmup 0 -n 200 -p " + port + " -s " + size + " -q "
                + queuePairs + " ";
    }

    /** Both ends print the client's figures, so equal ones show that the report crossed the wire intact. */
    private static void expectSameResult(Run ours, Run theirs, int size, int queuePairs) {
        String output = ours.expectSuccess();
        Matcher row =
                Pattern.compile("(?m)^ " + size + " +(\\d+) +\\S+ +([0-9.]+)").matcher(theirs.expectSuccess());
        assertTrue(row.find(), theirs::toString);
        assertEquals(200 * queuePairs, Integer.parseInt(row.group(1)));
        assertEquals(200 * queuePairs, PerfTest.figure(output, "iterations"));
        assertEquals(Double.parseDouble(row.group(2)), PerfTest.figure(output, "mib_per_s"), 0.011);
    }

    @ParameterizedTest
    @MethodSource("runs")
    void asClient(String verb, int size, int queuePairs) {
        try (Run server = linux.guest(theirs(verb, size, queuePairs))) {
            linux.awaitTcpListener(port);
            try (Run client = linux.softverbs(ours(verb, size, queuePairs) + linux.address())) {
                expectSameResult(client, server, size, queuePairs);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("runs")
    void asServer(String verb, int size, int queuePairs) {
        try (Run server = linux.softverbs(ours(verb, size, queuePairs) + "-d " + linux.spec())) {
            server.awaitPort();
            try (Run client = linux.guest(theirs(verb, size, queuePairs) + LinuxPeer.HOST)) {
                expectSameResult(server, client, size, queuePairs);
            }
        }
    }
}
