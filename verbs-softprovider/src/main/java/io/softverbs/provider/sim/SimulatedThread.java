package io.softverbs.provider.sim;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.ScheduledThread;
import io.softverbs.provider.engine.SimulatedRunner;
import java.time.Duration;

/** A thread that {@link Simulation#spawn(String, Task)} has started. */
public final class SimulatedThread {
    private final SimulatedRunner runner;
    private final ScheduledThread thread;

    /** What a simulated thread does. Anything that it throws fails the run. */
    @FunctionalInterface
    public interface Task {
        /** Does the work. */
        void run() throws Exception;
    }

    SimulatedThread(SimulatedRunner runner, ScheduledThread thread) {
        this.runner = runner;
        this.thread = thread;
    }

    /** Returns its name. */
    public String name() {
        return thread.name();
    }

    /** Returns whether it has yet to end. A crash of its node ends it. */
    public boolean isAlive() {
        return !thread.hasEnded();
    }

    /** Waits until it has ended. */
    public void join() throws InterruptedException {
        runner.await("the end of " + thread, thread::hasEnded, Engine.FOREVER);
    }

    /** Waits until it has ended or that much virtual time has passed, and returns whether it has ended. */
    public boolean join(Duration timeout) throws InterruptedException {
        return runner.await("the end of " + thread, thread::hasEnded, Engine.nanos(timeout));
    }

    /** Interrupts it, as {@link Thread#interrupt} does. */
    public void interrupt() {
        thread.interrupt();
    }

    @Override
    public String toString() {
        return thread.toString();
    }
}
