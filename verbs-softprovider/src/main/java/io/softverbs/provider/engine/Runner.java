package io.softverbs.provider.engine;

import java.util.function.BooleanSupplier;

/**
 * Decides which thread runs an engine's duty cycle, and what that thread does when there is no work. Methods with no
 * comment carry out those of {@link Engine} that have their name.
 */
public abstract sealed class Runner permits ThreadedRunner, SimulatedRunner {

    final Engine engine;

    Runner(IoDriver io) {
        engine = new Engine(this, io);
    }

    public final Engine engine() {
        return engine;
    }

    abstract long now();

    abstract long clock();

    abstract long epochMicros();

    /** Runs the tasks that a control verb scheduled, and releases the lock. */
    abstract void finishVerb();

    abstract void submit(Task task);

    abstract void signal(Task task);

    abstract void progress();

    abstract void progressAndRest();

    abstract boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos) throws InterruptedException;

    /** Has {@link Engine#onPoll} called when the application next polls or waits. */
    abstract void expectPoll();
}
