package io.softverbs.api;

import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Where completion queues report that they have something new ({@code ibv_comp_channel}). */
public interface CompletionChannel extends AutoCloseable {
    /** Returns the device. */
    default Device device() {
        throw VerbsException.notProvided(this, "device");
    }

    /**
     * Waits for an event and returns its queue ({@code ibv_get_cq_event}). It needs no acknowledgement. Call
     * {@link CompletionQueue#requestNotification} again, then poll until the queue is empty.
     */
    CompletionQueue awaitEvent() throws InterruptedException;

    /** As {@link #awaitEvent()}, but returns null once the timeout has passed. */
    @Nullable
    CompletionQueue awaitEvent(Duration timeout) throws InterruptedException;

    /**
     * Gives every completion of this channel's queues to a handler, with the queue that it came from. That includes
     * completions that are queued already, and queues that are created later. The arming and polling are done here, so
     * the program should neither poll those queues nor wait on the channel. Busy queues take turns.
     *
     * <p>The handler gets the same {@link WorkCompletion} object each time; {@link WorkCompletion#copy} it to keep it.
     * {@link Subscription} has the rules for all handlers.
     *
     * @throws VerbsException EBUSY if the channel has a handler already
     */
    default Subscription onCompletion(
            Executor executor, BiConsumer<? super CompletionQueue, ? super WorkCompletion> handler) {
        throw VerbsException.notProvided(this, "onCompletion");
    }

    /** Frees the channel, or throws EBUSY naming its queues ({@code ibv_destroy_comp_channel}). */
    @Override
    void close();
}
