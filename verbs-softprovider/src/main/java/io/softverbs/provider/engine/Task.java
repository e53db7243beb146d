package io.softverbs.provider.engine;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/** Work that the duty cycle runs once each time it is asked to. Asking again before it has run adds nothing. */
public abstract class Task {
    static final AtomicIntegerFieldUpdater<Task> SIGNALED =
            AtomicIntegerFieldUpdater.newUpdater(Task.class, "signaled");

    boolean scheduled;

    boolean deferred;

    @Nullable
    Task nextSignaled;

    volatile int signaled;

    /** Does a bounded amount of work, under the engine's lock. A task with more to do schedules itself again. */
    protected abstract void run();
}
