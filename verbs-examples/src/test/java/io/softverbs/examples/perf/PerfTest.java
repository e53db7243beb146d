package io.softverbs.examples.perf;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Verbs;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.testing.Run;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PerfTest {
    private static final String ROCE = "roce:127.0.0.1:0";
    private static final String IWARP = "iwarp:127.0.0.1?rfc7306=true";
    private static final String QUICK = " --warmup 0 --json ";

    /** Returns a number from the last line, which must be JSON. */
    static double figure(String output, String name) {
        String json = output.lines().reduce((first, second) -> second).orElseThrow();
        Matcher value =
                Pattern.compile("\\{.*\"" + name + "\":([0-9.]+)(,.*)?}").matcher(json);
        assertTrue(value.matches(), () -> "no " + name + " in " + output);
        return Double.parseDouble(value.group(1));
    }

    static Stream<Arguments> everyTestOnEveryDevice() {
        return Arrays.stream(Benchmark.values())
                .flatMap(test -> Stream.of("loop", ROCE, IWARP).map(device -> Arguments.of(test, device)));
    }

    @ParameterizedTest
    @MethodSource("everyTestOnEveryDevice")
    void theFiguresAgreeWithOneAnother(Benchmark test, String device) {
        int size = test == Benchmark.ATOMIC_LAT ? 8 : 5000;
        String output = Run.output("perf " + test + QUICK + "--pair -n 100 -s " + size + " -d " + device);
        assertContains(output, " #bytes ", test.latency ? "t_avg[usec]" : "BW average");
        assertEquals(100, figure(output, "iterations"));
        double rate = figure(output, "msg_per_s");
        assertEquals(1e6 / figure(output, "mean_us"), rate, rate / 100);
        assertEquals(rate * size / (1 << 20), figure(output, "mib_per_s"), 1e-4 + rate * size / 1e8);
        assertTrue(0 < figure(output, "p50_us") && figure(output, "p50_us") <= figure(output, "p99_us"), output);
    }

    static Stream<Arguments> variants() {
        return Stream.of(
                        "send-lat -q 3 -t 1 -r 2 -I 0:360",
                        "write-lat -q 3 -s 1:360",
                        "write-lat --notify imm:120",
                        "write-lat --notify send -t 2:120",
                        "atomic-lat -q 2:240",
                        "send-bw -s 64 -t 1 -r 2:120",
                        "send-bw -s 64 -q 5 -t 16 -r 14 -l 7:630",
                        "send-bw -s 1000 --lso 16 -t 2:128",
                        "send-bw -s 100 --lso 3 -l 2 -q 2:240",
                        "write-bw -s 64 --notify imm -r 8:120",
                        "write-bw -s 64 --notify send -l 4 -I 0:120",
                        "read-bw -s 64 -q 2 -l 8 -Q 3 --idle-qps 3:240")
                .flatMap(row -> Stream.of("loop", IWARP)
                        .map(device -> Arguments.of(row.split(":", -1)[0], row.split(":", -1)[1], device)));
    }

    // iWARP has no RNR, so there a message without credit would end the run.
    @ParameterizedTest
    @MethodSource("variants")
    void everyShapeOfRunDeliversItsData(String flags, int messages, String device) {
        assertEquals(
                messages, figure(Run.output("perf " + flags + QUICK + "--pair -n 120 -d " + device), "iterations"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"write-lat", "send-bw", "read-bw"})
    void aSweepHasARowForEachSize(String test) {
        String output = Run.output("perf " + test + QUICK + "-d loop -a -s 16384 -n 3");
        List<Integer> sizes = output.lines()
                .filter(line -> line.startsWith("{"))
                .map(line -> (int) figure(line, "size"))
                .toList();
        assertEquals(IntStream.rangeClosed(1, 14).mapToObj(shift -> 1 << shift).toList(), sizes);
    }

    @Test
    void aTimedRunWarmsUpAndThenLastsThatLong() {
        String output = Run.output("perf send-bw -d loop -s 64 --json --warmup 0.1 -D 0.1");
        assertTrue(figure(output, "iterations") / figure(output, "msg_per_s") > 0.099, output);
    }

    @ParameterizedTest
    @ValueSource(strings = {"send-lat -n 10000", "send-bw -n 50000", "write-bw -n 50000", "read-bw -n 50000"})
    void theLoopsAllocateNothing(String test) {
        // The smallest object has 16 bytes; what is left is the chatter between rounds.
        assertEquals(
                0, figure(Run.output("perf " + test + " -d loop -s 64 --json --warmup 0.05"), "alloc_bytes_per_op"), 4);
    }

    @Test
    void lossShowsAsRetransmits() {
        assertTrue(figure(Run.output("perf write-bw" + QUICK + "-n 100 -u 12 -d loop?loss=0.02&seed=1"), "retransmits")
                > 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"-d " + ROCE, "-R -d " + ROCE, "-d " + IWARP})
    void aServerAdoptsItsClientsFlagsAndPrintsTheSameResult(String device) {
        try (Run server = Run.start("perf write-bw --json -p 0 " + device)) {
            String output =
                    Run.output("perf write-bw" + QUICK + "-s 70000 -q 2 -n 10 " + device + " " + server.awaitAddress());
            assertEquals(70000, figure(server.expectSuccess(), "size"));
            assertEquals(figure(output, "mib_per_s"), figure(server.out(), "mib_per_s"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"write-bw", "read-bw"})
    void perftestsExchangeWorksBetweenOurOwnEnds(String test) {
        String command = "perf " + test + QUICK + "--perftest -q 2 -n 10 ";
        try (Run server = Run.start(command + "-p 0 -d " + ROCE)) {
            assertEquals(20, figure(Run.output(command + server.awaitAddress()), "iterations"));
            assertEquals(20, figure(server.expectSuccess(), "iterations"));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "read-bw, the other end runs read-bw, the other end runs write-bw",
        "write-bw --perftest, add --perftest, does not speak perftest"
    })
    void endsThatDisagreeBothSaySo(String client, String serverSays, String clientSays) {
        try (Run server = Run.start("perf write-bw -p 0 -d " + ROCE)) {
            assertContains(Run.error(1, "perf " + client + " " + server.awaitAddress()), clientSays);
            assertContains(server.expectError(1), serverSays);
        }
    }

    @ParameterizedTest
    @CsvSource({"write-bw, " + ROCE, "send-lat, " + ROCE, "send-bw, " + IWARP})
    void aServerEndsWhenItsClientDoes(String test, String device) {
        try (Run server = Run.start("perf " + test + " -p 0 -d " + device)) {
            try (Run client = Run.start("perf " + test + " -D 600 -d " + device + " " + server.awaitAddress())) {
                client.await(Pattern.compile("#bytes"));
            }
            assertContains(server.expectError(1), "softverbs perf: ");
        }
    }

    @Test
    void theDataCheckFindsAMissingMessageAndOneWrongByte() {
        Plan plan = new Plan(Benchmark.WRITE_BW, 300, 300, 1, 0, 1, 2, 1, 1, 0, null, 17, Plan.Notice.NONE, 0);
        try (Device device = Verbs.open("loop")) {
            Buffers buffers = new Buffers(device.allocateProtectionDomain(), plan);
            buffers.reset(300);
            byte[] message = new byte[300];
            buffers.outbox.get(0, message);
            buffers.inbox.put(0, message);
            buffers.check(300, 0, false);
            assertContains(
                    assertThrows(Failure.class, () -> buffers.check(300, 2, false))
                            .getMessage(),
                    "2 messages of 300 bytes placed only 0");
            buffers.inbox.put(299, new byte[1]);
            assertContains(
                    assertThrows(Failure.class, () -> buffers.check(300, 0, false))
                            .getMessage(),
                    "byte 299 of 300");
        }
    }
}
