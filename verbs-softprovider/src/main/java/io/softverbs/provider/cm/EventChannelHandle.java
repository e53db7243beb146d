package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.Subscription;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.api.spi.EventDispatcher;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.HandlerSource;
import io.softverbs.provider.engine.Waiters;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An event channel. It holds only a few events for each id, and forgets those of an id that closes. */
final class EventChannelHandle implements EventChannel {
    final ConnectionManager manager;

    /** The ids that report here. */
    int users;

    private final Set<Entry> entries = new LinkedHashSet<>();
    private final Waiters waiters = new Waiters().describedBy("an event of the connection manager");
    private boolean closed;

    /** An event that waits to be fetched. */
    static final class Entry {
        final CmId id;
        final ConnectionEvent event;

        Entry(CmId id, ConnectionEvent event) {
            this.id = id;
            this.event = event;
        }
    }

    EventChannelHandle(ConnectionManager manager) {
        this.manager = manager;
    }

    void add(Entry entry) {
        entries.add(entry);
        manager.hca.observer().onConnectionEvent(entry.event);
        waiters.wake();
    }

    void remove(Entry entry) {
        entries.remove(entry);
    }

    void requireOpen() {
        if (closed) {
            throw new VerbsException(Errno.ENOENT, "the event channel is closed");
        }
    }

    @Override
    public ConnectionId createId(PortSpace portSpace) {
        Objects.requireNonNull(portSpace, "portSpace");
        return manager.call(() -> {
            requireOpen();
            return manager.createId(this, portSpace).handle;
        });
    }

    @Override
    public ConnectionEvent awaitEvent() throws InterruptedException {
        return Objects.requireNonNull(await(Engine.FOREVER));
    }

    @Override
    public @Nullable ConnectionEvent awaitEvent(Duration timeout) throws InterruptedException {
        return await(Engine.nanos(timeout));
    }

    private @Nullable ConnectionEvent await(long timeoutNanos) throws InterruptedException {
        AtomicReference<@Nullable ConnectionEvent> taken = new AtomicReference<>();
        boolean ended = manager.hca
                .engine()
                .await(
                        waiters,
                        () -> {
                            taken.set(take());
                            return closed || taken.get() != null;
                        },
                        timeoutNanos);
        if (ended && taken.get() == null) {
            requireOpen();
        }
        return taken.get();
    }

    @Override
    public Subscription onEvent(Executor executor, Consumer<? super ConnectionEvent> handler) {
        HandlerSource<ConnectionEvent> source =
                new HandlerSource<>(manager.hca.engine(), waiters, this, this::requireOpen, () -> {
                    requireOpen();
                    return take();
                });
        return EventDispatcher.events(source, executor, handler);
    }

    private @Nullable ConnectionEvent take() {
        if (closed || entries.isEmpty()) {
            return null;
        }
        Entry entry = entries.iterator().next();
        entries.remove(entry);
        entry.id.onFetched();
        return entry.event;
    }

    @Override
    public void close() {
        manager.run(() -> {
            if (users > 0 && !closed) {
                throw IdChecks.channelInUse(users);
            }
            shut();
        });
    }

    void shut() {
        closed = true;
        manager.channels.remove(this);
        waiters.wake();
    }

    @Override
    public String toString() {
        return "event channel of " + manager.hca.name();
    }
}
