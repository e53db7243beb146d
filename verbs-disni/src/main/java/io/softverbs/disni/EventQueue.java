package io.softverbs.disni;

import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaEventChannel;
import io.softverbs.api.cm.ConnectionEvent;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** DiSNI's event channel. An id has a few events in its life and a listener has a backlog, which bounds the queue. */
final class EventQueue extends RdmaEventChannel {
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();

    private static final class Event extends RdmaCmEvent {
        Event(ConnectionEvent event, @Nullable Id listener, Id id) throws IOException {
            super(event.type().value(), listener, id);
            status = event.status();
        }
    }

    EventQueue() throws IOException {
        super(0);
    }

    void add(ConnectionEvent event, @Nullable Id listener, Id id) throws IOException {
        events.add(new Event(event, listener, id));
    }

    /** Returns the next event, or null once the timeout has passed. */
    @Nullable
    RdmaCmEvent take(Duration timeout) throws InterruptedException {
        return events.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Drops the events of an id that was destroyed, and rejects the requests that it had not handed out. */
    void forget(Id destroyed) {
        for (Event event : events) {
            if (destroyed.equals(event.getConnIdPriv())) {
                events.remove(event);
            } else if (destroyed.equals(event.getListenIdPriv()) && events.remove(event)) {
                ((Id) event.getConnIdPriv()).destroy();
            }
        }
    }
}
