package io.softverbs.provider.engine;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.util.function.BooleanSupplier;

/**
 * Runs all the devices of a simulation, on a virtual clock and with no thread. Time passes only when a caller polls in
 * vain, waits or asks it to. What a cycle throws goes to that caller.
 */
public final class SimulatedRunner extends Runner {

    private static final long FIRST_IDLE_STEP_NANOS = 1_000;
    private static final long LONGEST_IDLE_STEP_NANOS = 10_000_000;

    private long now;
    private long idleStep = FIRST_IDLE_STEP_NANOS;
    private boolean expectsPoll;

    public SimulatedRunner() {
        super(new NoLinks());
    }

    @Override
    long now() {
        return now;
    }

    @Override
    long epochMicros() {
        return 0;
    }

    @Override
    void finishVerb() {
        try {
            engine.cycle.transmit();
        } finally {
            engine.release();
        }
    }

    @Override
    void submit(Task task) {
        engine.lock();
        engine.schedule(task);
        engine.unlock();
    }

    @Override
    void signal(Task task) {
        engine.cycle.signal(task);
    }

    @Override
    void expectPoll() {
        expectsPoll = true;
    }

    /** Runs a cycle, or lets time pass in growing steps, so that a loop that only polls still reaches its timeouts. */
    @Override
    void progress() {
        engine.lock();
        try {
            if (engine.lock.isNested()) {
                return;
            }
            if (runCycle()) {
                idleStep = FIRST_IDLE_STEP_NANOS;
            } else {
                now = Math.min(now + idleStep, engine.cycle.timers.nextDeadline());
                idleStep = Math.min(2 * idleStep, LONGEST_IDLE_STEP_NANOS);
            }
        } finally {
            engine.release();
        }
    }

    /** Lets no time pass, since the application is about to wait. */
    @Override
    void progressAndRest() {
        engine.lock();
        engine.unlock();
    }

    @Override
    boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        // Endless retries never let the simulation rest, so an interrupt must end the wait as well.
        Thread waiter = Thread.currentThread();
        boolean happened = runUntil(() -> ready.getAsBoolean() || waiter.isInterrupted(), timeoutNanos);
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (!happened && timeoutNanos == Engine.FOREVER) {
            throw new VerbsException(
                    Errno.EDEADLK, "this wait would never end: nothing more is due to happen in the simulation");
        }
        return happened;
    }

    /**
     * Runs until the condition holds or that much virtual time has passed, and returns whether it holds. With
     * {@link Engine#FOREVER} it stops when nothing more is due. Any thread may call it.
     */
    public boolean runUntil(BooleanSupplier condition, long timeoutNanos) {
        long end = timeoutNanos == Engine.FOREVER ? Timer.NEVER : now + timeoutNanos;
        while (true) {
            CallBacks.runBeforeWaiting();
            engine.lock();
            try {
                if (condition.getAsBoolean()) {
                    return true;
                }
                if (!runCycle()) {
                    long next = Math.min(end, engine.cycle.timers.nextDeadline());
                    if (next == Timer.NEVER || now >= end) {
                        return false;
                    }
                    now = next;
                }
            } finally {
                engine.release();
            }
        }
    }

    private boolean runCycle() {
        if (expectsPoll) {
            expectsPoll = false;
            engine.onPoll();
        }
        return engine.cycle.transmit() + engine.cycle.fireTimers(now) > 0;
    }

    /** A simulated packet arrives when its timer fires, so there is nothing to poll. */
    private static final class NoLinks implements IoDriver {

        @Override
        public int poll() {
            return 0;
        }

        @Override
        public void flush() {}

        @Override
        public boolean hasInput() {
            return false;
        }
    }
}
