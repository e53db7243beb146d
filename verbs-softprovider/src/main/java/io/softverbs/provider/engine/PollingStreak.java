package io.softverbs.provider.engine;

import java.util.Arrays;

/**
 * Recognises a simulated thread that spins, and prices its empty polls. Each costs twice the last, up to a limit, so that
 * a short wait is seen in detail and a long one takes few turns.
 */
final class PollingStreak {
    static final long FIRST_COST_NANOS = 1_000;

    private static final int REMEMBERED_READS = 16;
    private static final int FREE_CLOCK_READS = 64;

    /** Whether it has read the clock since its last empty poll, and so may be waiting for a timeout of its own. */
    boolean readClock;

    private final Object[] regions = new Object[REMEMBERED_READS];
    private final long[] offsets = new long[REMEMBERED_READS];
    private int reads;
    private long changesAtLastRead;
    private int clockReads;
    private long cost = FIRST_COST_NANOS;

    /** Returns the cost of the next empty poll. */
    long charge(long limit) {
        long charged = Math.min(cost, limit);
        cost = Math.max(FIRST_COST_NANOS, 2 * charged);
        return charged;
    }

    /** Ends the streak, because the thread has found something to do. */
    void end() {
        cost = FIRST_COST_NANOS;
    }

    /** Notes a read of a region, and returns whether it repeats a recent one although nothing has changed since. */
    @SuppressWarnings("ReferenceEquality") // regions have identity
    boolean repeatsRead(Object region, long offset, long changes) {
        if (changes != changesAtLastRead) {
            changesAtLastRead = changes;
            Arrays.fill(regions, 0, REMEMBERED_READS, this);
        }
        for (int i = 0; i < REMEMBERED_READS; i++) {
            if (regions[i] == region && offsets[i] == offset) {
                return true;
            }
        }
        regions[reads] = region;
        offsets[reads] = offset;
        reads = (reads + 1) % REMEMBERED_READS;
        end();
        return false;
    }

    /** Notes a reading of the clock, and returns whether the thread has done nothing else for a while. */
    boolean spinsOnClock() {
        readClock = true;
        clockReads = Math.min(clockReads + 1, FREE_CLOCK_READS);
        return clockReads == FREE_CLOCK_READS;
    }

    void onStep() {
        clockReads = 0;
    }
}
