package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Waiters;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The events of one completion channel that wait to be taken. A queue with several is listed once, and counts them. */
public final class CompletionEvents {
    public final Waiters waiters = new Waiters();
    final Set<Cq> queues = new LinkedHashSet<>();

    /** Set by any thread that arms a queue which already holds completions. */
    volatile boolean armedOverEntries;

    private final Deque<Cq> fired = new ArrayDeque<>();

    void fire(Cq cq) {
        if (cq.pendingEvents++ == 0) {
            fired.addLast(cq);
        }
        waiters.wake();
    }

    public boolean hasEvent() {
        return !fired.isEmpty();
    }

    public @Nullable Cq take() {
        Cq cq = fired.pollFirst();
        if (cq != null && --cq.pendingEvents > 0) {
            fired.addLast(cq);
        }
        return cq;
    }

    void remove(Cq cq) {
        queues.remove(cq);
        if (cq.pendingEvents > 0) {
            fired.remove(cq);
        }
    }

    /** Gives each queue an event, so that a new handler finds them all. */
    public void fireAll() {
        queues.forEach(this::fire);
    }

    /** Returns whether a queue was armed while it held completions. Any thread may call it. */
    public boolean mayLoseWakeUp() {
        return armedOverEntries;
    }

    /** Warns if the caller has just waited in vain because it left completions in an armed queue. */
    public void checkForLostWakeUp(long waitedNanos) {
        if (hasEvent()) {
            return;
        }
        armedOverEntries = false;
        for (Cq cq : queues) {
            if (cq.checkForLostWakeUp(waitedNanos)) {
                armedOverEntries = true;
            }
        }
    }
}
