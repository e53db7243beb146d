package io.softverbs.provider.ring;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** Guards the application's side of one ring. Whoever also needs the engine's lock takes that first. */
public final class SpinLock {
    private static final AtomicIntegerFieldUpdater<SpinLock> HELD =
            AtomicIntegerFieldUpdater.newUpdater(SpinLock.class, "held");
    private static final int SPINS_BEFORE_YIELDING = 100;

    @SuppressWarnings("UnusedVariable") // used through HELD
    private volatile int held;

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
