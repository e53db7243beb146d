package io.softverbs.provider.engine;

import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import org.jspecify.annotations.Nullable;

/**
 * The lock over a device's state. A verb that waits for it goes before threads that would only run the duty cycle. Every
 * message takes it, so it costs one atomic instruction, where a ReentrantLock costs up to three.
 */
@SuppressWarnings("ReferenceEquality") // threads have identity
final class EngineLock {

    private static final int SPINS_BEFORE_PARKING = 200;

    // A release that sees no waiting verb has no fence, so it can miss one that has just begun to wait. That verb's
    // spinning almost always sees the release, and otherwise it looks again after this long.
    private static final long PARK_NANOS = 10_000_000;

    // A waiting verb may be a virtual thread with no carrier, so it cannot be allowed to stop the cycle altogether.
    private static final int TURNS_GIVEN_TO_VERBS = 64;

    private static final int OWNER_UNWRITTEN = -1;

    /** How many times its owner holds it, or {@link #OWNER_UNWRITTEN} just after it was taken. */
    private final AtomicInteger holds = new AtomicInteger();

    private final AtomicInteger waitingVerbs = new AtomicInteger();
    private final ParkedVerbs parked = new ParkedVerbs();

    /** The thread that holds it, or else the last that did. */
    private @Nullable Thread owner;

    // Threads write it without any lock; a lost count only moves a turn.
    private int turnsGiven;

    /** Waits for the lock. Calls may nest. */
    void lock() {
        if (isHeldByCaller()) {
            holds.lazySet(holds.get() + 1);
        } else if (!take()) {
            waitingVerbs.incrementAndGet();
            try {
                awaitRelease();
            } finally {
                waitingVerbs.decrementAndGet();
            }
        }
    }

    private void awaitRelease() {
        for (int spins = 0; spins < SPINS_BEFORE_PARKING && isLocked(); spins++) {
            Thread.onSpinWait();
        }
        boolean interrupted = false;
        for (boolean taken = take(); !taken; ) {
            try {
                taken = parked.tryAcquireNanos(1, PARK_NANOS);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Takes the lock if it is free. It does not nest, so users' code that a cycle calls cannot start another. */
    boolean tryLockForCycle() {
        return !isLocked() && (waitingVerbs.get() == 0 || ++turnsGiven % TURNS_GIVEN_TO_VERBS == 0) && take();
    }

    private boolean take() {
        if (!holds.compareAndSet(0, OWNER_UNWRITTEN)) {
            return false;
        }
        // Skipping the store of an equal reference skips the collector's barrier.
        if (owner != Thread.currentThread()) {
            owner = Thread.currentThread();
        }
        holds.lazySet(1);
        return true;
    }

    void unlock() {
        int left = holds.get() - 1;
        holds.lazySet(left);
        if (left == 0 && waitingVerbs.get() > 0) {
            // The release must be visible before this looks for a verb that has parked.
            VarHandle.fullFence();
            parked.release(1);
        }
    }

    boolean isLocked() {
        return holds.get() != 0;
    }

    boolean isHeldByCaller() {
        return holds.get() > 0 && owner == Thread.currentThread();
    }

    /** Returns whether the calling thread, which holds it, holds it more than once. */
    boolean isNested() {
        return holds.get() > 1;
    }

    @SuppressWarnings("serial") // it is never serialized
    private final class ParkedVerbs extends AbstractQueuedSynchronizer {

        @Override
        protected boolean tryAcquire(int unused) {
            return take();
        }

        @Override
        protected boolean tryRelease(int unused) {
            return true;
        }
    }
}
