package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;
import io.softverbs.provider.engine.Waiters;
import io.softverbs.provider.ring.CqeReader;
import io.softverbs.provider.ring.CqeRing;
import io.softverbs.provider.ring.WorkRing;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The device's side of a completion queue. */
public final class Cq {

    public final int number;

    public final Waiters waiters = new Waiters();
    /** The base of the CQE_WAIT requests that name it. */
    public final WaitBase waitBase = new WaitBase();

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
    /** Set if it ignores overruns, in which case the device makes room by dropping the oldest CQE. */
    private final @Nullable CqeReader overwrittenReader;
    /** The queue pairs whose CQE_WAIT needs another CQE from here. */
    private final List<Qp> blocked = new ArrayList<>(0);

    private volatile @Nullable String overrun;
    private CqeRing ring;
    /** The arm word as it was at the last event. The queue is armed when the word differs from this. */
    private long servedArmWord;

    public Cq(
            Hca hca,
            Object handle,
            CompletionQueueConfig config,
            CqeRing ring,
            CqeReader reader,
            @Nullable CompletionEvents channel) {
        this.hca = hca;
        this.handle = handle;
        this.channel = channel;
        timestamps = config.hasTimestamps();
        overwrittenReader = config.ignoresOverrun() ? reader : null;
        this.ring = ring;
        number = hca.completionQueues.pick();
        hca.completionQueues.put(number, this);
        lostWakeUps = channel == null ? null : new LostWakeUpCheck();
        if (channel != null) {
            channel.queues.add(this);
        }
    }

    public boolean ignoresOverrun() {
        return overwrittenReader != null;
    }

    CqeRing ring() {
        return ring;
    }

    /** Goes on in the ring of a resize. */
    public void setRing(CqeRing resized) {
        ring = resized;
    }

    /** Returns how it overran, or null if it has not. Any thread may call it. */
    public @Nullable String overrun() {
        return overrun;
    }

    /**
     * Finishes the request in a slot, and begins its CQE. If there is no room for that, it fails the queue pair and
     * returns false.
     */
    boolean begin(Qp qp, WorkRing queue, int queueIndex, int slot, CompletionStatus status) {
        if (overwrittenReader != null && ring.isFull()) {
            overwrittenReader.dropOldest();
        }
        if (overrun != null || ring.isFull()) {
            qp.failOnLostCompletion(recordOverrun());
            qp.finishUnreported(queue, slot, status);
            queue.giveBack(slot);
            return false;
        }
        ring.begin(queueIndex, slot, timestamps ? Math.max(1, hca.engine().now()) : 0);
        hca.observer().onFinished(qp, queue, slot, status, this);
        if (queue.freesWithoutPoll()) {
            ring.setId(queue.id(slot));
            queue.release(slot);
        }
        qp.counters.increment(Counter.COMPLETIONS);
        return true;
    }

    /** Publishes the begun CQE as an error. */
    void publishError(Qp qp, int slot, boolean send, CompletionStatus status, String explanation) {
        qp.counters.increment(Counter.ERROR_COMPLETIONS);
        ring.publishError(qp.number, slot, send, status, explanation);
        announce(true);
    }

    private String recordOverrun() {
        String reason = overrun;
        if (reason == null) {
            reason = this + " overran: a completion arrived while all its " + ring.capacity()
                    + " entries were unpolled; poll sooner, or size it for all the requests that report to it";
            overrun = reason;
            hca.events().raise(AsyncEvent.Type.CQ_ERR, handle, reason);
            hca.log().warn(reason);
            waiters.wake();
        }
        return reason;
    }

    /** Tells whoever waits for the CQE that was just published; errors and solicited receives are urgent. */
    void announce(boolean urgent) {
        hca.observer().onPublished(ring);
        waiters.wake();
        if (!blocked.isEmpty()) {
            for (int i = 0; i < blocked.size(); i++) {
                blocked.get(i).wake();
            }
            blocked.clear();
        }
        if (channel != null) {
            // The application arms, fences and polls. So its poll sees the CQE, or this sees the arming.
            VarHandle.fullFence();
            long armWord = ring.armWord();
            if (isArmedForAny(armWord) || (urgent && armWord != servedArmWord)) {
                servedArmWord = armWord;
                channel.fire(this);
            }
        }
    }

    /** Returns whether the application is likely to wait for an event next. Any thread may ask, and gets only a hint. */
    public boolean expectsWait() {
        return channel != null && (ring.armWord() != servedArmWord || channel.waiters.hasHandler());
    }

    private boolean isArmedForAny(long armWord) {
        return (armWord >>> 32) != (servedArmWord >>> 32);
    }

    /** Notes that the application has armed it while it held completions. Any thread may call it. */
    public void onArmedOverEntries() {
        if (channel != null && lostWakeUps != null) {
            lostWakeUps.onArm();
            channel.armedOverEntries = true;
        }
    }

    /** Judges the caller's fruitless wait on the channel, and returns whether a later one needs judging too. */
    boolean checkForLostWakeUp(long waitedNanos) {
        if (lostWakeUps == null
                || !isArmedForAny(ring.armWord())
                || !ring.hasEntry()
                || !lostWakeUps.concernsCaller()) {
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
            // Queue pairs that were reset or closed while they waited would pile up here if no CQE ever came.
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
