package io.softverbs.provider.sim;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.SimulatedRunner;
import java.util.concurrent.Callable;
import java.util.concurrent.Delayed;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A task of a {@link SimulatedExecutor}. Its {@code get} waits in virtual time. */
final class SimulatedFuture<V extends @Nullable Object> extends FutureTask<V> implements ScheduledFuture<V> {
    /** The time between runs, or 0 if it runs once. */
    long periodNanos;

    /** Whether the period counts from the start of a run, and not from its end. */
    boolean fixedRate;

    long dueNanos;

    /** Orders the tasks that are due at one time. */
    long ordinal;

    private final SimulatedExecutor executor;
    private final SimulatedRunner runner;

    SimulatedFuture(SimulatedExecutor executor, SimulatedRunner runner, Callable<V> task) {
        super(task);
        this.executor = executor;
        this.runner = runner;
    }

    @Override
    public void run() {
        if (periodNanos == 0) {
            super.run();
        } else if (runAndReset()) {
            executor.repeat(this, (fixedRate ? dueNanos : runner.engine().clock()) + periodNanos);
        }
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
        executor.forget(this);
        return super.cancel(mayInterrupt);
    }

    @Override
    public V get() throws InterruptedException, ExecutionException {
        awaitDone(Engine.FOREVER);
        return super.get();
    }

    @Override
    public V get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        if (!awaitDone(Engine.nanos(timeout, unit))) {
            throw new TimeoutException();
        }
        return super.get();
    }

    boolean awaitDone(long timeoutNanos) throws InterruptedException {
        return isDone() || runner.await("a task of " + executor, this::isDone, timeoutNanos);
    }

    @Override
    public long getDelay(TimeUnit unit) {
        return unit.convert(dueNanos - runner.engine().clock(), TimeUnit.NANOSECONDS);
    }

    @Override
    public int compareTo(Delayed other) {
        int byTime = Long.compare(getDelay(TimeUnit.NANOSECONDS), other.getDelay(TimeUnit.NANOSECONDS));
        return byTime == 0 && other instanceof SimulatedFuture<?> task ? Long.compare(ordinal, task.ordinal) : byTime;
    }
}
