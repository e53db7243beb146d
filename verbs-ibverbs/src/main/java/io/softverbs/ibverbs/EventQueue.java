package io.softverbs.ibverbs;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.spi.EventSource;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Events that have left the kernel and wait for the application, which takes them by waiting or through a handler. */
class EventQueue<T> implements EventSource<T> {
    private final Object owner;
    private final EventThread thread;
    private final EventThread.Source source;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final Deque<T> events = new ArrayDeque<>();
    private boolean closed;
    private @Nullable Runnable handler;
    private boolean handlerIsIdle;

    /** {@code owner} is named in refusals, and {@code source} is what fills the queue. */
    EventQueue(Object owner, EventThread thread, EventThread.Source source) {
        this.owner = owner;
        this.thread = thread;
        this.source = source;
    }

    private <R> R locked(Supplier<R> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            lock.unlock();
        }
    }

    /** Adds an event, unless that many wait already. */
    final boolean add(T event, int limit) {
        return locked(() -> !closed && events.size() < limit && events.add(event) && signal());
    }

    private boolean signal() {
        changed.signalAll();
        if (handler != null && handlerIsIdle) {
            handlerIsIdle = false;
            thread.execute(handler);
        }
        return true;
    }

    /** Takes out the events that match, and returns them in their order. */
    final List<T> remove(Predicate<T> matches) {
        return locked(() -> {
            List<T> removed = events.stream().filter(matches).toList();
            events.removeIf(matches);
            return removed;
        });
    }

    final long count(Predicate<T> matches) {
        return locked(() -> events.stream().filter(matches).count());
    }

    final void close() {
        locked(() -> {
            closed = true;
            events.clear();
            return signal();
        });
    }

    final T await() throws InterruptedException {
        return Objects.requireNonNull(await(Long.MAX_VALUE));
    }

    final @Nullable T await(Duration timeout) throws InterruptedException {
        return await(TimeUnit.NANOSECONDS.convert(timeout));
    }

    private @Nullable T await(long nanos) throws InterruptedException {
        if (locked(events::isEmpty)) {
            // What the kernel has already must not be missed because the device's thread has yet to run.
            source.fetchInterruptibly();
        }
        lock.lockInterruptibly();
        try {
            for (long left = nanos; !closed && events.isEmpty() && left > 0; ) {
                left = changed.awaitNanos(left);
            }
            requireOpen();
            return events.poll();
        } finally {
            lock.unlock();
        }
    }

    private void requireOpen() {
        if (closed) {
            throw new VerbsException(Errno.ENOENT, owner + " is closed");
        }
    }

    final boolean hasHandler() {
        return locked(() -> handler != null);
    }

    @Override
    public void attach(Runnable wakeUp) {
        locked(() -> {
            requireOpen();
            if (handler != null) {
                throw new VerbsException(Errno.EBUSY, owner + " has a handler already; close that subscription first");
            }
            handler = wakeUp;
            return wakeUp;
        });
    }

    @Override
    public final @Nullable T take() {
        lock.lock();
        try {
            requireOpen();
            handlerIsIdle = events.isEmpty();
            return events.poll();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public final void detach() {
        lock.lock();
        try {
            handler = null;
        } finally {
            lock.unlock();
        }
    }
}
