package io.softverbs.provider.engine;

import java.util.concurrent.locks.LockSupport;

/**
 * Makes a thread that polls in vain give up its core now and then, since what it polls for may have to come from a thread
 * that is waiting for one. Threads use it without a lock, since a wrong answer only costs time.
 *
 * <p>A yield is cheapest, but it hands a busy thread such as the JIT compiler a whole time slice, whereas a thread that has
 * slept soon gets its core back. So after two slow yields close together it takes short sleeps instead, for a while.
 */
final class Backoff {

    private static final long SPIN_NANOS = ThreadedRunner.ONE_PROCESSOR ? 0 : 20_000;
    private static final long SLOW_YIELD_NANOS = 500_000;

    // Linux adds about 50 µs to it.
    private static final long SLEEP_NANOS = 1_000;
    private static final long SHORTER_THAN_ANY_SLEEP_NANOS = 20_000;

    // Sleeping for this many times as long as the slow yield took keeps the cost of trying another small.
    private static final long SLEEPING_PER_YIELD = 4;
    private static final long LONGEST_SLEEPING_NANOS = 100_000_000;

    // A single slow yield means little: the other thread has usually finished by then.
    private static final long CLOSE_TOGETHER_NANOS = 2_000_000;

    private long spinningSince;

    private long sleepsUntil;
    private boolean justSlept;

    /** A slow yield that begins before this time is the second of two. */
    private long closeTogetherUntil;

    /** Notes the result of a poll that began at that time after that pause, and returns whether to {@link #giveWay}. */
    boolean isDue(int work, long time, long pause) {
        boolean afterSleep = justSlept;
        justSlept = false;
        if (work > 0 || (work == 0 && pause >= PollingRate.PAUSE_NANOS)) {
            spinningSince = time;
            return false;
        }
        // The permit that a sleep leaves cuts short the application's next park. Sleeping again would leave another.
        return !afterSleep && (work == BackgroundThread.BUSY || time - spinningSince >= SPIN_NANOS);
    }

    /** Lets other threads run, and returns the time after that. */
    @SuppressWarnings("ThreadPriorityCheck") // there may be more pollers than cores, or than carriers
    long giveWay(BackgroundThread background) {
        long before = background.clock();
        spinningSince = before;
        if (before < sleepsUntil && !Thread.currentThread().isInterrupted()) {
            sleep(background, before);
            justSlept = true;
            return background.clock();
        }
        Thread.yield();
        long after = background.clock();
        if (after - before >= SLOW_YIELD_NANOS) {
            if (before < closeTogetherUntil) {
                sleepsUntil = after + Math.min(LONGEST_SLEEPING_NANOS, SLEEPING_PER_YIELD * (after - before));
            }
            closeTogetherUntil = Math.max(after, sleepsUntil) + CLOSE_TOGETHER_NANOS;
        }
        return after;
    }

    /**
     * Parking uses up the thread's permit, which may be a wake-up meant for the application. There is no way to tell, so
     * this always leaves a permit behind, and parks again if the one that it left last time ends the first park at once.
     */
    private static void sleep(BackgroundThread background, long start) {
        LockSupport.parkNanos(SLEEP_NANOS);
        if (background.clock() - start < SHORTER_THAN_ANY_SLEEP_NANOS) {
            LockSupport.parkNanos(SLEEP_NANOS);
        }
        LockSupport.unpark(Thread.currentThread());
    }
}
