package io.softverbs.provider.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The threads of a simulation, oldest first. It finds one that can go on, or else moves the devices and the clock. */
final class RunQueue {
    /** This many empty polls with nothing else going on are a deadlock. At their usual cost they take 5 s in all. */
    private static final int MAX_FUTILE_POLLS = 50_000;

    private final SimulatedRunner runner;
    private final Engine engine;
    private final HoldUps holdUps;

    /** The main thread, and then the spawned ones. It changes only under the engine's lock. */
    private final List<ScheduledThread> threads = new ArrayList<>();

    private final List<ScheduledThread> candidates = new ArrayList<>();
    private int futilePolls;
    private boolean deadlocked;

    RunQueue(SimulatedRunner runner, HoldUps holdUps, ScheduledThread main) {
        this.runner = runner;
        this.holdUps = holdUps;
        engine = runner.engine;
        threads.add(main);
    }

    void add(ScheduledThread thread) {
        threads.add(thread);
        threads.get(1).watchesMain = true;
    }

    void removeEnded() {
        engine.lock.lock();
        try {
            if (threads.removeIf(ScheduledThread::hasEnded) && hasSpawned()) {
                threads.get(1).watchesMain = true;
            }
        } finally {
            engine.lock.unlock();
        }
    }

    boolean hasSpawned() {
        return threads.size() > 1;
    }

    List<ScheduledThread> spawned() {
        return threads.subList(1, threads.size());
    }

    boolean any(Predicate<ScheduledThread> test) {
        for (int i = 1; i < threads.size(); i++) {
            if (!threads.get(i).ended && test.test(threads.get(i))) {
                return true;
            }
        }
        return false;
    }

    boolean isPaused(ScheduledThread thread) {
        return thread.node != null && thread.node.pausedUntil > runner.now();
    }

    void onProgress() {
        futilePolls = 0;
    }

    void onEmptyPoll(ScheduledThread thread) {
        futilePolls = thread.polling.readClock ? 0 : futilePolls + 1;
        thread.polling.readClock = false;
    }

    /** Returns whether the last {@link #chooseOrAdvance} found that nothing more can happen. */
    boolean isDeadlocked() {
        boolean found = deadlocked;
        deadlocked = false;
        return found;
    }

    /** Returns a thread that can go on now. If there is none, it runs one cycle or moves the clock, and returns null. */
    @Nullable
    ScheduledThread chooseOrAdvance() {
        ScheduledThread chosen = null;
        engine.lock();
        try {
            removeEnded();
            chosen = choose();
            if (chosen == null && !runner.runCycle()) {
                advance();
            }
            return chosen;
        } finally {
            // A call back could wait, and the choice would be stale by the time it returned.
            if (chosen == null) {
                engine.release();
            } else {
                engine.lock.unlock();
            }
        }
    }

    private @Nullable ScheduledThread choose() {
        candidates.clear();
        for (int i = 0; i < threads.size(); i++) {
            ScheduledThread thread = threads.get(i);
            Wait wait = thread.wait;
            if (thread.stopped) {
                return thread;
            }
            if (wait != null
                    && !isPaused(thread)
                    && (wait.isOver() || (wait.kind == Wait.Kind.BLOCKED && thread.isInterrupted()))) {
                candidates.add(thread);
            }
        }
        if (candidates.isEmpty()) {
            return null;
        }
        ScheduledThread chosen = candidates.get(holdUps.pick(candidates.size()));
        if (chosen.wait != null) {
            chosen.wait.chosen = true;
        }
        return chosen;
    }

    /** Ends the waits whose time has come, now that the devices have nothing left to do at this instant, or moves on. */
    private void advance() {
        long now = runner.now();
        long nextEvent = engine.cycle.timers.nextDeadline();
        long nextPoll = Timer.NEVER;
        for (int i = 0; i < threads.size(); i++) {
            ScheduledThread thread = threads.get(i);
            Wait wait = thread.wait;
            if (wait == null) {
                continue;
            }
            if (thread.node != null && isPaused(thread)) {
                nextEvent = Math.min(nextEvent, thread.node.pausedUntil);
            } else if (wait.deadline <= now) {
                wait.expired = true;
                nextPoll = now;
            } else if (wait.kind == Wait.Kind.POLLING || wait.kind == Wait.Kind.HELD_UP) {
                nextPoll = Math.min(nextPoll, wait.deadline);
            } else {
                nextEvent = Math.min(nextEvent, wait.deadline);
            }
        }
        if (nextEvent != Timer.NEVER) {
            futilePolls = 0;
        }
        long next = Math.min(nextEvent, nextPoll);
        if (next == Timer.NEVER || futilePolls >= MAX_FUTILE_POLLS) {
            futilePolls = 0;
            deadlocked = true;
        } else {
            runner.advanceTo(next);
        }
    }

    /** Returns what each thread waits for, on a line of its own, and then their stacks. */
    String describe() {
        StringBuilder waits = new StringBuilder();
        StringBuilder stacks = new StringBuilder();
        for (ScheduledThread thread : threads) {
            Wait wait = thread.wait;
            if (wait != null && !thread.ended && !wait.awaited.equals(SimulatedRunner.END_OF_RUN)) {
                boolean polls = wait.kind == Wait.Kind.POLLING || thread.history.last == Step.IDLE;
                waits.append(waits.isEmpty() ? ": " : "; ").append(thread);
                waits.append(polls && wait.kind != Wait.Kind.BLOCKED ? " polls in vain" : " waits for " + wait.awaited);
                stacks.append("\n  ").append(thread).append(thread.describeStack());
            }
        }
        return waits.append(stacks).toString();
    }
}
