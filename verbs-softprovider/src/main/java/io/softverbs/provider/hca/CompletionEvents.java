package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Waiters;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The events of one completion channel that wait to be taken. A queue with several is listed once, and counts them. */
public final class CompletionEvents {
    private static final int QUEUES_QUICK_TO_CHECK = 64;

    public final Waiters waiters = new Waiters();
    final Set<Cq> queues = new LinkedHashSet<>();

    /** Set by any thread that arms a queue which already holds completions. */
    volatile boolean armedOverEntries;

    /** How many threads have been waiting for more than a second. */
    int longWaits;

    private final Deque<Cq> fired = new ArrayDeque<>();
    private long nextCheck;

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

    /** Adds 1 when a thread goes on waiting after a second, and -1 when it stops. */
    public void countLongWait(int change) {
        longWaits += change;
    }

    /** Warns if the caller, which has waited a second, awaits the completion of an unsignaled request. */
    public void checkForUnsignaledWait(Hca hca) {
        if (!hasEvent()) {
            UnsignaledWaitCheck.judge(hca, queues);
        }
    }

    /** Warns if the caller has just waited in vain although a queue holds completions. */
    public void checkForLostWakeUp(long waitedNanos, long now) {
        if (hasEvent() || (queues.size() > QUEUES_QUICK_TO_CHECK && now < nextCheck)) {
            return;
        }
        nextCheck = now + StallTimer.PATIENCE_NANOS;
        armedOverEntries = false;
        for (Cq cq : queues) {
            if (cq.checkForLostWakeUp(waitedNanos)) {
                armedOverEntries = true;
            }
        }
    }
}
