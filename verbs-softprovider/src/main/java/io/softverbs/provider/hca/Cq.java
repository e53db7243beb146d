package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;
import io.softverbs.provider.engine.Waiters;
import io.softverbs.provider.ring.CompletionRing;
import io.softverbs.provider.ring.SlotOwner;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The device's side of a completion queue. */
public final class Cq {
    private static final int ARMED_SOLICITED = 1;
    private static final int ARMED_ANY = 2;

    public final int number;
    public final CompletionRing ring;
    public final Waiters waiters = new Waiters();
    public final WaitBase round = new WaitBase();

    /** The application's object, which events name. */
    public final Object handle;

    /** Null unless it has a channel. */
    public final @Nullable LostWakeUpCheck lostWakeUps;

    /** What the application calls it, or nothing. */
    public volatile String name = "";

    int pendingEvents;

    private final Hca hca;
    private final @Nullable CompletionEvents channel;
    private final boolean timestamps;
    private final boolean ignoresOverrun;
    private final AtomicInteger armed = new AtomicInteger();
    private final List<Qp> blocked = new ArrayList<>(0);
    private volatile @Nullable String overrun;

    public Cq(Hca hca, Object handle, CompletionQueueConfig config, int capacity, @Nullable CompletionEvents channel) {
        this.hca = hca;
        this.handle = handle;
        this.channel = channel;
        timestamps = config.hasTimestamps();
        ignoresOverrun = config.ignoresOverrun();
        ring = new CompletionRing(capacity);
        number = hca.completionQueues.pick();
        hca.completionQueues.put(number, this);
        lostWakeUps = channel == null ? null : new LostWakeUpCheck();
        if (channel != null) {
            channel.queues.add(this);
            armed.set(channel.waiters.hasHandler() ? ARMED_ANY : 0);
        }
    }

    public boolean ignoresOverrun() {
        return ignoresOverrun;
    }

    /** Returns how it overran, or null if it has not. Any thread may call it. */
    public @Nullable String overrun() {
        return overrun;
    }

    /** Begins a CQE; if there is no room for it, fails the queue pair and returns false. */
    boolean begin(Qp qp, @Nullable SlotOwner owner, int slot, long id) {
        if (ignoresOverrun) {
            ring.discardOldestIfFull();
        } else if (overrun != null || ring.isFull()) {
            if (owner != null) {
                owner.discard(slot);
            }
            qp.failSoon(recordOverrun());
            return false;
        }
        ring.begin(owner, slot, id, timestamps ? Math.max(1, hca.engine().now()) : 0);
        qp.counters.increment(Counter.COMPLETIONS);
        return true;
    }

    private String recordOverrun() {
        String reason = overrun;
        if (reason == null) {
            reason = this + " overran: a completion arrived while all its " + ring.capacity()
                    + " entries were unpolled; poll sooner, or size it for all the requests that report to it";
            overrun = reason;
            hca.raise(AsyncEvent.Type.CQ_ERR, handle, reason);
            hca.log().warn(reason);
            waiters.wake();
        }
        return reason;
    }

    /** Tells whoever waits for the CQE that was just published; errors and solicited receives are urgent. */
    void announce(boolean urgent) {
        waiters.wake();
        if (!blocked.isEmpty()) {
            for (int i = 0; i < blocked.size(); i++) {
                blocked.get(i).wake();
            }
            blocked.clear();
        }
        if (channel != null) {
            // Arming takes no lock: either the armer's next poll sees the CQE, or this sees the arming.
            VarHandle.fullFence();
            int level = armed.get();
            if (level == ARMED_ANY || (level == ARMED_SOLICITED && urgent)) {
                armed.set(0);
                channel.fire(this);
            }
        }
    }

    /** Asks for one event. Any thread may call it. */
    public void arm(boolean solicitedOnly) {
        if (solicitedOnly) {
            armed.compareAndSet(0, ARMED_SOLICITED);
        } else {
            armed.set(ARMED_ANY);
        }
        VarHandle.fullFence();
        if (channel != null && lostWakeUps != null && ring.hasEntry()) {
            lostWakeUps.onArm();
            channel.armedOverEntries = true;
        }
    }

    /** Judges the caller's fruitless wait on the channel, and returns whether a later one needs judging too. */
    boolean checkForLostWakeUp(long waitedNanos) {
        if (lostWakeUps == null || armed.get() != ARMED_ANY || !ring.hasEntry() || !lostWakeUps.concernsCaller()) {
            return false;
        }
        long now = hca.engine().now();
        if (!lostWakeUps.confirms(now - waitedNanos, now)) {
            return true;
        }
        String warning = "waiting for an event from " + this + ", which is armed but already holds completions; those"
                + " raise no event, so poll until empty after arming";
        hca.log().warn(warning);
        return false;
    }

    /** Wakes the queue pair at the next CQE. */
    void block(Qp qp) {
        if (!blocked.contains(qp)) {
            // Those that were reset or closed since they began to wait would pile up on a silent queue.
            blocked.removeIf(other -> other.state() == QueuePairState.RESET);
            blocked.add(qp);
        }
    }

    public void close() {
        hca.completionQueues.remove(number);
        if (channel != null) {
            channel.remove(this);
        }
        waiters.wake();
    }

    @Override
    public String toString() {
        return "CQ " + Hex.of(number) + Names.suffix(name);
    }
}
