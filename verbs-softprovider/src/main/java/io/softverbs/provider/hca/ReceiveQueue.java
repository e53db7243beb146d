package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Counter;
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

    /** The XRC domain of an XRC queue. */
    public final @Nullable Object xrcDomain;

    /** Where an XRC queue completes; the others complete on their queue pair's. */
    public final @Nullable Cq cq;

    @Nullable
    EnabledCount release;

    boolean freesWithoutPoll;

    private final Hca hca;
    private final @Nullable Object handle;
    private int limit;
    private boolean closed;

    private ReceiveQueue(
            Hca hca,
            ReceiveRing ring,
            int domain,
            @Nullable Object handle,
            @Nullable Object xrcDomain,
            @Nullable Cq cq) {
        this.hca = hca;
        this.ring = ring;
        this.domain = domain;
        this.handle = handle;
        this.xrcDomain = xrcDomain;
        this.cq = cq;
        number = handle == null ? 0 : hca.sharedQueues.pick();
    }

    public static ReceiveQueue own(Hca hca, OwnReceiveRing ring, int domain) {
        return new ReceiveQueue(hca, ring, domain, null, null, null);
    }

    public static ReceiveQueue shared(
            Hca hca, SharedReceiveRing ring, int domain, Object handle, @Nullable Object xrcDomain, @Nullable Cq cq) {
        ReceiveQueue queue = new ReceiveQueue(hca, ring, domain, handle, xrcDomain, cq);
        hca.sharedQueues.put(queue.number, queue);
        return queue;
    }

    public boolean freesWithoutPoll() {
        return freesWithoutPoll;
    }

    public boolean isShared() {
        return handle != null;
    }

    /** Returns the enabled count of a managed queue, else null. */
    public @Nullable EnabledCount release() {
        return release;
    }

    boolean hasPosted() {
        return ring.hasPosted();
    }

    public boolean hasReceive() {
        return hasPosted() && (release == null || release.covers(ring.taken()));
    }

    /** Says that it has no receive, after the name of the queue pair that needed one. */
    public String explainEmpty() {
        if (isShared()) {
            return " had no receive posted to its shared receive queue " + Hex.of(number);
        }
        return hasPosted() ? " had no receive enabled, though some are posted" : " had no receive posted";
    }

    void take() {
        ring.take();
        if (limit > 0 && handle != null && ring.doorbell() - ring.taken() < limit) {
            hca.raise(
                    AsyncEvent.Type.SRQ_LIMIT_REACHED,
                    handle,
                    "shared receive queue " + Hex.of(number) + " has fewer than " + limit + " receives left");
            limit = 0;
        }
    }

    public int limit() {
        return limit;
    }

    public void armLimit(int newLimit) {
        limit = newLimit;
    }

    /** Begins the CQE of a taken receive, and returns its queue, or null if there is to be none. */
    @Nullable
    Cq begin(Qp qp, int slot, CompletionStatus status) {
        if (closed) {
            return null;
        }
        Cq target = Objects.requireNonNull(cq != null ? cq : qp.receiveCq);
        boolean begun = target.begin(qp, freesWithoutPoll ? null : ring.slots(), slot, ring.id(slot));
        if (freesWithoutPoll) {
            ring.slots().release(slot);
        }
        report(qp, slot, status, begun ? target : null);
        return begun ? target : null;
    }

    /** Ends a taken receive without a completion. */
    void discard(Qp qp, int slot) {
        ring.slots().discard(slot);
        report(qp, slot, CompletionStatus.WR_FLUSH_ERR, null);
    }

    private void report(Qp qp, int slot, CompletionStatus status, @Nullable Cq target) {
        QueueMonitor monitor = hca.monitor();
        if (monitor != null) {
            monitor.onReceiveFinished(qp, ring, slot, status, target);
        }
    }

    void fail(Qp qp, int slot, CompletionStatus status, String explanation) {
        Cq target = begin(qp, slot, status);
        if (target != null) {
            qp.counters.increment(Counter.ERROR_COMPLETIONS);
            target.ring.publishError(qp.number, slot, false, status, qp.attribute(explanation));
            target.announce(true);
        }
    }

    /** Closes a shared queue. An XRC queue can close while a message is landing in it. */
    public void close() {
        closed = true;
        hca.sharedQueues.remove(number);
        if (cq != null) {
            cq.ring.purge(ring.slots());
        }
    }

    void flush(Qp qp) {
        while (hasPosted()) {
            int slot = ring.nextSlot();
            ring.take();
            fail(qp, slot, CompletionStatus.WR_FLUSH_ERR, qp.explainFlush());
        }
    }
}
