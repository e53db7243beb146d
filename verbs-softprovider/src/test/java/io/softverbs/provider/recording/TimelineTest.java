package io.softverbs.provider.recording;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.sim.Simulation;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a timeline's file holds. {@link TimelineBrowserIT} tests what the page makes of it. */
class TimelineTest {
    @TempDir
    Path directory;

    private Path file() {
        return directory.resolve("new/run.html");
    }

    /** Returns the events that have all these pieces of JSON. */
    private List<String> events(String... pieces) throws IOException {
        return Files.readAllLines(file()).stream()
                .filter(line ->
                        line.startsWith("{\"time\":") && Stream.of(pieces).allMatch(line::contains))
                .toList();
    }

    private static String kind(String kind) {
        return "\"kind\":\"" + kind + "\"";
    }

    @OnEachTransport
    void devicesThatNameOneFileShareItsPage(Rig rig) throws IOException {
        Pair pair = Runs.named(rig.options(options -> options.timeline(file())).pair());
        Runs.eachOperation(pair);
        Runs.refusedRead(pair);
        assertFalse(Files.exists(file()));
        pair.a().device.close();
        assertEquals(1, events(kind("close")).size());
        pair.b().device.close();

        assertEquals(2, events(kind("close")).size());
        assertEquals(
                1,
                events(kind("post"), "\"device\":0", "FETCH", "swap or add 5").size());
        assertEquals(3, events(kind("fetch"), "\"length\":12").size());
        assertEquals(
                1,
                events(kind("finish"), "\"device\":1", "WQE counter", "bytes 12")
                        .size());
        assertEquals(1, events(kind("poll"), "REM_ACCESS_ERR").size());
        assertEquals(
                1,
                events(kind("dma"), "\"device\":1", "\"offset\":1024", "68656c6c6f")
                        .size());
        assertEquals(
                1, events(kind("mark"), "\"device\":0", "storing the greeting").size());
        assertEquals(1, events(kind("arrive"), "\"type\":\"NAK\"").size());
        assertTrue(Files.readString(file()).contains("Runs.eachOperation(Runs.java:"));
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.IWARP})
    void aDeviceThatRecordsAloneHasItsOwnHalf(Rig rig) throws IOException {
        rig.options(options -> options.timeline(file())).first();
        Pair pair = rig.options(options -> options).pair();
        Runs.eachOperation(pair);
        pair.a().device.close();
        assertSame(Timeline.OFF, Timeline.of(pair.b().device));
        assertEquals(List.of(), events("\"device\":1"));
        assertEquals(1, events(kind("arrive"), "READ_RESPONSE", "68656c6c6f").size());
    }

    @OnSimulation
    void textCannotLeaveTheData(Rig rig) throws IOException {
        Timeline timeline = rig.simulation().recordTimeline();
        Runs.hostile(rig.pair());
        timeline.write(file());
        String page = Files.readString(file());
        assertEquals(3, page.split("</script", -1).length);
        assertFalse(page.contains("<img") || page.contains("<!--") || page.contains("\u2028"));
        assertEquals(1, events(kind("mark"), "/*DATA*/ /*SCRIPT*/ $1 \\u00e9").size());
        assertEquals(1, events(kind("mark"), "and 992000 more characters").size());
    }

    @Test
    void theNewestEventsAreKept() throws IOException {
        try (Simulation simulation = new Simulation(1)) {
            Timeline timeline = simulation.recordTimeline();
            for (int i = 0; i < 100_007; i++) {
                timeline.markFailure("number " + i + ".");
            }
            timeline.write(file());
        }
        List<String> events = events();
        assertEquals(100_000, events.size());
        assertTrue(events.get(0).contains("number 7."));
        assertTrue(Files.readString(file()).contains("\"dropped\":7,"));
    }

    @OnSimulation
    void aLoopThatReadsTheSameBytesIsOneEvent(Rig rig) throws IOException {
        Timeline timeline = rig.simulation().recordTimeline();
        Pair pair = rig.pair();
        for (int i = 0; i < 100; i++) {
            pair.b().memory.getLong(0);
        }
        pair.a().memory.putLong(0, 0x0101010101010101L);
        pair.a().run(pair.a().write(1, pair.b().memory, 8));
        pair.b().memory.getLong(0);
        timeline.write(file());
        assertEquals(2, events(kind("read")).size());
        assertEquals(1, events(kind("read"), "\"repeats\":99").size());
        assertEquals(1, events(kind("read"), "0101010101010101").size());
    }

    @Test
    void recordingDoesNotChangeASimulation() throws Exception {
        for (long seed = 1; seed <= 5; seed++) {
            assertArrayEquals(captureOfLossyRun(seed, false), captureOfLossyRun(seed, true));
        }
        assertFalse(events(kind("send"), "DROPPED").isEmpty());
        assertEquals(
                1, events(kind("fault"), "the probability of loss is now 0.2").size());
        assertEquals(1, events(kind("thread"), "worker", "ends").size());
    }

    private byte[] captureOfLossyRun(long seed, boolean records) throws Exception {
        ByteArrayOutputStream capture = new ByteArrayOutputStream();
        try (Rig rig = new Rig(TransportKind.SIMULATED, seed)) {
            Simulation simulation = rig.simulation();
            Timeline timeline = records ? simulation.recordTimeline() : Timeline.OFF;
            simulation.capture(capture);
            Pair pair = rig.pair();
            simulation.loss(0.2).reordering(0.2);
            simulation.spawn("worker", () -> {
                for (int i = 0; i < 10; i++) {
                    pair.a().run(pair.a().write(i, pair.b().memory, 5000));
                }
            });
            simulation.run(Duration.ofMinutes(1));
            if (records) {
                timeline.write(file());
            }
        }
        return capture.toByteArray();
    }

    @Test
    void aFileThatCannotBeWrittenIsRefusedAtOnce() throws IOException {
        Path plain = Files.createFile(directory.resolve("plain"));
        for (Path bad : List.of(directory, plain.resolve("run.html"))) {
            VerbsException refusal = assertThrows(VerbsException.class, () -> Verbs.open("loop?timeline=" + bad));
            assertEquals(Errno.EIO, refusal.errno());
            assertTrue(refusal.explanation().matches("the timeline .* is (not )?a directory"), refusal::explanation);
        }
    }

    @Test
    void whatDoesNotRecordTakesMarksAndHasNoPage() {
        try (Simulation simulation = new Simulation(1)) {
            Device device = simulation.open("roce");
            Timeline.of(device).mark("ignored");
            assertFalse(simulation.timeline().isRecording());
            assertEquals(
                    Errno.EINVAL,
                    assertThrows(VerbsException.class, () -> Timeline.of(device).write(file()))
                            .errno());
            assertEquals(
                    Errno.EINVAL,
                    assertThrows(VerbsException.class, simulation::recordTimeline)
                            .errno());
        }
    }
}
