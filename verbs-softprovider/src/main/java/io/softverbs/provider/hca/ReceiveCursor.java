package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.memory.DmaRange;
import io.softverbs.provider.memory.RemoteRange;
import io.softverbs.provider.memory.SgeList;
import io.softverbs.provider.ring.Cqe;
import io.softverbs.provider.ring.ReceiveRing;
import org.jspecify.annotations.Nullable;

/** The receive that an incoming message is placed in, from its first byte to its completion. */
public final class ReceiveCursor {
    private final Qp qp;
    private final SgeList entries;
    private final @Nullable WeakOrder order;
    private ReceiveQueue queue;
    private int slot;
    private long capacity;
    private boolean held;
    private int source;
    private int sourceLid;

    public ReceiveCursor(Qp qp) {
        this.qp = qp;
        queue = qp.receiveQueue;
        order = qp.hca.observer().weakOrderOf(qp);
        entries = new SgeList(order == null ? qp.hca.memoryAccess : order.receives(), qp.counters, queue.ring.memory());
    }

    /** Returns a range for the WRITEs that arrive between the messages of this cursor. */
    public RemoteRange newWriteTarget() {
        return order == null ? qp.newRemoteRange() : new RemoteRange(order.writes(), qp.counters, qp);
    }

    /** The last byte of a WRITE has been given to that range. */
    public void onWriteEnd() {
        if (order != null) {
            order.onMessageEnd();
        }
    }

    /** Unbinds the type 2 window that the message names and returns null, or returns why it cannot. */
    public @Nullable String invalidate(int key, int keyDomain) {
        qp.hca.observer().onRevoking(key);
        return qp.invalidateForPeer(key, keyDomain);
    }

    /** Returns whether a receive has been taken and has not completed. */
    public boolean isHeld() {
        return held;
    }

    /** Looks at the next receive without taking it, and returns whether there is one. */
    @SuppressWarnings("ReferenceEquality") // skipping an equal store skips the collector's barrier
    public boolean peek(ReceiveQueue from) {
        if (!from.hasReceive()) {
            return false;
        }
        if (queue != from) {
            queue = from;
        }
        ReceiveRing ring = from.ring;
        slot = ring.nextSlot();
        capacity = entries.point(ring.memory(), ring.firstEntry(slot), ring.entryCount(slot), from.domain);
        return true;
    }

    /** Takes the receive that {@link #peek} just found. */
    public void take() {
        queue.take();
        held = true;
        qp.counters.increment(Counter.WQE_FETCHES);
    }

    /** Takes the next receive unless one is held already, and returns whether one is held. */
    public boolean hold(ReceiveQueue from) {
        if (!held && peek(from)) {
            take();
        }
        return held;
    }

    public long capacity() {
        return Math.min(capacity, Hca.MAX_MESSAGE);
    }

    public DmaRange buffer() {
        return entries;
    }

    /** Explains that a message of at least that length does not fit. */
    public String explainTooLong(long length, boolean exact) {
        return "a message of " + (exact ? "" : "at least ") + length + " bytes does not fit the " + capacity
                + " bytes of receive " + queue.ring.id(slot) + " on " + qp;
    }

    /** Explains the write to {@link #buffer} that has just failed. */
    public String explainFault() {
        return "receive " + queue.ring.id(slot) + " on " + qp + " cannot be written: " + entries.describeFault();
    }

    /** Sets the source that completions report: a queue pair number, perhaps with the GRH bit, and a LID. */
    public void setSource(int newSource, int lid) {
        source = newSource;
        sourceLid = lid;
    }

    /** Completes the held receive; {@code kind} is one of the kinds of {@link Cqe}. */
    public void complete(int kind, long length, int immediateOrKey, boolean solicited) {
        held = false;
        if (order == null) {
            publish(queue, slot, source, sourceLid, kind, length, immediateOrKey, solicited);
        } else {
            publishAfterPlacement(order, kind, length, immediateOrKey, solicited);
        }
    }

    private void publishAfterPlacement(WeakOrder later, int kind, long length, int immediateOrKey, boolean solicited) {
        ReceiveQueue owner = queue;
        int taken = slot;
        int from = source;
        int lid = sourceLid;
        later.afterPlacement(() -> publish(owner, taken, from, lid, kind, length, immediateOrKey, solicited));
    }

    private void publish(
            ReceiveQueue owner, int taken, int from, int lid, int kind, long length, int word, boolean solicited) {
        Cq cq = owner.begin(qp, taken, CompletionStatus.SUCCESS);
        if (cq != null) {
            cq.ring().setSource(from, lid, owner.number);
            cq.ring().publishReceive(qp.number, taken, kind, length, word, solicited);
            cq.announce(solicited);
        }
    }

    /** Does now what weak ordering has put off of the peer's earlier requests, because the connection is about to end. */
    public void finishAccepted() {
        if (order != null) {
            order.finish();
        }
    }

    /** Fails the held receive, after the completions of the earlier ones. The queue pair stays as it is. */
    public void fail(CompletionStatus status, String explanation) {
        finishAccepted();
        held = false;
        queue.fail(qp, slot, status, qp.attribute(explanation));
    }

    /** Gives up any held receive because the transport stops. In ERR it is flushed; at a reset it gets no completion. */
    public void abandon() {
        if (held && qp.state() == QueuePairState.ERR) {
            fail(CompletionStatus.WR_FLUSH_ERR, qp.explainFlush());
        } else if (held) {
            held = false;
            queue.discard(qp, slot);
        }
    }
}
