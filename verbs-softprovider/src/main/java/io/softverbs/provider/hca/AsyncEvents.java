package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Waiters;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** The asynchronous events of a device that wait to be taken. When there are too many, the oldest are lost. */
public final class AsyncEvents {
    private static final int MAX_EVENTS = 4096;

    public final Waiters waiters = new Waiters().describedBy("an asynchronous event of the device");

    private final Hca hca;
    private final Counters counters;
    private final Deque<AsyncEvent> events = new ArrayDeque<>();

    AsyncEvents(Hca hca) {
        this.hca = hca;
        counters = hca.counters();
    }

    /** Adds an event about one of the application's objects. */
    public void raise(AsyncEvent.Type type, Object source, String explanation) {
        // A DC target keeps serving after an error, so a peer can cause these without end. They get only half the room.
        boolean repeatable = type == AsyncEvent.Type.DCT_KEY_VIOLATION
                || type == AsyncEvent.Type.DCT_ACCESS_ERR
                || type == AsyncEvent.Type.DCT_REQ_ERR;
        if (repeatable && events.size() >= MAX_EVENTS / 2) {
            counters.increment(Counter.LOST_EVENTS);
            return;
        }
        if (events.size() == MAX_EVENTS) {
            events.removeFirst();
            counters.increment(Counter.LOST_EVENTS);
        }
        events.addLast(new AsyncEvent(type, source, explanation));
        hca.observer().onAsyncEvent(events.getLast());
        waiters.wake();
    }

    public boolean hasEvent() {
        return !events.isEmpty();
    }

    public @Nullable AsyncEvent take() {
        return events.pollFirst();
    }

    /** Drops the events of an object that has closed. */
    @SuppressWarnings("ReferenceEquality") // sources have identity
    public void forget(Object source) {
        if (!events.isEmpty()) {
            events.removeIf(event -> event.source() == source);
        }
    }
}
