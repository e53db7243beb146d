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
    private @Nullable UnannouncedCompletions unannounced;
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
                    + " entries were unpolled; poll sooner, or size it for all the requests that report to it: "
                    + CqUsers.describe(hca, this);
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
            } else if (channel.longWaits > 0) {
                watchUnannounced();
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

    /** Says how it is armed, in words that follow "which". */
    private String describeArming() {
        long armWord = ring.armWord();
        if (isArmedForAny(armWord)) {
            return "is armed but already holds completions; those raise no event, so poll until empty after arming";
        }
        if (armWord != servedArmWord) {
            return "holds completions, but is armed for solicited ones only; send with solicited(), or arm it with requestNotification()";
        }
        return armWord == 0
                ? "holds completions but was never armed; call requestNotification() before they arrive"
                : "holds completions but was not armed again after its last event; each requestNotification() gives one event";
    }

    /** Warns if the completions that it holds stay unpolled for a second, while a thread waits on the channel. */
    private void watchUnannounced() {
        if (unannounced == null && channel != null) {
            unannounced = new UnannouncedCompletions(hca, this, channel);
        }
        if (unannounced != null) {
            unannounced.watch();
        }
    }

    /** Judges the caller's fruitless wait on the channel, and returns whether a later one needs judging too. */
    boolean checkForLostWakeUp(long waitedNanos) {
        if (lostWakeUps == null || !ring.hasEntry()) {
            return false;
        }
        if (!isArmedForAny(ring.armWord())) {
            if (waitedNanos > 0 && lostWakeUps.hasNoOtherPoller()) {
                warnOfLostWakeUp();
            } else if (channel != null && channel.longWaits > 0) {
                watchUnannounced();
            }
            return false;
        }
        if (!lostWakeUps.concernsCaller()) {
            return false;
        }
        long now = hca.engine().now();
        if (!lostWakeUps.confirms(now - waitedNanos, now)) {
            return true;
        }
        warnOfLostWakeUp();
        return false;
    }

    void warnOfLostWakeUp() {
        if (lostWakeUps != null && lostWakeUps.isFirstWarning()) {
            hca.log().warn("waiting for an event from " + this + ", which " + describeArming());
        }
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
        if (unannounced != null) {
            hca.engine().remove(unannounced);
        }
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
