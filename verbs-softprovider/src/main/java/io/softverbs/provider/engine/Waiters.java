package io.softverbs.provider.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** The threads that are blocked on one object. It is guarded by the engine's lock. */
public final class Waiters {
    final List<Thread> threads = new ArrayList<>(0);

    /** Makes each look again at what it waits for. */
    public void wake() {
        for (int i = 0; i < threads.size(); i++) {
            LockSupport.unpark(threads.get(i));
        }
    }
}
