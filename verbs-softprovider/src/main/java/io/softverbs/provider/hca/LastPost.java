package io.softverbs.provider.hca;

import org.jspecify.annotations.Nullable;

/** Which thread posted a send queue's last request, if that was unsignaled. Posters write it under the ring's lock. */
@SuppressWarnings("ReferenceEquality") // threads have identity
public final class LastPost {
    /** Not volatile, since a thread only asks whether its own write still stands, a second after it. */
    private @Nullable Thread unsignaledPoster;

    public void record(boolean signaled) {
        Thread poster = signaled ? null : Thread.currentThread();
        if (unsignaledPoster != poster) {
            unsignaledPoster = poster;
        }
    }

    boolean isUnsignaledAndByCaller() {
        return unsignaledPoster == Thread.currentThread();
    }
}
