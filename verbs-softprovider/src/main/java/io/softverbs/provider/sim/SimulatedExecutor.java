package io.softverbs.provider.sim;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.ScheduledThread;
import io.softverbs.provider.engine.SimulatedNode;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.engine.Step;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Runs tasks on one simulated thread, by their virtual due times and then in the order in which they came. */
final class SimulatedExecutor implements ScheduledExecutorService {
    private final SimulatedRunner runner;
    private final Engine engine;
    private final Queue<SimulatedFuture<?>> tasks = new PriorityBlockingQueue<>();
    private final ScheduledThread thread;
    private long submissions;
    private boolean runsSingleTask;
    private boolean shutDown;

    SimulatedExecutor(SimulatedRunner runner, String name, @Nullable SimulatedNode node) {
        this.runner = runner;
        engine = runner.engine();
        thread = runner.scheduler().spawn(name, node, true, Executors.callable(this::serve));
    }

    private void serve() {
        try {
            while (!shutDown || !tasks.isEmpty()) {
                SimulatedFuture<?> next = tasks.peek();
                if (next == null || next.dueNanos > engine.clock()) {
                    awaitChange(next);
                } else {
                    tasks.remove(next);
                    run(next);
                }
            }
        } finally {
            List.copyOf(tasks).forEach(task -> task.cancel(false));
        }
    }

    @SuppressWarnings("ReferenceEquality") // tasks have identity
    private void awaitChange(@Nullable SimulatedFuture<?> next) {
        try {
            runner.await(
                    "a task",
                    () -> tasks.peek() != next || (shutDown && next == null),
                    next == null ? Engine.FOREVER : next.dueNanos - engine.clock());
        } catch (InterruptedException e) {
            // It was meant for a task that has ended since.
        }
    }

    private void run(SimulatedFuture<?> task) {
        runsSingleTask = task.periodNanos == 0;
        task.run();
        // Before the flag is cleared, since a step throws if the thread has been stopped.
        runner.scheduler().step(Step.WAKE, null);
        Thread.interrupted();
        runsSingleTask = false;
    }

    /** Returns whether a task that does not repeat is running or yet to come. */
    boolean hasWork() {
        return !thread.hasEnded() && (runsSingleTask || tasks.stream().anyMatch(task -> task.periodNanos == 0));
    }

    private <V extends @Nullable Object> SimulatedFuture<V> add(Callable<V> task, long delayNanos, long periodNanos) {
        SimulatedFuture<V> future = new SimulatedFuture<>(this, runner, task);
        future.periodNanos = periodNanos;
        runner.scheduler().step(Step.VERB, null);
        if (isShutdown()) {
            throw new RejectedExecutionException(this + " has been shut down, or its node has crashed");
        }
        repeat(future, engine.clock() + delayNanos);
        return future;
    }

    void repeat(SimulatedFuture<?> task, long dueNanos) {
        if (shutDown) {
            task.cancel(false);
            return;
        }
        task.dueNanos = dueNanos;
        task.ordinal = submissions++;
        tasks.add(task);
    }

    void forget(SimulatedFuture<?> task) {
        tasks.remove(task);
    }

    /** A task that has no future to hold its exception fails the run with it. */
    @Override
    public void execute(Runnable task) {
        Objects.requireNonNull(task);
        Runnable reporting = () -> {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                runner.scheduler().fail(e);
            }
        };
        Objects.requireNonNull(submit(reporting));
    }

    @Override
    public Future<?> submit(Runnable task) {
        return schedule(task, 0, NANOSECONDS);
    }

    @Override
    public <T> Future<T> submit(Runnable task, T result) {
        return submit(Executors.callable(task, result));
    }

    @Override
    public <T> Future<T> submit(Callable<T> task) {
        return add(task, 0, 0);
    }

    @Override
    public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
        return schedule(Executors.callable(task), delay, unit);
    }

    @Override
    public <V> ScheduledFuture<V> schedule(Callable<V> task, long delay, TimeUnit unit) {
        return add(task, Engine.nanos(delay, unit), 0);
    }

    @Override
    public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, long delay, long period, TimeUnit unit) {
        SimulatedFuture<?> future = addPeriodic(task, delay, period, unit);
        future.fixedRate = true;
        return future;
    }

    @Override
    public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, long delay, long period, TimeUnit unit) {
        return addPeriodic(task, delay, period, unit);
    }

    private SimulatedFuture<?> addPeriodic(Runnable task, long delay, long period, TimeUnit unit) {
        if (period <= 0) {
            throw new IllegalArgumentException("the period is " + period + "; it must be at least 1");
        }
        return add(Executors.callable(task), Engine.nanos(delay, unit), Engine.nanos(period, unit));
    }

    @Override
    public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> all) throws InterruptedException {
        return invokeAll(all, Long.MAX_VALUE, NANOSECONDS);
    }

    @Override
    public <T> List<Future<T>> invokeAll(Collection<? extends Callable<T>> all, long timeout, TimeUnit unit)
            throws InterruptedException {
        long start = engine.clock();
        List<SimulatedFuture<T>> futures = new ArrayList<>();
        try {
            all.forEach(task -> futures.add(add(task, 0, 0)));
            for (SimulatedFuture<T> future : futures) {
                future.awaitDone(remaining(timeout, unit, start));
            }
        } finally {
            futures.forEach(future -> future.cancel(true));
        }
        return new ArrayList<>(futures);
    }

    @Override
    public <T> T invokeAny(Collection<? extends Callable<T>> all) throws InterruptedException, ExecutionException {
        try {
            return invokeAny(all, Long.MAX_VALUE, NANOSECONDS);
        } catch (TimeoutException e) {
            throw new IllegalStateException("a wait with no timeout timed out", e);
        }
    }

    /** With one thread, the first task to succeed is the first of the collection that does. */
    @Override
    public <T> T invokeAny(Collection<? extends Callable<T>> all, long timeout, TimeUnit unit)
            throws InterruptedException, ExecutionException, TimeoutException {
        long start = engine.clock();
        ExecutionException failure = null;
        for (Callable<T> task : all) {
            SimulatedFuture<T> future = add(task, 0, 0);
            try {
                if (!future.awaitDone(remaining(timeout, unit, start))) {
                    throw new TimeoutException();
                }
                return future.get();
            } catch (ExecutionException e) {
                failure = e;
            } catch (CancellationException e) {
                failure = new ExecutionException(e);
            } finally {
                future.cancel(true);
            }
        }
        if (failure == null) {
            throw new IllegalArgumentException("there is no task to invoke");
        }
        throw failure;
    }

    private long remaining(long timeout, TimeUnit unit, long start) {
        return timeout == Long.MAX_VALUE ? Engine.FOREVER : engine.remaining(Engine.nanos(timeout, unit), start);
    }

    @Override
    public void shutdown() {
        shutDown = true;
        List.copyOf(tasks).stream().filter(task -> task.periodNanos != 0).forEach(task -> task.cancel(false));
    }

    @Override
    public List<Runnable> shutdownNow() {
        shutDown = true;
        List<Runnable> waiting = new ArrayList<>();
        while (!tasks.isEmpty()) {
            waiting.add(tasks.remove());
        }
        thread.interrupt();
        return waiting;
    }

    @Override
    public boolean isShutdown() {
        return shutDown || thread.hasEnded();
    }

    @Override
    public boolean isTerminated() {
        return thread.hasEnded();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return runner.await("the end of " + this, thread::hasEnded, Engine.nanos(timeout, unit));
    }

    @Override
    public String toString() {
        return "the executor \"" + thread.name() + "\"";
    }
}
