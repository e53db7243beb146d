package io.softverbs.provider.hca;

import org.jspecify.annotations.Nullable;

/**
 * Judges a wait on a channel that found no event although a queue holds completions. That is a mistake only if
 * no other thread is about to poll the queue, so this remembers which threads arm and poll it.
 */
@SuppressWarnings("ReferenceEquality") // threads have identity
public final class LostWakeUpCheck {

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
        return !reported && armer == Thread.currentThread() && hasNoOtherPoller();
    }

    boolean hasNoOtherPoller() {
        return !severalPollers && (poller == null || poller == Thread.currentThread());
    }

    /** Returns true the first time that it is asked. */
    boolean isFirstWarning() {
        boolean first = !reported;
        reported = true;
        return first;
    }

    /** Returns whether to warn of a fruitless wait that began and ended at these times.  */
    boolean confirms(long start, long end) {
        if (suspectedSince == NOT_YET) {
            suspectedSince = start;
        }
        // A queue that nobody has ever polled may wait a while for a first poll, on whichever thread.
        return poller != null || end - suspectedSince >= StallTimer.PATIENCE_NANOS;
    }
}
