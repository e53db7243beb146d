package io.softverbs.provider.engine;

import org.jspecify.annotations.Nullable;

/**
 * Decides which of the application's threads runs an in-memory engine. A cycle touches dozens of cache lines, and moving
 * them to another core costs more than the cycle. So one thread keeps the helm for as long as it keeps polling, and the
 * others only ring doorbells. Races here cost time and nothing else.
 */
final class Helm {
    private static final long BEAT_NANOS = 8_000;
    private static final long ABSENCE_NANOS = 20_000;

    private volatile @Nullable Thread holder;
    private volatile boolean contested;
    private volatile long lastBeat;

    /** Returns whether the calling thread holds the helm, which it takes if nobody does. */
    @SuppressWarnings("ReferenceEquality") // threads have identity
    boolean isMine() {
        Thread present = holder;
        if (present == null) {
            holder = Thread.currentThread();
            return true;
        }
        if (present == Thread.currentThread()) {
            return true;
        }
        if (!contested) {
            contested = true;
        }
        return false;
    }

    /** Shows the other threads that the holder is still polling. */
    void beat(long now) {
        if (now - lastBeat > BEAT_NANOS) {
            lastBeat = now;
        }
    }

    boolean isAbandoned(long now) {
        return now - lastBeat > ABSENCE_NANOS;
    }

    void take(long now) {
        holder = Thread.currentThread();
        lastBeat = now;
    }

    /** Returns whether another thread has used the engine lately. */
    boolean isContested() {
        return contested;
    }

    /** Forgets the other threads until they show up again. */
    void age() {
        contested = false;
    }

    /** Nobody is polling any more. */
    void vacate() {
        holder = null;
        contested = false;
    }
}
