package io.softverbs.provider.engine;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What a device knows of time and threads: a lock, a clock, tasks and timers. Whoever holds the lock owns all the
 * device's state; methods need it unless they say that any thread may call them. A {@link Runner} decides which thread
 * runs the work.
 */
public final class Engine {

    /** The timeout of a wait that has none. */
    public static final long FOREVER = Long.MAX_VALUE;

    final EngineLock lock = new EngineLock();
    final DutyCycle cycle;

    private final Runner runner;
    private final Queue<Runnable> callBacks = new ArrayDeque<>(0);
    private final List<Task> awaitingPoll = new ArrayList<>(0);

    Engine(Runner runner, IoDriver io) {
        this.runner = runner;
        cycle = new DutyCycle(io);
    }

    /** Converts a user's timeout, however large or negative. */
    public static long nanos(Duration timeout) {
        if (timeout.isNegative()) {
            return 0;
        }
        return timeout.toSeconds() >= FOREVER / 4_000_000_000L ? FOREVER / 4 : timeout.toNanos();
    }

    /** As {@link #nanos(Duration)}. */
    public static long nanos(long timeout, TimeUnit unit) {
        return nanos(Duration.ofNanos(unit.toNanos(timeout)));
    }

    /** Returns what is left of a timeout that began at that time of the {@link #clock}. Any thread may call it. */
    public long remaining(long timeoutNanos, long start) {
        return timeoutNanos == FOREVER ? FOREVER : Math.max(0, timeoutNanos - (clock() - start));
    }

    /** Returns the time in nanoseconds, which starts near 0 and stands still while the lock is held. */
    public long now() {
        return runner.now();
    }

    /** Returns the time on the same clock, for a thread that does not hold the lock. */
    public long clock() {
        return runner.clock();
    }

    /** Returns the time of day at which {@link #now} was 0, in microseconds since 1970. */
    public long epochMicros() {
        return runner.epochMicros();
    }

    /** Takes the lock for a control verb. Any thread may call it, and calls may nest. */
    public void lock() {
        lock.lock();
    }

    /** Runs the tasks that the verb scheduled, and releases the lock. */
    public void unlock() {
        if (lock.isNested()) {
            lock.unlock();
        } else {
            runner.finishVerb();
        }
    }

    /** Rings a doorbell: the task runs at once if the engine is free, and soon otherwise. Any thread may call it. */
    public void submit(Task task) {
        runner.submit(task);
    }

    /** Rings a doorbell that the next cycle serves, so that posts can gather until then. Any thread may call it. */
    public void signal(Task task) {
        runner.signal(task);
    }

    /** Runs a cycle for an application that has polled in vain, unless another thread is doing so. It takes the lock. */
    public void progress() {
        runner.progress();
    }

    /**
     * As {@link #progress}, for an application that will next wait for an event, and so cannot be relied on to poll again.
     */
    public void progressAndRest() {
        runner.progressAndRest();
    }

    /**
     * Blocks, without the lock, until {@code ready} holds or the time passes, and returns whether it holds.
     * {@code ready} is asked under the lock; whatever makes it true must call {@link Waiters#wake}.
     */
    public boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        return runner.await(waiters, ready, timeoutNanos);
    }

    /** Asks for a task to run, after those already scheduled. */
    public void schedule(Task task) {
        cycle.schedule(task);
    }

    /** Asks for a task to run in the next cycle, once the links have been read and the application has had a turn. */
    public void defer(Task task) {
        cycle.defer(task);
    }

    /** Asks for a task to run when the application next polls or waits, on this device or one that shares its thread. */
    public void scheduleAtPoll(Task task) {
        if (!awaitingPoll.contains(task)) {
            awaitingPoll.add(task);
        }
        runner.expectPoll();
    }

    /** Runs what {@link #scheduleAtPoll} was given. It takes the lock. */
    void onPoll() {
        lock();
        try {
            for (int i = 0; i < awaitingPoll.size(); i++) {
                schedule(awaitingPoll.get(i));
            }
            awaitingPoll.clear();
        } finally {
            unlock();
        }
    }

    /** Makes a timer fire that long from now, replacing any earlier deadline. */
    public void arm(Timer timer, long delayNanos) {
        cycle.timers.arm(timer, now() + delayNanos);
    }

    /** Disarms a timer and forgets it. */
    public void remove(Timer timer) {
        cycle.timers.remove(timer);
    }

    /** Runs a call back once the lock is released, so that it may be the application's code and use any verb. */
    public void afterUnlock(Runnable callBack) {
        callBacks.add(callBack);
    }

    /** Releases the lock, and makes the calls back that have become due. */
    void release() {
        CallBacks due = releaseAndTakeCallBacks();
        if (due != null) {
            due.run();
        }
    }

    /** Releases the lock. If calls back have become due, it returns them for the caller to run. */
    @Nullable
    CallBacks releaseAndTakeCallBacks() {
        try {
            return callBacks.isEmpty() || lock.isNested() ? null : CallBacks.takeOver(callBacks);
        } catch (OutOfMemoryError e) {
            // They stay queued for the next release. Throwing would strand the peers that the caller has yet to run.
            return null;
        } finally {
            lock.unlock();
        }
    }
}
