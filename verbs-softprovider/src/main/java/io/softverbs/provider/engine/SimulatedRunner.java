package io.softverbs.provider.engine;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.util.function.BooleanSupplier;

/**
 * Runs all the devices of a simulation, on a virtual clock and with no thread of its own. Time passes only when a caller
 * polls in vain, waits or asks it to. What a cycle throws goes to that caller. While there are spawned threads, the
 * {@link ThreadScheduler} does the waiting.
 */
public final class SimulatedRunner extends Runner {

    /** What the main thread waits for while it only runs the others, which a report leaves out. */
    public static final String END_OF_RUN = "the end of the run";

    // A program with one thread has no other's timeouts to skip, and reaches its own sooner with long steps.
    private static final long USUAL_POLL_LIMIT_NANOS = 10_000_000;

    private final ThreadScheduler scheduler;
    private final PollingStreak polling = new PollingStreak();
    private long now;
    private long pollLimit;
    private boolean expectsPoll;

    /** Creates a runner whose threads, if it gets any, are scheduled by the seed 0. */
    public SimulatedRunner() {
        this(0);
    }

    public SimulatedRunner(long seed) {
        super(new NoLinks());
        scheduler = new ThreadScheduler(this, seed);
    }

    public ThreadScheduler scheduler() {
        return scheduler;
    }

    /** Sets the most that an empty poll costs. */
    public void setPollLimit(long nanos) {
        pollLimit = nanos;
    }

    long pollLimit(long usual) {
        return pollLimit > 0 ? pollLimit : usual;
    }

    @Override
    long now() {
        return now;
    }

    @Override
    long clock() {
        return now;
    }

    void advanceTo(long time) {
        now = time;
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
        ScheduledThread me = scheduler.caller();
        if (me != null) {
            scheduler.idle(me);
            return;
        }
        engine.lock();
        try {
            if (engine.lock.isNested()) {
                return;
            }
            if (runCycle()) {
                polling.end();
            } else {
                long cost = polling.charge(pollLimit(USUAL_POLL_LIMIT_NANOS));
                now = Math.min(now + cost, engine.cycle.timers.nextDeadline());
            }
        } finally {
            engine.release();
        }
    }

    /** Charges a poll of something other than a device, such as a queue between threads. */
    public void onEmptyPoll() {
        progress();
    }

    /** Lets no time pass, since the application is about to wait. */
    @Override
    void progressAndRest() {
        engine.lock();
        engine.unlock();
    }

    @Override
    boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        return await(waiters.awaited, ready, timeoutNanos);
    }

    /**
     * Blocks until the condition holds or the time has passed, and returns whether it holds. A wait that can never end
     * throws EDEADLK.
     *
     * @param awaited its {@code toString} completes "waits for ..." in a report
     */
    public boolean await(Object awaited, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        boolean happened = run(awaited, ready, timeoutNanos, true);
        if (!happened && Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (!happened && timeoutNanos == Engine.FOREVER) {
            throw new VerbsException(
                    Errno.EDEADLK, "this wait would never end: nothing more is due to happen in the simulation");
        }
        return happened;
    }

    /** Runs until the condition holds or that much virtual time has passed, and returns whether it holds. */
    public boolean runUntil(BooleanSupplier condition, long timeoutNanos) {
        return run("time to pass, or the condition of runUntil", condition, timeoutNanos, false);
    }

    /** With {@link Engine#FOREVER} it stops when nothing more is due. Any thread may call it. */
    private boolean run(Object awaited, BooleanSupplier condition, long timeoutNanos, boolean interruptible) {
        long end = timeoutNanos == Engine.FOREVER ? Timer.NEVER : now + Math.min(timeoutNanos, Timer.NEVER / 2 - now);
        while (true) {
            CallBacks.runBeforeWaiting();
            // Asked at each round, since a handler may spawn the first thread.
            ScheduledThread me = scheduler.caller();
            if (me != null) {
                return scheduler.await(me, awaited, condition, end, interruptible);
            }
            engine.lock();
            try {
                if (condition.getAsBoolean()) {
                    return true;
                }
                // Endless retries never let the simulation rest, so an interrupt must end the wait as well.
                if (interruptible && Thread.currentThread().isInterrupted()) {
                    return false;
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

    /** Does what the devices have to do now, and returns whether that was anything. */
    boolean runCycle() {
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
