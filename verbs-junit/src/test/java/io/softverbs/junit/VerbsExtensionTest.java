package io.softverbs.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

class VerbsExtensionTest {
    private static List<String> passing(String subject, Map<String, String> configuration) {
        Outcome outcome = Outcome.of(Subjects.class, subject, configuration);
        assertEquals(List.of(), outcome.failures());
        return outcome.passed();
    }

    private static List<Throwable> failing(String subject, int runs, String... phrases) {
        List<Throwable> failures = Outcome.of(Subjects.class, subject).failures();
        assertEquals(runs, failures.size());
        for (Throwable failure : failures) {
            StringWriter trace = new StringWriter();
            failure.printStackTrace(new PrintWriter(trace));
            for (String phrase : phrases) {
                assertTrue(trace.toString().contains(phrase), () -> "no '" + phrase + "' in " + trace);
            }
        }
        return failures;
    }

    @Test
    void runsOnEachTransportAndClosesTheDevices() {
        assertEquals(
                List.of("LOOP", "ROCE", "IWARP", "SIMULATED_ROCE", "SIMULATED_IWARP"),
                passing("takesDevices", Map.of()));
        assertEquals(10, Subjects.DEVICES.size());
        for (Device device : Subjects.DEVICES) {
            assertEquals(
                    Errno.ENOENT,
                    assertThrows(VerbsException.class, device::queryPort).errno());
        }
    }

    @Test
    void aFailureShowsStatesRequestsCountersPacketsAndTheSeed() {
        failing(
                "waitsInVain",
                1,
                "no completion reached CQ",
                "in RTS",
                "id 77",
                "ack_timeouts=1",
                "0 bytes, DROPPED",
                "seed 1");
    }

    @Test
    void aFailureLeavesOutIdleQueuesAndNamesItsTimeline() throws IOException {
        Set<Path> files = new HashSet<>();
        for (Throwable failure : failing("failsAmongIdleQueues", 5, "\"waiter\" in RTS", "idle queues: 3")) {
            String state = failure.getSuppressed()[0].getMessage();
            assertFalse(state.contains("bystander"), state);
            Path file = Path.of(state.substring(state.indexOf("timeline: ") + "timeline: ".length())
                    .strip());
            assertTrue(files.add(file) && file.startsWith(Path.of("target").toAbsolutePath()), file::toString);
            String page = Files.readString(file);
            assertTrue(page.contains("\"kind\":\"failure\"") && page.contains("no completion reached CQ"));
            assertTrue(page.contains("\"device\":7,"), "all eight devices share the page");
            Files.delete(file);
        }
    }

    @Test
    void soDoesATimeoutOfJunit() {
        for (Throwable failure : failing("hangs", 2, "in RTS", "id 77", "packets_sent=", "last packets", "seed 1")) {
            assertInstanceOf(TimeoutException.class, failure);
        }
    }

    @Test
    void aWrongCompletionIsShownWithItsExplanation() {
        failing("expectsTheWrongOutcome", 1, "to complete with SUCCESS", "REM_ACCESS_ERR", "belongs to no region");
        failing("expectsSilence", 1, "expected no completion");
    }

    @Test
    void onlyTheTestsOwnOpenObjectsAreLeaks() {
        for (Throwable failure : failing("leaks", 5, "the test left open", "region of 123 bytes")) {
            assertEquals(2, failure.getMessage().lines().count(), failure::getMessage);
        }
    }

    @Test
    void theObjectsOfTheConnectionManagerAreLeaksAndShowInAFailure() {
        for (Throwable failure : failing("leaksAListener", 5, "left open", "event channel", "that is listening")) {
            assertEquals(3, failure.getMessage().lines().count(), failure::getMessage);
        }
        failing("failsWhileConnected", 1, "that is connected");
    }

    @Test
    void aTestCanTurnTheCheckerOffOrTakeItsReports() {
        assertEquals(List.of("LOOP"), passing("misbehavesUnchecked", Map.of()));
        assertEquals(List.of("LOOP"), passing("takesItsReport", Map.of()));
    }

    @Test
    void seedsRepeatATestAndOneCanBeChosen() {
        assertEquals(3, passing("repeats", Map.of()).size());
        assertEquals(List.of("SIMULATED_IWARP, seed 99"), passing("repeats", Map.of("softverbs.seed", "99")));
        Outcome bad = Outcome.of(Subjects.class, "repeats", Map.of("softverbs.seed", "x"));
        assertTrue(bad.failures().get(0).getMessage().contains("whole number"));
    }

    @Test
    void aChosenDeviceReplacesTheTransportsAndSkipsTheTestsOfOthers() {
        for (String spec : List.of("loop?profile=rxe", "iwarp:127.0.0.1", "roce:127.0.0.1:0")) {
            Subjects.DEVICES.clear();
            assertEquals(List.of(spec), passing("takesDevices", Map.of("softverbs.test.device", " " + spec)));
            assertTrue(Subjects.DEVICES.iterator().next().name().startsWith(spec.substring(0, 4)));
            assertEquals(
                    spec.startsWith("loop"), Subjects.DEVICES.iterator().next().limit(Limit.MAX_CQE) == 32767);
            assertEquals(List.of(), passing("repeats", Map.of("softverbs.test.device", spec)));
        }
        Subjects.DEVICES.clear();
        Outcome bad = Outcome.of(Subjects.class, "takesDevices", Map.of("softverbs.test.device", "nothing"));
        assertTrue(bad.failures().get(0).getMessage().contains("softverbs.test.device is 'nothing'"));
    }

    @Test
    void aSimulationOnARealTransportSaysWhatToDo() {
        failing("wantsASimulation", 1, "SIMULATED_ROCE");
    }

    @Test
    void testsRunInParallel() {
        String prefix = "junit.jupiter.execution.parallel.";
        Map<String, String> parallel = Map.of(
                prefix + "enabled", "true",
                prefix + "mode.default", "concurrent",
                prefix + "config.strategy", "fixed",
                prefix + "config.fixed.parallelism", "12");
        assertEquals(10, passing("meetsTheOthers", parallel).size());
    }

    @Test
    void aNestedClassIsNamedAsSurefireKnowsIt() {
        assertEquals(
                "[SIMULATED_ROCE, repeat with -Dsoftverbs.seed=1 -Dtest='Subjects$Inner#fails'] planted",
                Outcome.of(Subjects.Inner.class, "fails").failures().get(0).getMessage());
    }
}
