package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Hex;
import java.util.HashSet;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Lists the work queues that report to a completion queue, for the explanation of its overrun. */
final class CqUsers {
    private static final int MAX_NAMED = 8;

    private final Cq cq;
    private final StringJoiner names = new StringJoiner(", ");
    private final Set<ReceiveQueue> sharedQueues = new HashSet<>();
    private int count;
    private long depth;

    private CqUsers(Cq cq) {
        this.cq = cq;
    }

    static String describe(Hca hca, Cq cq) {
        CqUsers users = new CqUsers(cq);
        hca.queuePairs.toList().forEach(users::addQueuePair);
        for (ReceiveQueue queue : hca.sharedQueues.toList()) {
            if (users.sharedQueues.contains(queue) || users.isHere(queue.xrcCq())) {
                users.add("SRQ " + Hex.of(queue.number), 0, queue.ring.capacity());
            }
        }
        return users.names + (users.count > MAX_NAMED ? " and " + (users.count - MAX_NAMED) + " more" : "") + "; "
                + users.depth + " in all";
    }

    private void addQueuePair(Qp qp) {
        boolean sends = isHere(qp.sendQueue.cq);
        boolean receives = isHere(qp.receiveCq);
        if (receives && qp.receiveQueue.isShared()) {
            sharedQueues.add(qp.receiveQueue);
        }
        if (sends || receives) {
            add(
                    qp,
                    sends ? qp.sendQueue.ring.capacity() : 0,
                    receives && !qp.receiveQueue.isShared() ? qp.receiveQueue.ring.capacity() : 0);
        }
    }

    private void add(Object owner, int sends, int receives) {
        depth += (long) sends + receives;
        if (count++ < MAX_NAMED) {
            names.add(owner + " (" + sends + " sends, " + receives + " receives)");
        }
    }

    private boolean isHere(@Nullable CqAttachment attachment) {
        return attachment != null && attachment.cq().number == cq.number;
    }
}
