package io.softverbs.provider.driver;

import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.ReceiveChecks;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.ring.ReceiveRing;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** Posts receives to the ring of a queue pair or of a shared receive queue. */
final class ReceivePoster extends Poster<ReceiveRequest> {
    private final ReceiveRing ring;
    /** Null for a shared receive queue, which has no state. */
    private final @Nullable Qp qp;

    ReceivePoster(Resource owner, ReceiveRing ring, @Nullable Qp qp) {
        super(owner, ring);
        this.ring = ring;
        this.qp = qp;
    }

    @Override
    void checkState() {
        // Closing resets the queue pair too, so the state is read first, lest a close be reported as a wrong state.
        boolean inReset = qp != null && qp.state() == QueuePairState.RESET;
        owner.requireOpen();
        if (inReset) {
            throw ReceiveChecks.inReset(owner);
        }
    }

    @Override
    void append(ReceiveRequest request) {
        if (request.sgeCount() > ring.maxEntries()) {
            throw ReceiveChecks.tooManyEntries(owner, request, ring.maxEntries());
        }
        int slot = ring.append(request);
        owner.observer.onReceivePosted(owner, ring, slot, request);
    }

    @Override
    VerbsException full() {
        return ReceiveChecks.full(owner, ring.capacity());
    }

    /** The device looks for a receive when a message needs one, so it has to be told only in order to flush. */
    @Override
    void notifyDevice() {
        if (qp == null) {
            return;
        }
        // A failing queue pair sets its state, fences and reads the doorbell record. So one of the two sees the other.
        VarHandle.fullFence();
        if (qp.state() == QueuePairState.ERR) {
            owner.engine.submit(qp);
        }
    }
}
