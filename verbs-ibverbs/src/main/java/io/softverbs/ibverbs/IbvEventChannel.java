package io.softverbs.ibverbs;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Subscription;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.api.spi.EventDispatcher;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An event channel. */
final class IbvEventChannel implements EventChannel {
    final IbvManager manager;
    final EventQueue<ConnectionEvent> events;

    // Guarded by the device's lock.
    int users;
    private boolean closed;

    IbvEventChannel(IbvManager manager) {
        this.manager = manager;
        events = new EventQueue<>("the event channel", manager.device.eventThread, manager);
    }

    /** There is no limit here, because each id has one for its own events and each listener its backlog. */
    void add(ConnectionEvent event) {
        events.add(event, Integer.MAX_VALUE);
    }

    void requireOpen() {
        if (closed) {
            throw new VerbsException(Errno.ENOENT, "the event channel is closed");
        }
    }

    @Override
    public ConnectionId createId(PortSpace portSpace) {
        Objects.requireNonNull(portSpace, "portSpace");
        return manager.device.locked(() -> {
            requireOpen();
            if (portSpace == PortSpace.UDP) {
                manager.device.require(Capability.UD, "the UDP port space");
            }
            return new IbvConnectionId(this, portSpace);
        });
    }

    @Override
    public ConnectionEvent awaitEvent() throws InterruptedException {
        return events.await();
    }

    @Override
    public @Nullable ConnectionEvent awaitEvent(Duration timeout) throws InterruptedException {
        return events.await(timeout);
    }

    @Override
    public Subscription onEvent(Executor executor, Consumer<? super ConnectionEvent> handler) {
        return EventDispatcher.events(events, executor, handler);
    }

    @Override
    public void close() {
        manager.device.locked(() -> {
            if (users > 0) {
                throw IdChecks.channelInUse(users);
            }
            release();
            return this;
        });
    }

    void release() {
        closed = true;
        manager.channels.remove(this);
        events.close();
    }

    @Override
    public String toString() {
        return "event channel of " + manager.device;
    }
}
