package io.softverbs.provider.engine;

import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/** Lets one thread at a time use one end of a ring. It is held only briefly, and is not reentrant. */
@SuppressWarnings("UnusedVariable") // padding, and a field that is used through its updater
public final class SpinLock {
    private static final AtomicLongFieldUpdater<SpinLock> HELD =
            AtomicLongFieldUpdater.newUpdater(SpinLock.class, "held");
    private static final int SPINS_BEFORE_YIELDING = 100;

    // The padding keeps the word off the cache lines that other threads use.
    private long before0, before1, before2, before3, before4, before5, before6;
    private volatile long held;
    private long after0, after1, after2, after3, after4, after5, after6;

    @SuppressWarnings("ThreadPriorityCheck") // the holder may have lost its core
    public void lock() {
        for (int spins = 0; !HELD.compareAndSet(this, 0, 1); spins++) {
            if (spins < SPINS_BEFORE_YIELDING) {
                Thread.onSpinWait();
            } else {
                Thread.yield();
            }
        }
    }

    public void unlock() {
        HELD.lazySet(this, 0);
    }
}
