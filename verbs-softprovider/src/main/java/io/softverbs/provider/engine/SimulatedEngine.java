package io.softverbs.provider.engine;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.util.function.BooleanSupplier;

/** An engine with a virtual clock and no thread. Time passes only when a caller polls in vain, waits or asks it to. */
public final class SimulatedEngine extends Engine {
    private static final long FIRST_IDLE_STEP_NANOS = 1_000;
    private static final long LONGEST_IDLE_STEP_NANOS = 10_000_000;

    private long now;
    private long idleStep = FIRST_IDLE_STEP_NANOS;

    @Override
    public long now() {
        return now;
    }

    @Override
    public boolean hasSockets() {
        return false;
    }

    @Override
    public void lock() {
        lock.lock();
    }

    @Override
    public void unlock() {
        try {
            if (lock.getHoldCount() == 1) {
                admit();
                runTasks();
            }
        } finally {
            lock.unlock();
            runCallBacks();
        }
    }

    @Override
    public void submit(Task task) {
        lock();
        schedule(task);
        unlock();
    }

    /** Runs a cycle, or lets time pass in growing steps, so that a loop that only polls still reaches its timeouts. */
    @Override
    public void progress() {
        lock.lock();
        try {
            if (lock.getHoldCount() > 1) {
                return;
            }
            if (cycle()) {
                idleStep = FIRST_IDLE_STEP_NANOS;
            } else {
                now = Math.min(now + idleStep, timers.nextDeadline());
                idleStep = Math.min(2 * idleStep, LONGEST_IDLE_STEP_NANOS);
            }
        } finally {
            lock.unlock();
            runCallBacks();
        }
    }

    @Override
    public boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        // Endless retries never let the simulation rest, so an interrupt must end the wait as well.
        Thread waiter = Thread.currentThread();
        boolean happened = runUntil(() -> ready.getAsBoolean() || waiter.isInterrupted(), timeoutNanos);
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (!happened && timeoutNanos == FOREVER) {
            throw new VerbsException(
                    Errno.EDEADLK, "this wait would never end: nothing more is due to happen in the simulation");
        }
        return happened;
    }

    /**
     * Runs until the condition holds or that much virtual time has passed, and returns whether it holds. With
     * {@link #FOREVER} it stops when nothing more is due. Any thread may call it.
     */
    public boolean runUntil(BooleanSupplier condition, long timeoutNanos) {
        lock.lock();
        try {
            long end = timeoutNanos == FOREVER ? Timer.NEVER : now + timeoutNanos;
            while (!condition.getAsBoolean()) {
                if (cycle()) {
                    lock.unlock();
                    try {
                        runCallBacks();
                    } finally {
                        lock.lock();
                    }
                    continue;
                }
                long next = Math.min(end, timers.nextDeadline());
                if (next == Timer.NEVER || now >= end) {
                    return false;
                }
                now = next;
            }
            return true;
        } finally {
            lock.unlock();
            runCallBacks();
        }
    }

    private boolean cycle() {
        notePoll();
        admit();
        return runTasks() + timers.fire(now, TIMERS_PER_CYCLE) > 0;
    }
}
