package io.softverbs.provider.engine;

import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs the duty cycle of one device, or of all the devices of a fabric. Whoever holds its lock owns all device state;
 * methods need the lock unless they say that any thread may call them.
 */
public abstract sealed class Engine permits ThreadedEngine, SimulatedEngine {
    /** The timeout of a wait that has none. */
    public static final long FOREVER = Long.MAX_VALUE;

    // Bounds one cycle, so that a poll returns soon however much is queued.
    private static final int TASKS_PER_CYCLE = 64;
    static final int TIMERS_PER_CYCLE = 256;

    // Fair, so that the background thread cannot starve a verb. Pollers use tryLock, which is not.
    final ReentrantLock lock = new ReentrantLock(true);
    final Turn turn = new Turn();
    final TimerHeap timers = new TimerHeap();
    private final AtomicReference<@Nullable Task> signals = new AtomicReference<>();
    private final java.util.Queue<Runnable> callBacks = new java.util.concurrent.ConcurrentLinkedQueue<>();
    private volatile @Nullable Set<Task> awaitingPoll;

    private @Nullable Map<Class<?>, Object> shared;

    Engine() {}

    /** Returns the one object of a type that all its devices share, creating it at first use. */
    public final <T> T shared(Class<T> type, Supplier<T> factory) {
        if (shared == null) {
            shared = new HashMap<>();
        }
        return type.cast(shared.computeIfAbsent(type, key -> factory.get()));
    }

    /** Returns the time in nanoseconds, which starts near 0 and stands still during a cycle. */
    public abstract long now();

    /** Takes the lock for a control verb. Any thread may call it, and calls may nest. */
    public abstract void lock();

    /** Starts the work that the verb scheduled, and releases the lock. */
    public abstract void unlock();

    /** Rings a doorbell: the task runs at once if the engine is free, and soon otherwise. Any thread may call it. */
    public abstract void submit(Task task);

    /** Runs one cycle unless another thread is doing so. Any thread may call it. */
    public abstract void progress();

    /**
     * Blocks, without the lock, until {@code ready} holds or the time passes, and returns whether it holds.
     * {@code ready} is asked under the lock; whatever makes it true must call {@link Waiters#wake}.
     */
    public abstract boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos)
            throws InterruptedException;

    /** Returns whether packets cost system calls, so that it pays to gather them. Any thread may call it. */
    public abstract boolean hasSockets();

    /** Converts a user's timeout, however large or negative. */
    public static long nanos(Duration timeout) {
        if (timeout.isNegative()) {
            return 0;
        }
        return timeout.toSeconds() >= FOREVER / 4_000_000_000L ? FOREVER / 4 : timeout.toNanos();
    }

    /** Asks for a task to run in the next cycle, without running one. Any thread may call it. */
    public void signal(Task task) {
        if (Task.SIGNALED.getAndSet(task, 1) == 0) {
            Task head;
            do {
                head = signals.get();
                task.nextSignaled = head;
            } while (!signals.compareAndSet(head, task));
        }
    }

    /** Asks for a task to run, after those already scheduled. */
    public final void schedule(Task task) {
        if (task.scheduled) {
            return;
        }
        task.scheduled = true;
        if (turn.last == null) {
            turn.first = task;
        } else {
            turn.last.next = task;
        }
        turn.last = task;
    }

    /** Asks for a task to run in the next cycle, so that the application can first answer what it was just given. */
    public void defer(Task task) {
        if (!task.deferred) {
            task.deferred = true;
            task.nextDeferred = turn.firstDeferred;
            turn.firstDeferred = task;
        }
    }

    /** Asks for a task to run when the application next polls or waits. */
    public final void scheduleAtPoll(Task task) {
        Set<Task> tasks = awaitingPoll;
        if (tasks == null) {
            tasks = new LinkedHashSet<>();
            awaitingPoll = tasks;
        }
        tasks.add(task);
    }

    /** The application polls or waits. Any thread may call it. */
    final void notePoll() {
        if (awaitingPoll != null) {
            admitAwaitingPoll();
        }
    }

    private void admitAwaitingPoll() {
        lock();
        try {
            Set<Task> tasks = awaitingPoll;
            awaitingPoll = null;
            if (tasks != null) {
                tasks.forEach(this::schedule);
            }
        } finally {
            unlock();
        }
    }

    /** Runs a call back once the lock is released, so that it may be the application's code and use any verb. */
    public final void afterUnlock(Runnable callBack) {
        callBacks.add(callBack);
    }

    final void runCallBacks() {
        if (!callBacks.isEmpty() && !lock.isHeldByCurrentThread()) {
            for (Runnable callBack = callBacks.poll(); callBack != null; callBack = callBacks.poll()) {
                callBack.run();
            }
        }
    }

    /** Makes a timer fire that long from now, replacing any earlier deadline. */
    public final void arm(Timer timer, long delayNanos) {
        timers.arm(timer, now() + delayNanos);
    }

    /** Stops polling the doorbell of a task that has ended, and forgets it. */
    public void unwatch(Task task) {}

    /** Disarms a timer and forgets it. */
    public final void remove(Timer timer) {
        timers.remove(timer);
    }

    final boolean hasSignals() {
        return signals.get() != null;
    }

    final boolean hasTasks() {
        return turn.first != null || turn.firstDeferred != null;
    }

    /** Schedules what other threads signaled, then what the last cycle deferred. */
    final void admit() {
        if (hasSignals()) {
            admitSignals();
        }
        for (Task task = turn.firstDeferred; task != null; task = turn.firstDeferred) {
            turn.firstDeferred = task.nextDeferred;
            task.nextDeferred = null;
            task.deferred = false;
            schedule(task);
        }
    }

    private void admitSignals() {
        // The stack is newest first; doorbells are served in the order they rang.
        Task oldest = null;
        Task task = signals.getAndSet(null);
        while (task != null) {
            Task older = task.nextSignaled;
            task.nextSignaled = oldest;
            oldest = task;
            task = older;
        }
        while (oldest != null) {
            Task newer = oldest.nextSignaled;
            oldest.nextSignaled = null;
            oldest.signaled = 0;
            schedule(oldest);
            onSignaled(oldest);
            oldest = newer;
        }
    }

    void onSignaled(Task task) {}

    final int runTasks() {
        int ran = 0;
        for (Task task = turn.first; task != null && ran < TASKS_PER_CYCLE; task = turn.first) {
            turn.first = task.next;
            if (turn.first == null) {
                turn.last = null;
            } else {
                task.next = null;
            }
            task.scheduled = false;
            ran++;
            task.run();
        }
        return ran;
    }
}
