package io.softverbs.provider.handlers;

import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/** An executor whose tasks run on the test's thread when the test says, so that it can see what is queued. */
final class ManualLoop implements Executor {
    /** What reached the thread's handler of uncaught exceptions while a task ran. */
    final List<Throwable> uncaught = new CopyOnWriteArrayList<>();

    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    boolean isIdle() {
        return tasks.isEmpty();
    }

    /** Runs the oldest task, and returns whether there was one. */
    boolean runOne() {
        Runnable task = tasks.poll();
        if (task == null) {
            return false;
        }
        Thread thread = Thread.currentThread();
        Thread.UncaughtExceptionHandler before = thread.getUncaughtExceptionHandler();
        thread.setUncaughtExceptionHandler((same, thrown) -> uncaught.add(thrown));
        try {
            task.run();
        } finally {
            thread.setUncaughtExceptionHandler(before);
        }
        return true;
    }

    void runAll() {
        boolean ran;
        do {
            ran = runOne();
        } while (ran);
    }

    void runUntil(Rig rig, String what, BooleanSupplier condition) {
        rig.await(what, () -> {
            runAll();
            return condition.getAsBoolean();
        });
    }
}
