package io.softverbs.provider.engine;

import org.jspecify.annotations.Nullable;

/**
 * Decides which of the application's threads runs an in-memory engine. A cycle touches dozens of cache lines, and moving
 * them to another core costs more than the cycle. So one thread keeps the helm for as long as it keeps polling, and the
 * others only ring doorbells. Races here cost time and nothing else.
 */
final class Helm {
    private volatile @Nullable Thread holder;
    private volatile boolean contested;

    /** Returns whether the calling thread holds the helm, which it takes if nobody does. */
    @SuppressWarnings("ReferenceEquality") // threads have identity
    boolean isMine() {
        Thread present = holder;
        if (present == null) {
            take();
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

    void take() {
        holder = Thread.currentThread();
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
