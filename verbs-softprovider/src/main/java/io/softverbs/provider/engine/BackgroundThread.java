package io.softverbs.provider.engine;

import java.util.concurrent.locks.LockSupport;

/**
 * Runs devices while the application does not. It is awake, on standby while pollers keep up, or asleep until a timer
 * is due. docs/architecture.md explains why no wake-up is lost.
 */
abstract class BackgroundThread implements Runnable {

    /** What {@link #doWork} returns if another thread is in the way of work that may be left undone. */
    static final int BUSY = -1;

    // It takes over at most this long after the pollers' credit has run out. Each look takes a poller's core
    // for tens of microseconds, so it looks less often the longer they have kept up.
    private static final long SHORTEST_STANDBY_NANOS = 700_000;
    private static final long LONGEST_STANDBY_NANOS = 4_000_000;

    private static final int YIELDS_BEFORE_PAUSING = 16;
    private static final long PAUSE_NANOS = 50_000;
    private static final long PAUSE_AFTER_FAILURE_NANOS = 10_000_000;

    // Both are earlier than any deadline, so no work makes anyone wake the thread from these states.
    private static final long AWAKE = -1;
    private static final long ON_STANDBY = -2;

    // Pollers read the fields below all the time, so they keep away from the cache lines of other objects.
    @SuppressWarnings("UnusedVariable")
    private long before0, before1, before2, before3, before4, before5, before6;

    private final Thread thread;
    private final long origin = System.nanoTime();
    private int busyTurns;
    private long standbyNanos = SHORTEST_STANDBY_NANOS;

    /** {@link #AWAKE}, {@link #ON_STANDBY}, or the time until which it sleeps. */
    private volatile long state = AWAKE;

    private volatile boolean stopped;

    BackgroundThread(String name) {
        thread = new Thread(null, this, "softverbs " + name, 0, false);
        thread.setDaemon(true);
    }

    /** Returns whether the application's threads poll steadily enough to do all the work. */
    abstract boolean pollersKeepUp(long now);

    /** Runs the duty cycles that have work, and returns how much they did, or {@link #BUSY}. */
    abstract int doWork(long now);

    /** Returns when there will next be work, which is 0 if there is some now. */
    abstract long nextDue();

    /** Blocks until {@link #unblock} is called or the time passes. */
    void block(long timeoutNanos) {
        LockSupport.parkNanos(timeoutNanos);
    }

    void unblock() {
        LockSupport.unpark(thread);
    }

    final long clock() {
        return System.nanoTime() - origin;
    }

    final void start() {
        thread.start();
    }

    final void stop() {
        stopped = true;
        unblock();
        LockSupport.unpark(thread);
    }

    /** Makes sure that it does not sleep past a deadline. The work must be visible to {@link #nextDue} already. */
    final void wakeBy(long deadline) {
        if (deadline < state) {
            state = AWAKE;
            unblock();
        }
    }

    /** Ends a standby early, because a poller has said that it stops. */
    final void endStandby() {
        if (state == ON_STANDBY) {
            LockSupport.unpark(thread);
        }
    }

    @Override
    public final void run() {
        while (!stopped) {
            try {
                takeTurn();
            } catch (Throwable thrown) {
                // Most likely the heap is full, which passes. The devices would hang if this thread ended.
                state = AWAKE;
                report(thrown);
                LockSupport.parkNanos(PAUSE_AFTER_FAILURE_NANOS);
            }
        }
    }

    private static void report(Throwable thrown) {
        try {
            Log.bug(thrown);
        } catch (Throwable alsoThrown) {
            // Logging needs memory too, and there is nobody else to tell.
        }
    }

    private void takeTurn() {
        // An interrupt would turn every sleep into a spin.
        Thread.interrupted();
        long now = clock();
        if (pollersKeepUp(now)) {
            standBy(now);
            return;
        }
        standbyNanos = Math.max(SHORTEST_STANDBY_NANOS, standbyNanos / 2);
        int work = doWork(now);
        if (work == BUSY) {
            giveWay();
        } else {
            busyTurns = 0;
            if (work == 0) {
                sleep();
            }
        }
    }

    private void standBy(long now) {
        state = ON_STANDBY;
        // A poller that stopped before the line above did not see the standby, so look again.
        if (pollersKeepUp(now)) {
            LockSupport.parkNanos(standbyNanos);
            standbyNanos = Math.min(LONGEST_STANDBY_NANOS, standbyNanos + standbyNanos / 4);
        }
        state = AWAKE;
    }

    @SuppressWarnings("ThreadPriorityCheck") // the thread in the way may need this core to finish
    private void giveWay() {
        if (++busyTurns <= YIELDS_BEFORE_PAUSING) {
            Thread.yield();
        } else {
            LockSupport.parkNanos(PAUSE_NANOS);
        }
    }

    final void sleep() {
        long until = nextDue();
        state = until;
        // Whoever added work before the line above did not see the sleep, so look again.
        if (nextDue() >= until && !stopped) {
            long left = until - clock();
            if (left > 0) {
                block(left);
            }
        }
        state = AWAKE;
    }
}
