package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.ring.OwnReceiveRing;
import io.softverbs.provider.ring.ReceiveRing;
import io.softverbs.provider.ring.SharedReceiveRing;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The device's side of a receive queue: a queue pair's own, or a shared one. */
public final class ReceiveQueue {
    public final ReceiveRing ring;

    /** The protection domain of the receives' keys. */
    public final int domain;

    /** The number of a shared queue, else 0. */
    public final int number;

    private final Hca hca;
    private final @Nullable Sharing sharing;
    private @Nullable EnabledCount enabled;
    private int limit;
    /** How many receives have been taken for a message that has not ended. */
    private int filling;

    private boolean closed;

    /**
     * What only a shared queue has.
     *
     * @param handle the application's object, which events name
     * @param xrcCq where an XRC queue completes; the others complete on the CQ of the queue pair that took the receive
     */
    public record Sharing(
            Object handle,
            @Nullable Object xrcDomain,
            @Nullable CqAttachment xrcCq) {}

    private ReceiveQueue(Hca hca, ReceiveRing ring, int domain, @Nullable Sharing sharing) {
        this.hca = hca;
        this.ring = ring;
        this.domain = domain;
        this.sharing = sharing;
        number = sharing == null ? 0 : hca.sharedQueues.pick();
    }

    public static ReceiveQueue own(Hca hca, OwnReceiveRing ring, int domain, boolean managed) {
        ReceiveQueue queue = new ReceiveQueue(hca, ring, domain, null);
        queue.enabled = managed ? new EnabledCount() : null;
        return queue;
    }

    public static ReceiveQueue shared(Hca hca, SharedReceiveRing ring, int domain, Sharing sharing) {
        ReceiveQueue queue = new ReceiveQueue(hca, ring, domain, sharing);
        hca.sharedQueues.put(queue.number, queue);
        return queue;
    }

    public boolean isShared() {
        return sharing != null;
    }

    /** Returns the XRC domain of an XRC queue, else null. */
    public @Nullable Object xrcDomain() {
        return sharing == null ? null : sharing.xrcDomain;
    }

    /** Returns where an XRC queue completes, else null. */
    @Nullable
    CqAttachment xrcCq() {
        return sharing == null ? null : sharing.xrcCq;
    }

    /** Returns the enabled count of a managed queue, else null. */
    public @Nullable EnabledCount enabled() {
        return enabled;
    }

    public boolean hasReceive() {
        return ring.hasPosted() && (enabled == null || enabled.covers(ring.taken()));
    }

    /** Returns whether a message is being placed in one of its receives, whose WQE the device may then read again. */
    public boolean isFillingReceive() {
        return filling > 0;
    }

    /** Says that it has no receive. The text follows the name of the queue pair that needed one. */
    public String explainEmpty() {
        if (isShared()) {
            return " had no receive posted to its shared receive queue " + Hex.of(number);
        }
        return ring.hasPosted()
                ? " had no receive enabled, though receive " + ring.id(ring.nextSlot()) + " is posted"
                : " had no receive posted";
    }

    void take() {
        ring.take();
        filling++;
        if (limit > 0 && sharing != null && ring.doorbell() - ring.taken() < limit) {
            String explanation =
                    "shared receive queue " + Hex.of(number) + " has fewer than " + limit + " receives left";
            hca.events().raise(AsyncEvent.Type.SRQ_LIMIT_REACHED, sharing.handle, explanation);
            limit = 0;
        }
    }

    public int limit() {
        return limit;
    }

    public void armLimit(int newLimit) {
        limit = newLimit;
    }

    /** Begins the CQE of a taken receive and returns its completion queue, or returns null if there is to be none. */
    @Nullable
    Cq begin(Qp qp, int slot, CompletionStatus status) {
        filling--;
        if (closed) {
            return null;
        }
        CqAttachment target =
                sharing != null && sharing.xrcCq != null ? sharing.xrcCq : Objects.requireNonNull(qp.receiveCq);
        return target.cq().begin(qp, ring, target.queueIndex(), slot, status) ? target.cq() : null;
    }

    /** Ends a taken receive without a completion. */
    void discard(Qp qp, int slot) {
        filling--;
        qp.finishUnreported(ring, slot, CompletionStatus.WR_FLUSH_ERR);
        ring.giveBack(slot);
    }

    /** Ends a taken receive with an error completion. */
    void fail(Qp qp, int slot, CompletionStatus status, String explanation) {
        Cq target = begin(qp, slot, status);
        if (target != null) {
            target.publishError(qp, slot, false, status, explanation);
        }
    }

    void flush(Qp qp) {
        String explanation = qp.explainFlush();
        while (ring.hasPosted()) {
            int slot = ring.nextSlot();
            take();
            fail(qp, slot, CompletionStatus.WR_FLUSH_ERR, explanation);
        }
    }

    /** Starts a managed queue again, with nothing enabled. */
    void reset() {
        enabled = enabled == null ? null : new EnabledCount();
    }

    /** Closes a shared queue. An XRC queue can close while a message is being placed in one of its receives. */
    public void close() {
        closed = true;
        hca.sharedQueues.remove(number);
    }
}
