package io.softverbs.provider.recording;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.provider.Fault;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.io.TempDir;

/**
 * Opens pages in headless Chromium, where a function of {@code checks.js} uses each as a reader would. The browser is
 * {@code chromium} on the PATH, or what the system property {@code chromium} names. The pages stay in target/timelines.
 */
class TimelineBrowserIT {
    @TempDir
    Path directory;

    @OnEachTransport
    void showsEachRequestsWayAndOpensAtTheError(Rig rig) throws Exception {
        Pair pair = recordedPair(rig);
        Runs.eachOperation(pair);
        Runs.refusedRead(pair);
        check(pair, "ways", "ways-" + rig.kind());
    }

    @OnEachTransport(TransportKind.LOOP)
    void showsOneEndAlone(Rig rig) throws Exception {
        rig.options(options -> options.keepTimeline(Timeline.OFF)).first();
        Pair pair = Runs.named(rig.options(options -> options).pair());
        Runs.eachOperation(pair);
        check(pair, "alone", "alone");
    }

    @OnSimulation
    void showsLossAndARaceAndWorksByKeyboard(Rig rig) throws Exception {
        Pair pair = recordedPair(rig);
        End a = pair.a();
        Runs.eachOperation(pair);
        rig.simulation()
                .inject(Fault.drop(packet -> packet.kind() == WirePacket.Kind.WRITE)
                        .times(1));
        Timeline.of(a.device).mark("updating the counter");
        a.memory.putLong(0, 41);
        a.run(a.write(5, pair.b().memory, 8));
        a.post(a.read(6, pair.b().memory, 8));
        a.memory.getLong(0);
        a.sent(6);
        rig.simulation().advance(Duration.ofMillis(5));
        Runs.refusedRead(pair);
        check(pair, "keyboard", "keyboard");
    }

    @OnSimulation
    void textStaysText(Rig rig) throws Exception {
        Pair pair = recordedPair(rig);
        Runs.hostile(pair);
        check(pair, "hostile", "hostile");
    }

    @OnSimulation
    void aFullRecordingDrawsOnlyWhatIsInSight(Rig rig) throws Exception {
        Pair pair = recordedPair(rig);
        Runs.overflow(pair);
        check(pair, "full", "full");
    }

    private static Pair recordedPair(Rig rig) {
        Device first =
                rig.options(options -> options.keepTimeline(Timeline.OFF)).first();
        return Runs.named(
                rig.options(options -> options.keepTimeline(Timeline.of(first))).pair());
    }

    private void check(Pair pair, String function, String name) throws Exception {
        Path page = Path.of("target", "timelines", name + ".html");
        // This waits for the lock of the responder, whose thread may still be recording the last frame that it sent.
        pair.b().soft().warnings();
        Timeline.of(pair.a().device).write(page);
        String checks;
        try (InputStream in = getClass().getResourceAsStream("checks.js")) {
            checks = new String(in.readAllBytes(), UTF_8);
        }
        Path checked = Files.writeString(
                directory.resolve("checked.html"),
                Files.readString(page) + "<script>{" + checks + "report(" + function + ")}</script>");
        String shown = open(checked);
        Matcher verdict =
                Pattern.compile("<output>(.*)</output>", Pattern.DOTALL).matcher(shown);
        assertTrue(verdict.find(), "the checks did not run");
        assertEquals("passed", verdict.group(1));
    }

    /** Returns the document as it is once its scripts have run. */
    private String open(Path page) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                System.getProperty("chromium", "chromium"),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--window-size=1400,900",
                "--user-data-dir=" + directory.resolve("profile"),
                "--dump-dom",
                page.toUri().toString()));
        if (System.getProperty("user.name").equals("root")) {
            // Chromium refuses to start as root with its sandbox.
            command.add(1, "--no-sandbox");
        }
        Path output = directory.resolve("output");
        Path errors = directory.resolve("errors");
        Process browser = new ProcessBuilder(command)
                .redirectOutput(output.toFile())
                .redirectError(errors.toFile())
                .start();
        try {
            assertTrue(browser.waitFor(2, TimeUnit.MINUTES), "Chromium did not end");
            assertEquals(0, browser.exitValue(), Files.readString(errors));
        } finally {
            browser.destroyForcibly();
        }
        return Files.readString(output);
    }
}
