package io.softverbs.provider.engine;

import org.jspecify.annotations.Nullable;

/** The few doorbells that an engine polls. Between cores a signal costs five more cache misses than the doorbell alone. */
final class Watchlist {
    private static final int SIZE = 4;

    // Replacing at every miss would leave more than SIZE busy queues evicting each other.
    private static final int MISSES_PER_REPLACEMENT = 64;

    private final Engine engine;
    private final @Nullable Task[] tasks = new Task[SIZE];
    private volatile int count;
    private int misses;

    Watchlist(Engine engine) {
        this.engine = engine;
    }

    boolean isEmpty() {
        return count == 0;
    }

    @SuppressWarnings("ReferenceEquality") // tasks have identity
    void add(Task task) {
        if (!(task instanceof Watchable doorbell)) {
            return;
        }
        for (int i = 0; i < count; i++) {
            if (tasks[i] == task) {
                return;
            }
        }
        if (count == SIZE && ++misses % MISSES_PER_REPLACEMENT != 0) {
            return;
        }
        int slot = count < SIZE ? count : misses / MISSES_PER_REPLACEMENT & SIZE - 1;
        drop(slot);
        tasks[slot] = task;
        count = Math.max(count, slot + 1);
        doorbell.setWatched(true);
    }

    /** The task runs once more, for a post that saw it watched. */
    private void drop(int slot) {
        Task task = tasks[slot];
        if (task instanceof Watchable doorbell) {
            doorbell.setWatched(false);
            engine.schedule(task);
        }
        tasks[slot] = null;
    }

    @SuppressWarnings("ReferenceEquality") // tasks have identity
    void remove(Task task) {
        for (int i = 0; i < count; i++) {
            if (tasks[i] == task) {
                drop(i);
                int last = count - 1;
                tasks[i] = tasks[last];
                tasks[last] = null;
                count = last;
                return;
            }
        }
    }

    void clear() {
        for (int i = 0; i < count; i++) {
            drop(i);
        }
        count = 0;
    }

    /** Any thread may call it, for a hint. */
    boolean hasRung() {
        for (int i = 0; i < count; i++) {
            if (tasks[i] instanceof Watchable doorbell && doorbell.hasRung()) {
                return true;
            }
        }
        return false;
    }

    void admit() {
        for (int i = 0; i < count; i++) {
            Task task = tasks[i];
            if (task instanceof Watchable doorbell && doorbell.hasRung()) {
                doorbell.noteDoorbell();
                engine.schedule(task);
            }
        }
    }
}
