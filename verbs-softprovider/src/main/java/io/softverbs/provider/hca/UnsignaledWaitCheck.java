package io.softverbs.provider.hca;

import io.softverbs.api.QueuePairState;
import java.util.Collection;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Warns a thread that has waited a second for a completion when the last request that it posted was unsignaled, and
 * nothing that is posted can give one. A thread that polls is not judged, since it may have other work.
 */
public final class UnsignaledWaitCheck {
    private UnsignaledWaitCheck() {}

    /** Judges the calling thread's wait for any of these queues; the caller holds the engine's lock. */
    public static void judge(Hca hca, Collection<Cq> awaited) {
        for (Cq cq : awaited) {
            if (cq.ring().hasEntry()) {
                return;
            }
        }
        for (ReceiveQueue queue : hca.sharedQueues.toList()) {
            if (isAmong(queue.xrcCq(), awaited) && mayComplete(queue)) {
                return;
            }
        }
        Qp suspect = null;
        for (Qp qp : hca.queuePairs.toList()) {
            boolean sendsHere = isAmong(qp.sendQueue.cq, awaited);
            if ((sendsHere && (!qp.sendQueue.isIdle() || qp.sendQueue.hasUnfetched()))
                    || (isAmong(qp.receiveCq, awaited) && mayComplete(qp.receiveQueue))) {
                return;
            }
            if (sendsHere
                    && qp.state() == QueuePairState.RTS
                    && qp.sendQueue.finishedRequests() != 0
                    && qp.sendQueue.lastPost.isUnsignaledAndByCaller()) {
                suspect = qp;
            }
        }
        if (suspect != null && suspect.isFirst(Qp.Warning.UNSIGNALED_WAIT)) {
            warn(suspect);
        }
    }

    private static void warn(Qp qp) {
        SendQueue queue = qp.sendQueue;
        qp.log()
                .warn("waiting for a completion on "
                        + Objects.requireNonNull(queue.cq).cq()
                        + ", to which no outstanding request reports; request "
                        + queue.ring.id(queue.finishedRequests() - 1)
                        + " on " + qp + " has finished without one because it is unsignaled, so post it signaled()");
    }

    private static boolean isAmong(@Nullable CqAttachment attachment, Collection<Cq> queues) {
        return attachment != null && queues.contains(attachment.cq());
    }

    private static boolean mayComplete(ReceiveQueue queue) {
        return queue.ring.hasPosted() || queue.isFillingReceive();
    }
}
