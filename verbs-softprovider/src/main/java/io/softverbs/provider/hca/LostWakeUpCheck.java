package io.softverbs.provider.hca;

import org.jspecify.annotations.Nullable;

/**
 * Judges a wait on a channel that found no event although an armed queue holds completions. That is a mistake only if
 * no other thread is about to poll the queue, so this remembers which threads arm and poll it.
 */
@SuppressWarnings("ReferenceEquality") // threads have identity
public final class LostWakeUpCheck {
    /** How long a queue that nobody has ever polled may wait for a first poll, on whichever thread. */
    public static final long PATIENCE_NANOS = 1_000_000_000;

    private static final long NOT_YET = Long.MIN_VALUE;

    private volatile @Nullable Thread armer;
    private volatile @Nullable Thread poller;
    private volatile boolean severalPollers;

    // Guarded by the engine's lock.
    private long suspectedSince = NOT_YET;
    private boolean reported;

    /** Any thread may call it. */
    void onArm() {
        if (armer != Thread.currentThread()) {
            armer = Thread.currentThread();
        }
    }

    /** Any thread may call it. */
    public void onPoll() {
        if (poller != Thread.currentThread() && !severalPollers) {
            synchronized (this) {
                severalPollers |= poller != null;
                poller = Thread.currentThread();
            }
        }
    }

    /** Returns whether the queue is this thread's alone to drain, as far as can be seen. */
    boolean concernsCaller() {
        Thread caller = Thread.currentThread();
        return !reported && armer == caller && !severalPollers && (poller == null || poller == caller);
    }

    /** Returns whether to warn of a fruitless wait that began and ended at these times. It says so only once. */
    boolean confirms(long start, long end) {
        if (suspectedSince == NOT_YET) {
            suspectedSince = start;
        }
        reported = poller != null || end - suspectedSince >= PATIENCE_NANOS;
        return reported;
    }
}
