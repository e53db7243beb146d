package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.memory.KeyTable;
import io.softverbs.provider.memory.Window;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;
import org.jspecify.annotations.Nullable;

/** Runs the requests that send no packet: binds, invalidations, waits and enables. */
final class LocalOperations {
    private LocalOperations() {}

    /** Returns whether a wait must go on; the queue pair is then woken when that may have changed. */
    static boolean mustWait(Qp qp, SendRing ring, int start) {
        Cq cq = qp.hca.completionQueues.get(ring.intAt(start + Wqe.SEGMENT + Wqe.WAIT_OBJECT));
        if (cq == null || cq.ring.produced() - ring.intAt(start + Wqe.SEGMENT + Wqe.WAIT_INDEX) > 0) {
            return false;
        }
        cq.block(qp);
        return true;
    }

    /** Runs a request and returns null, or returns why it failed. */
    static @Nullable RequestFailure run(Qp qp, SendRing ring, int start, Message request) {
        int at = start + Wqe.SEGMENT;
        if (request.posted.kind == WqeOpcode.Kind.WINDOW) {
            String problem = request.posted == WqeOpcode.BIND
                    ? bind(qp, ring, at, request)
                    : qp.hca.keys().invalidate(request.immediate, qp.domain, null);
            return problem == null ? null : new RequestFailure(CompletionStatus.MW_BIND_ERR, problem);
        }
        int number = ring.intAt(at + Wqe.WAIT_OBJECT);
        boolean found = request.posted == WqeOpcode.CQE_WAIT
                ? qp.hca.completionQueues.get(number) != null
                : enable(qp.hca.queuePairs.get(number), request.posted, ring.intAt(at + Wqe.WAIT_INDEX));
        return found ? null : RequestFailure.malformed("it names no queue that it can act on");
    }

    private static boolean enable(@Nullable Qp target, WqeOpcode operation, int count) {
        if (target == null) {
            return false;
        }
        EnabledCount release =
                operation == WqeOpcode.SEND_ENABLE ? target.sendQueue.release() : target.receiveQueue.release;
        if (release != null) {
            release.raiseTo(count);
            target.wake();
        }
        return release != null;
    }

    private static @Nullable String bind(Qp qp, SendRing ring, int at, Message request) {
        KeyTable keys = qp.hca.keys();
        if (!(keys.find(request.immediate) instanceof Window window) || window.type.value() != request.opmod) {
            return "the window was closed before its bind ran";
        }
        if (window.domain() != qp.domain) {
            return "the window is in another protection domain than " + qp;
        }
        return window.bind(
                qp,
                request.immediate,
                keys.findRegion(ring.intAt(at + Wqe.BIND_REGION_KEY)),
                ring.longAt(at + Wqe.BIND_ADDRESS),
                ring.longAt(at + Wqe.BIND_LENGTH),
                ring.intAt(at + Wqe.BIND_ACCESS));
    }

    /** If this WQE, which will never succeed, is a bind, takes back the key that it announced. */
    static void abandon(Qp qp, SendRing ring, int start) {

        int key = ring.intAt(start + Wqe.IMMEDIATE);
        if (WqeOpcode.ofControl(ring.longAt(start)) == WqeOpcode.BIND
                && qp.hca.keys().find(key) instanceof Window window
                && window.announcedKey() == key) {
            window.announce(window.remoteKey());
        }
    }
}
