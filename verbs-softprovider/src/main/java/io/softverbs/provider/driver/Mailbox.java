package io.softverbs.provider.driver;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Waiters;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A queue of events that threads can block on. As a supplier, it is the condition that the engine checks for them. */
abstract class Mailbox<T> implements BooleanSupplier {
    private final Engine engine;
    private final Waiters waiters;

    Mailbox(Engine engine, Waiters waiters) {
        this.engine = engine;
        this.waiters = waiters;
    }

    /** Returns whether {@link #take} would give something or throw. */
    @Override
    public abstract boolean getAsBoolean();

    /** Takes the oldest item, if there is one, or throws if the owner has closed. */
    abstract @Nullable T take();

    final T await() throws InterruptedException {
        return Objects.requireNonNull(await(Engine.FOREVER));
    }

    final @Nullable T await(long timeoutNanos) throws InterruptedException {
        long start = engine.clock();
        for (long left = timeoutNanos;
                engine.await(waiters, this, left);
                left = engine.remaining(timeoutNanos, start)) {
            engine.lock();
            try {
                T item = take();
                if (item != null) {
                    return item;
                }
            } finally {
                engine.unlock();
            }
        }
        return null;
    }
}
