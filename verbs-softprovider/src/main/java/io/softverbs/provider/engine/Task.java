package io.softverbs.provider.engine;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/** Work that the duty cycle runs once each time it is asked to. It links itself into queues, so asking is free. */
public abstract class Task {
    static final AtomicIntegerFieldUpdater<Task> SIGNALED =
            AtomicIntegerFieldUpdater.newUpdater(Task.class, "signaled");

    @Nullable
    Task next;

    boolean scheduled;

    @Nullable
    Task nextDeferred;

    boolean deferred;

    @Nullable
    Task nextSignaled;

    volatile int signaled;

    /** Does a bounded amount of work, under the engine's lock. A task with more to do schedules itself again. */
    protected abstract void run();
}
