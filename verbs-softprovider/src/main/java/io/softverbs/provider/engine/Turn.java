package io.softverbs.provider.engine;

import org.jspecify.annotations.Nullable;

/** What a cycle keeps writing. In the engine itself it would share cache lines with what every idle poller reads. */
final class Turn {
    static final long UNREAD = -1;

    @Nullable
    Task first;

    @Nullable
    Task last;

    @Nullable
    Task firstDeferred;

    /** The real clock, once this cycle has read it. */
    long now = UNREAD;

    /** Whether the thread at the helm has posted since it last polled. */
    boolean posting;

    /** Whether a poll is running the cycle. The background thread reads it without the lock, as a hint. */
    boolean polling;
}
