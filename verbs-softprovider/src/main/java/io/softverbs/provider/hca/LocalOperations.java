package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Names;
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
        if (cq == null || cq.ring().produced() - ring.intAt(start + Wqe.SEGMENT + Wqe.WAIT_INDEX) > 0) {
            return false;
        }
        cq.block(qp);
        return true;
    }

    /** Runs a request and returns null, or returns why it failed. */
    static @Nullable RequestFailure run(Qp qp, SendRing ring, int start, Message request) {
        int at = start + Wqe.SEGMENT;
        if (request.posted.kind == WqeOpcode.Kind.WINDOW) {
            qp.hca.observer().onRevoking(request.immediate);
            String problem = request.posted == WqeOpcode.BIND
                    ? bind(qp, ring, at, request)
                    : qp.hca.keys().invalidate(request.immediate, qp.domain, qp, false);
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
        EnabledCount enabled =
                operation == WqeOpcode.SEND_ENABLE ? target.sendQueue.enabled() : target.receiveQueue.enabled();
        if (enabled != null) {
            enabled.raiseTo(count);
            target.wake();
        }
        return enabled != null;
    }

    private static @Nullable String bind(Qp qp, SendRing ring, int at, Message request) {
        KeyTable keys = qp.hca.keys();
        if (!(keys.find(request.immediate) instanceof Window window) || window.type.value() != request.opmod) {
            return "the window was closed before its bind ran";
        }
        if (window.domain() != qp.domain) {
            return qp + " cannot bind a window in " + Names.otherDomain(window.domain(), qp.domain);
        }
        return window.bind(
                qp,
                request.immediate,
                keys.findRegion(ring.intAt(at + Wqe.BIND_REGION_KEY)),
                ring.longAt(at + Wqe.BIND_ADDRESS),
                ring.longAt(at + Wqe.BIND_LENGTH),
                ring.intAt(at + Wqe.BIND_ACCESS));
    }

    /** Takes back the keys that were promised by the binds between two blocks, which will never run. */
    static void abandonBinds(Qp qp, SendRing ring, int first, int end) {
        KeyTable keys = qp.hca.keys();
        for (int block = first; keys.hasWindows() && block - end < 0; block = following(ring, block)) {
            int key = ring.intAt(block * Wqe.BLOCK + Wqe.IMMEDIATE);
            if (opcodeAt(ring, block) == WqeOpcode.BIND
                    && keys.find(key) instanceof Window window
                    && window.announcedKey() == key) {
                window.announce(window.remoteKey());
            }
        }
    }

    /** Returns whether a WQE between two blocks waits on, or else enables, the object with this number. */
    static boolean names(SendRing ring, int first, int end, boolean waits, int number) {
        for (int block = first; block - end < 0; block = following(ring, block)) {
            WqeOpcode operation = opcodeAt(ring, block);
            if (operation != null
                    && operation.kind == WqeOpcode.Kind.CROSS_CHANNEL
                    && waits == (operation == WqeOpcode.CQE_WAIT)
                    && ring.intAt(block * Wqe.BLOCK + Wqe.SEGMENT + Wqe.WAIT_OBJECT) == number) {
                return true;
            }
        }
        return false;
    }

    private static @Nullable WqeOpcode opcodeAt(SendRing ring, int block) {
        return WqeOpcode.ofControl(ring.longAt(block * Wqe.BLOCK));
    }

    /** Returns the block of the next WQE. It moves on even if this one's size was overwritten with 0. */
    private static int following(SendRing ring, int block) {
        return block + Math.max(1, Wqe.blocks(Wqe.sizeOf(ring.longAt(block * Wqe.BLOCK))));
    }
}
