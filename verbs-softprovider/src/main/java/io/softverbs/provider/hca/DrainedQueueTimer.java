package io.softverbs.provider.hca;

import org.jspecify.annotations.Nullable;

/** Warns of requests that wait in a send queue which was drained and never started again. */
final class DrainedQueueTimer extends StallTimer {
    private final Qp qp;

    DrainedQueueTimer(Qp qp) {
        super(qp.engine(), qp.log());
        this.qp = qp;
    }

    @Override
    protected @Nullable String describeStall() {
        SendQueue queue = qp.sendQueue;
        return queue.hasUnfetched()
                ? "request " + queue.ring.id(queue.fetchedRequests()) + " has waited for a second on " + qp
                        + ", which is in SQD; move it to RTS"
                : null;
    }
}
