package io.softverbs.api.spi;

import io.softverbs.api.VerbsException;
import org.jspecify.annotations.Nullable;

/**
 * A provider's queue of events, as an {@link EventDispatcher} needs it. Any thread may call it, and no method waits.
 *
 * @param <T> the kind of event
 */
public interface EventSource<T> {
    /**
     * Starts to serve a dispatcher. Until {@link #detach}, a completion channel must also arm each queue that is created
     * on it; and it must now give one event for each queue that it has already.
     *
     * @param wakeUp what {@link #take} promises to run
     * @throws VerbsException EBUSY if a dispatcher is attached already, and ENOENT if the source is closed
     */
    void attach(Runnable wakeUp);

    /**
     * Takes the oldest event. If there is none it returns null, and runs {@code wakeUp} once there is one or the source
     * closes. That may be on any thread that holds none of the provider's locks; a needless run does no harm.
     *
     * @throws VerbsException ENOENT if the source is closed
     */
    @Nullable
    T take();

    /** Undoes {@link #attach}. It is called once, perhaps after the source has closed. */
    void detach();
}
