package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Waiters;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The completion events that wait to be taken. A queue is listed once, however many it has. */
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
        fired.remove(cq);
    }

    /** Warns of a wait that the completions already queued will not end. */
    public void warnOfMissedCompletions() {
        if (armedOverEntries && !hasEvent()) {
            armedOverEntries = false;
            for (Cq cq : queues) {
                cq.warnIfArmedOverEntries();
            }
        }
    }
}
