package io.softverbs.examples.simulate;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.testing.Run;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The simulate command: its runs pass, reach the rare paths, and repeat. */
class SimulateTest {
    @Test
    void aFewHundredRunsPassAndReachEveryRarePath() {
        List<String> lines = Run.output("simulate --seed 1 --runs 400").lines().toList();
        assertEquals(List.of("not reached: none", "400 runs, 0 failed"), lines.subList(lines.size() - 2, lines.size()));
    }

    @Test
    void theSameSeedGivesTheSameCaptureAndAnotherSeedAnother(@TempDir Path directory) throws IOException {
        Path file = directory.resolve("run.pcap");
        Set<ByteBuffer> captures = new HashSet<>();
        Set<Boolean> iwarp = new HashSet<>();
        for (int seed = 1; seed <= 12; seed++) {
            String command = "simulate --runs 1 --seed " + seed + " --pcap " + file;
            String output = Run.output(command);
            byte[] capture = Files.readAllBytes(file);
            assertEquals(output, Run.output(command));
            assertArrayEquals(capture, Files.readAllBytes(file), command);
            assertTrue(captures.add(ByteBuffer.wrap(capture)), command);
            iwarp.add(!output.contains("IWARP=0"));
        }
        assertEquals(Set.of(true, false), iwarp);
    }

    @Test
    void aTimelineShowsOneRunAndDoesNotChangeIt(@TempDir Path directory) throws IOException {
        Path file = directory.resolve("run.html");
        for (int seed = 1; seed <= 6; seed++) {
            String command = "simulate --seed " + seed;
            assertEquals(Run.output(command + " --runs 1"), Run.output(command + " --timeline " + file));
            assertContains(Files.readString(file), "A simulation with seed " + seed, "\"kind\":\"poll\"");
        }
        assertContains(Run.error(2, "simulate --runs 2 --timeline " + file), "--runs 1");
        assertContains(Run.error(1, "simulate --timeline " + directory), "cannot be written");
    }

    @Test
    void neitherThreadsNorATraceChangeARun() {
        assertEquals(
                Run.output("simulate --seed 50 --runs 20 --threads 1"),
                Run.output("simulate --seed 50 --runs 20 --threads 3"));
        for (int seed = 1; seed <= 6; seed++) {
            String trace = Run.output("simulate --runs 1 --trace --seed " + seed);
            assertContains(trace, "the faults are", "post", "polled", "healed");
            assertTrue(trace.endsWith(Run.output("simulate --runs 1 --seed " + seed)));
        }
    }

    /** In these runs a write shares a small window with a read, behind a send queue that holds one packet. */
    @Test
    void aSenderKeepsItsTurnAtTheWindowWhileTheLinkIsFull() {
        for (int seed : List.of(27_015, 35_497)) {
            assertContains(Run.output("simulate --runs 1 --seed " + seed), "fairness_checks=1", "1 runs, 0 failed");
        }
    }

    @Test
    void wrongUseIsRefused(@TempDir Path directory) {
        assertContains(Run.error(2, "simulate --runs 0"), "--runs is 0");
        assertContains(Run.error(2, "simulate --threads 0"), "--threads is 0");
        assertContains(Run.error(2, "simulate --trace"), "--runs 1");
        assertContains(Run.error(1, "simulate --runs 1 --pcap " + directory.resolve("absent/run.pcap")), "run.pcap");
    }
}
