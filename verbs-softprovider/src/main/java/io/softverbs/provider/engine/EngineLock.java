package io.softverbs.provider.engine;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/** The lock over a device's state. A verb that waits for it goes before threads that would only run the duty cycle. */
final class EngineLock {

    private static final int SPINS_BEFORE_PARKING = 200;

    // A waiting verb may be a virtual thread with no carrier, so it cannot be allowed to stop the cycle altogether.
    private static final int TURNS_GIVEN_TO_VERBS = 64;

    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicInteger waitingVerbs = new AtomicInteger();

    // Threads write it without any lock; a lost count only moves a turn.
    private int turnsGiven;

    /** Waits for the lock. Calls may nest. */
    void lock() {
        if (lock.tryLock()) {
            return;
        }
        waitingVerbs.incrementAndGet();
        try {
            for (int spins = 0; spins < SPINS_BEFORE_PARKING && lock.isLocked(); spins++) {
                Thread.onSpinWait();
            }
            lock.lock();
        } finally {
            waitingVerbs.decrementAndGet();
        }
    }

    /** Takes the lock if it is free. It does not nest, so users' code that a cycle calls cannot start another. */
    boolean tryLockForCycle() {
        return !lock.isLocked()
                && (waitingVerbs.get() == 0 || ++turnsGiven % TURNS_GIVEN_TO_VERBS == 0)
                && lock.tryLock();
    }

    void unlock() {
        lock.unlock();
    }

    boolean isLocked() {
        return lock.isLocked();
    }

    boolean isHeldByCaller() {
        return lock.isHeldByCurrentThread();
    }

    /** Returns whether the calling thread holds it more than once. */
    boolean isNested() {
        return lock.getHoldCount() > 1;
    }
}
