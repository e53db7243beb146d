package io.softverbs.examples.adapter;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.testing.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The conformance suite, and a team's own tests, on Linux's adapters through libibverbs. */
@Timeout(value = 15, unit = TimeUnit.MINUTES)
@EnabledForJreRange(minVersion = 22)
class AdapterSuiteLinuxIT {
    private static final int LEAST_IDS_ON_RXE = 150;
    private static final int LINES_SHOWN = 15;

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void onlyTheListedTestsDifferAndTheCountsAreThoseOfTheDocs(String stack) throws IOException {
        GuestJvm guest = GuestJvm.on(stack);
        try (Run suite = guest.java("io.softverbs.provider.conformance.AdapterSuite", guest.spec())) {
            Path record = Path.of("target", "suite-on-" + stack + ".txt");
            try {
                int status = suite.status(GuestJvm.PATIENCE);
                assertEquals(0, status, () -> "the end of " + record + ":\n" + lastLines(suite.out()));
            } finally {
                Files.writeString(record, suite.out());
            }
            Matcher counts = suite.await(Pattern.compile("\\| " + stack + " \\| (\\d+) \\|"));
            assertContains(Files.readString(Path.of("../docs/conformance.md")), counts.group());
            assertTrue(stack.equals("siw") || Integer.parseInt(counts.group(1)) >= LEAST_IDS_ON_RXE, counts.group());
        }
    }

    /** The faults come last, and would be lost in a message that held the line of every test. */
    private static String lastLines(String output) {
        List<String> lines =
                output.lines().filter(line -> !line.startsWith("ids ")).toList();
        return String.join("\n", lines.subList(Math.max(0, lines.size() - LINES_SHOWN), lines.size()));
    }

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void aVerbsTestRunsOnTheChosenAdapter(String stack) {
        GuestJvm guest = GuestJvm.on(stack);
        try (Run run = guest.java(ChosenDeviceRun.class.getName(), guest.spec())) {
            assertContains(
                    run.expectSuccess(),
                    "1 passed, 1 failed, 1 aborted, 2 skipped",
                    "but was: <" + guest.spec() + ">",
                    "on " + guest.spec() + " with seed 1");
        }
    }
}
