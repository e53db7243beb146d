package io.softverbs.provider.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The threads that are blocked on one object, and its handler if it has one. It is guarded by the engine's lock. */
public final class Waiters {
    final List<Thread> threads = new ArrayList<>(0);

    @Nullable
    HandlerSource<?> handler;

    /** Its {@code toString} completes "waits for ..." in the report of a deadlock. */
    Object awaited = "an event";

    /** Says what the threads wait for, by an object's {@code toString}. */
    public Waiters describedBy(Object description) {
        awaited = description;
        return this;
    }

    /** Returns whether a handler takes the object's events. */
    public boolean hasHandler() {
        return handler != null;
    }

    /** Makes each look again at what it waits for. */
    public void wake() {
        for (int i = 0; i < threads.size(); i++) {
            LockSupport.unpark(threads.get(i));
        }
        if (handler != null) {
            handler.wake();
        }
    }
}
