package io.softverbs.provider.sim;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.SimulatedNode;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.engine.ThreadScheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Starts the threads and executors of a simulation, and runs them to their end. */
final class ThreadRuns {
    /** Bounds the wait for a quiet network, which endless retries or a periodic task would never allow. */
    private static final int MAX_LAST_CROSSINGS = 1_000;

    private final SimulatedRunner runner;
    private final ThreadScheduler scheduler;
    private final Engine engine;
    private final Medium medium;
    private final List<SimulatedExecutor> executors = new ArrayList<>();

    ThreadRuns(SimulatedRunner runner, Medium medium) {
        this.runner = runner;
        this.medium = medium;
        scheduler = runner.scheduler();
        engine = runner.engine();
    }

    SimulatedThread spawn(String name, @Nullable SimulatedNode node, SimulatedThread.Task task) {
        Objects.requireNonNull(task, "task");
        return new SimulatedThread(runner, scheduler.spawn(name, node, false, () -> {
            task.run();
            return name;
        }));
    }

    SimulatedExecutor newExecutor(String name, @Nullable SimulatedNode node) {
        executors.removeIf(SimulatedExecutor::isTerminated);
        SimulatedExecutor executor = new SimulatedExecutor(runner, name, node);
        executors.add(executor);
        return executor;
    }

    /** The consumer gets what a handler throws on the calling thread when there is no other thread to stop. */
    void run(long limitNanos, Consumer<Throwable> failures) throws InterruptedException {
        if (scheduler.isSpawnedThread()) {
            throw Checks.invalid("a simulated thread cannot call run, which would wait for that thread; use join");
        }
        scheduler.adopt();
        long start = engine.clock();
        // A direct handler runs on any thread, and must fail the run on this one as it does on a spawned one.
        Thread caller = Thread.currentThread();
        Thread.UncaughtExceptionHandler usual = caller.getUncaughtExceptionHandler();
        caller.setUncaughtExceptionHandler((thread, thrown) -> {
            if (scheduler.hasThreads()) {
                scheduler.fail(thrown);
            } else {
                failures.accept(thrown);
            }
        });
        try {
            for (int crossings = 0; ; crossings++) {
                awaitThreads(engine.remaining(limitNanos, start));
                long traffic = Math.max(0, medium.quietAt - engine.clock());
                long left = engine.remaining(limitNanos, start);
                runner.runUntil(() -> false, Math.min(traffic, left));
                if (isDone()
                        && (medium.quietAt <= engine.clock() || traffic >= left || crossings >= MAX_LAST_CROSSINGS)) {
                    return;
                }
            }
        } catch (InterruptedException | RuntimeException | Error e) {
            scheduler.stopAll();
            throw e;
        } finally {
            caller.setUncaughtExceptionHandler(usual);
        }
    }

    private void awaitThreads(long timeoutNanos) throws InterruptedException {
        if (!runner.await(SimulatedRunner.END_OF_RUN, this::isDone, timeoutNanos)) {
            throw new VerbsException(Errno.ETIMEDOUT, "the run has reached its limit " + scheduler.describeThreads());
        }
    }

    private boolean isDone() {
        return !scheduler.hasUnfinishedThreads() && executors.stream().noneMatch(SimulatedExecutor::hasWork);
    }
}
