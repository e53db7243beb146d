package io.softverbs.examples.simulate;

import io.softverbs.examples.cli.Failure;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.sim.Simulation;
import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Runs scenarios on several threads, and reports those that fail. */
@Command(
        name = "simulate",
        description = "Run random workloads under random faults in virtual time, and check each against a model.",
        footer = {"%nExample:", "  softverbs simulate --seed 1 --runs 1000"})
public final class Simulate implements Callable<Integer> {
    private static final int MAX_REPORTED = 20;
    private static final int MAX_THREADS = 256;
    private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(30);
    private static final Duration LONGEST_RUN = Duration.ofMinutes(2);

    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Option(
            names = "--seed",
            paramLabel = "N",
            description = "The seed of the first run; each next run has the next. Default: 1.")
    long seed = 1;

    @Option(names = "--runs", paramLabel = "M", description = "How many runs. Default: 1000, or 1 with --timeline.")
    long runs = 1000;

    @Option(names = "--threads", paramLabel = "T", description = "How many runs at a time. Default: one for each core.")
    int threads = Math.min(MAX_THREADS, Runtime.getRuntime().availableProcessors());

    @Option(names = "--pcap", paramLabel = "FILE", description = "With --runs 1, capture every packet.")
    @Nullable
    Path pcap;

    @Option(names = "--timeline", paramLabel = "FILE", description = "Make one run, and write it as an HTML page.")
    @Nullable
    Path timelineFile;

    @Option(names = "--trace", description = "With --runs 1, print every fault, request, packet and completion.")
    boolean trace;

    private final AtomicLong started = new AtomicLong();
    private final AtomicLong failed = new AtomicLong();
    private volatile Timeline timeline = Timeline.OFF;

    /** Creates the command. */
    public Simulate() {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (timelineFile != null && !command.commandLine().getParseResult().hasMatchedOption("--runs")) {
            runs = 1;
        }
        Failure.requireRange("--runs", runs, 1, Integer.MAX_VALUE);
        Failure.requireRange("--threads", threads, 1, MAX_THREADS);
        if ((pcap != null || trace || timelineFile != null) && runs != 1) {
            throw Failure.usage((trace ? "--trace" : pcap != null ? "--pcap" : "--timeline")
                    + " shows one run, so it needs --runs 1");
        }
        // The devices warn of the faults that the runs cause on purpose.
        System.setProperty("org.slf4j.simpleLogger.log.io.softverbs", "error");
        Coverage coverage;
        try (OutputStream capture =
                pcap == null ? null : new BufferedOutputStream(new FileOutputStream(pcap.toFile()))) {
            coverage = runAll(capture);
        }
        if (timelineFile != null) {
            timeline.write(timelineFile);
        }
        PrintWriter out = command.commandLine().getOut();
        coverage.print(out);
        out.println(runs + " runs, " + failed + " failed");
        return failed.get() == 0 ? 0 : 1;
    }

    private Coverage runAll(@Nullable OutputStream capture) throws InterruptedException {
        List<Worker> workers = Stream.generate(() -> new Worker(capture))
                .limit(Math.min(threads, runs))
                .toList();
        workers.forEach(worker -> worker.thread.start());
        Coverage total = new Coverage();
        try {
            for (Worker worker : workers) {
                while (worker.thread.isAlive()) {
                    worker.thread.join(PROGRESS_INTERVAL.toMillis());
                    if (worker.thread.isAlive()) {
                        workers.forEach(Worker::requireProgress);
                        command.commandLine()
                                .getErr()
                                .println("at run " + Math.min(runs, started.get()) + " of " + runs);
                    }
                }
                total.addAll(worker.coverage);
            }
        } finally {
            started.set(runs);
        }
        return total;
    }

    private final class Worker implements Runnable {
        final Thread thread = new Thread(this, "simulate");
        final Coverage coverage = new Coverage();

        private final @Nullable OutputStream capture;
        private final List<GuardedMemory> arenas =
                Stream.generate(GuardedMemory::new).limit(Scenario.MAX_NODES).toList();
        private volatile long current;
        private volatile long since = System.nanoTime();

        Worker(@Nullable OutputStream capture) {
            this.capture = capture;
            thread.setDaemon(true);
        }

        @Override
        public void run() {
            for (long index = started.getAndIncrement(); index < runs; index = started.getAndIncrement()) {
                since = System.nanoTime();
                current = seed + index;
                try (Simulation simulation = new Simulation(current)) {
                    runOn(simulation);
                } catch (RuntimeException | Error e) {
                    if (failed.incrementAndGet() <= MAX_REPORTED) {
                        report(
                                e instanceof Violation
                                        ? String.valueOf(e.getMessage())
                                        : e + " in "
                                                + Arrays.stream(e.getStackTrace())
                                                        .limit(4)
                                                        .toList());
                    }
                }
            }
        }

        private void runOn(Simulation simulation) {
            if (timelineFile != null) {
                timeline = simulation.recordTimeline();
            }
            RunContext context = new RunContext(
                    simulation, coverage, trace ? command.commandLine().getOut()::println : null);
            if (capture != null) {
                simulation.capture(capture);
            }
            if (trace) {
                simulation.onPacket(packet -> context.note("  ", packet));
            }
            simulation.varyLinks();
            if (context.chance(2)) {
                new FairnessScenario(context).run();
            } else {
                new Scenario(context, arenas).run();
            }
        }

        private void report(String problem) {
            timeline.markFailure(problem);
            command.commandLine()
                    .getOut()
                    .println("seed " + current + " failed: " + problem + "\n  to see it: softverbs simulate --seed "
                            + current + " --runs 1 --trace --timeline run.html");
        }

        /** A device that spins at one instant of virtual time never returns, so only the real clock can tell. */
        void requireProgress() {
            if (thread.isAlive() && System.nanoTime() - since > LONGEST_RUN.toNanos()) {
                throw new Failure(
                        "the run with seed " + current + " has not ended in " + LONGEST_RUN.toSeconds() + " s");
            }
        }
    }
}
