package io.softverbs.provider.engine;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.spi.EventSource;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets a handler wait for an object's events in the same {@link Waiters} as blocked threads do. */
public final class HandlerSource<T> implements EventSource<T> {
    private final Engine engine;
    private final Waiters waiters;
    private final Object owner;
    private final Runnable onAttach;
    private final Supplier<@Nullable T> next;

    // Guarded by the engine's lock.
    private @Nullable Runnable wakeUp;
    private boolean waiting;

    /**
     * Creates a source. {@code onAttach} and {@code next} run under the engine's lock, and throw ENOENT if the owner has
     * closed; {@code next} takes an event or gives null.
     */
    public HandlerSource(Engine engine, Waiters waiters, Object owner, Runnable onAttach, Supplier<@Nullable T> next) {
        this.engine = engine;
        this.waiters = waiters;
        this.owner = owner;
        this.onAttach = onAttach;
        this.next = next;
    }

    @Override
    public void attach(Runnable newWakeUp) {
        engine.lock();
        try {
            if (waiters.hasHandler()) {
                throw new VerbsException(Errno.EBUSY, owner + " has a handler already; close its subscription first");
            }
            onAttach.run();
            wakeUp = newWakeUp;
            waiters.handler = this;
        } finally {
            engine.unlock();
        }
    }

    @Override
    public @Nullable T take() {
        engine.lock();
        try {
            T event = next.get();
            waiting = event == null;
            return event;
        } finally {
            engine.unlock();
        }
    }

    void wake() {
        if (waiting && wakeUp != null) {
            waiting = false;
            engine.afterUnlock(wakeUp);
        }
    }

    @Override
    public void detach() {
        engine.lock();
        try {
            waiters.handler = null;
        } finally {
            engine.unlock();
        }
    }
}
