package io.softverbs.api;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Where completion queues report that they have something new ({@code ibv_comp_channel}). */
public interface CompletionChannel extends AutoCloseable {
    /**
     * Waits for an event and returns its queue ({@code ibv_get_cq_event}). It needs no acknowledgement. Call
     * {@link CompletionQueue#requestNotification} again, then poll until the queue is empty.
     */
    CompletionQueue awaitEvent() throws InterruptedException;

    /** As {@link #awaitEvent()}, but returns null once the timeout has passed. */
    @Nullable
    CompletionQueue awaitEvent(Duration timeout) throws InterruptedException;

    /** Frees the channel, or throws EBUSY naming its queues ({@code ibv_destroy_comp_channel}). */
    @Override
    void close();
}
