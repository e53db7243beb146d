package io.softverbs.provider.driver;

import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.ring.ReceiveRing;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Posts receives to the ring of a queue pair or of a shared receive queue. */
final class ReceivePoster {
    private ReceivePoster() {}

    /** Posts a chain; with {@code wholeOrNothing} it returns false instead of filling the ring. */
    static boolean post(
            Resource owner, ReceiveRing ring, @Nullable Qp qp, ReceiveRequest first, boolean wholeOrNothing) {
        if (owner.device.checker == null) {
            return postChain(owner, ring, qp, first, wholeOrNothing);
        }
        owner.engine.lock();
        try {
            return postChain(owner, ring, qp, first, wholeOrNothing);
        } finally {
            owner.engine.unlock();
        }
    }

    private static boolean postChain(
            Resource owner, ReceiveRing ring, @Nullable Qp qp, ReceiveRequest first, boolean wholeOrNothing) {
        int length = first.next() == null ? 1 : Chains.length(first);
        int posted = 0;
        ReceiveRequest request = first;
        ring.cursors.lock();
        QueuePairState state = qp == null ? QueuePairState.RTS : qp.state();
        try {
            owner.requireOpen();
            if (state == QueuePairState.RESET) {
                throw Checks.invalid(owner + " is in RESET; receives can be posted from INIT onwards");
            }
            if (wholeOrNothing && ring.room() < length) {
                Chains.requireCapacity(owner, length, ring.capacity());
                return false;
            }
            while (true) {
                if (ring.room() == 0 || request.sgeCount() > ring.maxEntries()) {
                    throw refusal(owner, ring, request);
                }
                int slot = ring.append(request);
                if (owner.device.checker != null) {
                    owner.device.checker.onReceive(owner, ring, slot, request);
                }
                if (++posted == length) {
                    return true;
                }
                request = Objects.requireNonNull(request.next());
            }
        } catch (VerbsException e) {
            throw owner.attribute(Chains.place(e, request, posted, length));
        } finally {
            ring.ringDoorbell();
            ring.cursors.unlock();
            if (state == QueuePairState.ERR && qp != null) {
                owner.engine.submit(qp);
            }
        }
    }

    private static VerbsException refusal(Resource owner, ReceiveRing ring, ReceiveRequest request) {
        if (ring.room() == 0) {
            return new VerbsException(
                    Errno.ENOMEM,
                    "the receive queue of " + owner + " is full with its " + ring.capacity()
                            + " requests; a slot returns only when its completion is polled");
        }
        return Checks.invalid("it has " + request.sgeCount() + " SGEs, over the limit of " + ring.maxEntries()
                + " (max_recv_sge) of " + owner);
    }
}
