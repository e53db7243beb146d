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

    private final RewindingQueue<Task> scheduled = new RewindingQueue<>();
    private final RewindingQueue<Task> deferred = new RewindingQueue<>();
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
        if (!task.scheduled) {
            scheduled.add(task);
            task.scheduled = true;
        }
    }

    void defer(Task task) {
        if (!task.deferred) {
            deferred.add(task);
            task.deferred = true;
        }
    }

    /** Runs what a control verb scheduled. The verb may have closed the owner of a task, so it keeps none alive. */
    int finishVerb() {
        int ran = runScheduled();
        scheduled.forgetTaken();
        deferred.forgetTaken();
        return ran;
    }

    /** Any thread may call it. */
    boolean hasSignals() {
        return signals.get() != null;
    }

    boolean hasTasks() {
        return !scheduled.isEmpty() || !deferred.isEmpty();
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
        // Posts go first, so that an acknowledgement that was deferred for a reply does not leave just before it.
        if (hasSignals()) {
            admitSignals();
        }
        admitDeferred();
        return runScheduled();
    }

    int fireTimers(long now) {
        return timers.fire(now, TIMERS_PER_CYCLE);
    }

    /** Runs the scheduled tasks, but none that was deferred or signaled, and sends their packets. */
    private int runScheduled() {
        int ran = 0;
        while (ran < TASKS_PER_CYCLE && !scheduled.isEmpty()) {
            Task task = scheduled.remove();
            task.scheduled = false;
            ran++;
            task.run();
        }
        io.flush();
        return ran;
    }

    private void admitDeferred() {
        while (!deferred.isEmpty()) {
            Task task = deferred.remove();
            task.deferred = false;
            schedule(task);
        }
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
        try {
            while (oldest != null) {
                task = oldest;
                oldest = clearSignal(task);
                schedule(task);
            }
        } finally {
            // If the heap was too full to schedule one, the others must still be free to be signaled again.
            while (oldest != null) {
                oldest = clearSignal(oldest);
            }
        }
    }

    /** Lets a later doorbell signal a task again, and returns the task that was signaled after it. */
    private static @Nullable Task clearSignal(Task task) {
        Task newer = task.nextSignaled;
        task.nextSignaled = null;
        task.signaled = 0;
        return newer;
    }
}
