package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.memory.DmaRange;
import io.softverbs.provider.memory.SgeList;
import io.softverbs.provider.ring.Cqe;
import io.softverbs.provider.ring.ReceiveRing;

/** The receive that an incoming message is placed in, from its first byte to its completion. */
public final class ReceiveCursor {
    private final Qp qp;
    private final SgeList entries;
    private ReceiveQueue queue;
    private int slot;
    private long capacity;
    private boolean held;
    private int source;
    private int sourceLid;

    public ReceiveCursor(Qp qp) {
        this.qp = qp;
        queue = qp.receiveQueue;
        entries = new SgeList(qp.hca.memoryAccess, qp.counters, queue.ring.memory());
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
        Cq cq = queue.begin(qp, slot, CompletionStatus.SUCCESS);
        if (cq != null) {
            cq.ring().setSource(source, sourceLid, queue.number);
            cq.ring().publishReceive(qp.number, slot, kind, length, immediateOrKey, solicited);
            cq.announce(solicited);
        }
    }

    /** Fails the held receive. The queue pair stays as it is. */
    public void fail(CompletionStatus status, String explanation) {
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
