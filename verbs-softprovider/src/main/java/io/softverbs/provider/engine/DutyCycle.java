package io.softverbs.provider.engine;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The work of a device, in the order in which it is done: tasks, then what has arrived, then timers. It has no thread
 * and no clock; a {@link Runner} calls it, under the engine's lock.
 */
final class DutyCycle {

    // These bound one cycle, so that a poll returns soon however much is queued.
    private static final int TASKS_PER_CYCLE = 64;
    private static final int TIMERS_PER_CYCLE = 256;
    private static final int MAX_TIMER_POSTPONEMENTS = 64;

    final TimerHeap timers = new TimerHeap();

    private final IoDriver io;

    /** The tasks that other threads asked for, newest first. */
    private final AtomicReference<@Nullable Task> signals = new AtomicReference<>();

    private @Nullable Task first;
    private @Nullable Task last;
    private @Nullable Task firstDeferred;
    private @Nullable Task lastDeferred;
    private int timerPostponements;

    DutyCycle(IoDriver io) {
        this.io = io;
    }

    /** Any thread may call it. */
    void signal(Task task) {
        if (Task.SIGNALED.getAndSet(task, 1) == 0) {
            Task newest;
            do {
                newest = signals.get();
                task.nextSignaled = newest;
            } while (!signals.compareAndSet(newest, task));
        }
    }

    void schedule(Task task) {
        if (task.scheduled) {
            return;
        }
        task.scheduled = true;
        if (last == null) {
            first = task;
        } else {
            last.next = task;
        }
        last = task;
    }

    void defer(Task task) {
        if (task.deferred) {
            return;
        }
        task.deferred = true;
        if (lastDeferred == null) {
            firstDeferred = task;
        } else {
            lastDeferred.nextDeferred = task;
        }
        lastDeferred = task;
    }

    /** Any thread may call it. */
    boolean hasSignals() {
        return signals.get() != null;
    }

    boolean hasTasks() {
        return first != null || firstDeferred != null;
    }

    /** Runs a whole cycle, and returns how many things it did. Timers that are due at {@code now} may fire. */
    int doWork(long now) {
        int work = transmit();
        int arrived = io.poll();
        // What has arrived goes before the timers, so that a pause of this process is not taken for the peer's silence.
        if (timers.earliest() <= now
                && ((arrived == 0 && !hasTasks()) || ++timerPostponements > MAX_TIMER_POSTPONEMENTS)) {
            timerPostponements = 0;
            work += fireTimers(now);
        }
        return work + arrived + runScheduled();
    }

    /** Runs the sending half of a cycle, which is all that a post needs. */
    int transmit() {
        admitDeferred();
        if (hasSignals()) {
            admitSignals();
        }
        return runScheduled();
    }

    int fireTimers(long now) {
        return timers.fire(now, TIMERS_PER_CYCLE);
    }

    /** Runs the scheduled tasks, but none that was deferred or signaled, and sends their packets. */
    int runScheduled() {
        int ran = 0;
        for (Task task = first; task != null && ran < TASKS_PER_CYCLE; task = first) {
            first = task.next;
            if (first == null) {
                last = null;
            } else {
                task.next = null;
            }
            task.scheduled = false;
            ran++;
            task.run();
        }
        io.flush();
        return ran;
    }

    private void admitDeferred() {
        for (Task task = firstDeferred; task != null; task = firstDeferred) {
            firstDeferred = task.nextDeferred;
            task.nextDeferred = null;
            task.deferred = false;
            schedule(task);
        }
        lastDeferred = null;
    }

    /** Schedules the signaled tasks in the order in which their doorbells rang. */
    private void admitSignals() {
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
            // Cleared before the task runs, so a doorbell that rings later signals it again.
            oldest.signaled = 0;
            schedule(oldest);
            oldest = newer;
        }
    }
}
