package io.softverbs.provider.hca;

import io.softverbs.api.Capability;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.memory.RemoteRange;
import io.softverbs.provider.memory.Rights;
import org.jspecify.annotations.Nullable;

/**
 * A peer's READ or atomic at the responder, on any transport. It checks the request, runs an atomic, and keeps what the
 * answer is made of. A transport extends it with its own sequence numbers, and reuses it.
 */
public class ReadOrAtomic {
    private final Qp qp;
    private final RemoteRange range;
    private boolean atomic;

    public ReadOrAtomic(Qp qp) {
        this.qp = qp;
        range = qp.newRemoteRange();
    }

    /** Returns the bytes to answer a READ with; after an atomic, it has the original value. */
    public final RemoteRange range() {
        return range;
    }

    public final boolean isAtomic() {
        return atomic;
    }

    /** Becomes a READ and returns null, or returns why that is refused. */
    public final @Nullable Refusal acceptRead(int domain, int key, long address, long length) {
        if (length > Hca.MAX_MESSAGE) {
            return Refusal.invalid("a READ of " + length + " bytes is longer than max_msg_sz, " + Hca.MAX_MESSAGE);
        }
        atomic = false;
        return accept(domain, key, address, length, Rights.REMOTE_READ);
    }

    /** Becomes a READ of no bytes that the protocol itself needs, and that therefore needs no right. */
    public final void acceptEmptyRead() {
        atomic = false;
        range.point(0, 0, 0, 0, Rights.REMOTE_READ);
    }

    /** Runs a compare-and-swap, or else a fetch-and-add, and returns null; or returns why that is refused. */
    public final @Nullable Refusal runAtomic(
            int domain, int key, long address, boolean swaps, long swapOrAdd, long compare) {
        if (!qp.profile().supports(Capability.ATOMICS)) {
            return Refusal.invalid(qp.deviceName() + " has no atomics");
        }
        if (address % Long.BYTES != 0) {
            return Refusal.invalid("the atomic's address " + Hex.of(address) + " is not aligned to 8 bytes");
        }
        atomic = true;
        Refusal refusal = accept(domain, key, address, Long.BYTES, Rights.REMOTE_ATOMIC);
        return refusal != null || range.runAtomic(swaps, swapOrAdd, compare) ? refusal : accessFault();
    }

    private @Nullable Refusal accept(int domain, int key, long address, long length, int right) {
        if (!qp.allows(right)) {
            return Refusal.lackOf(qp, right);
        }
        return range.point(domain, key, address, length, right) ? null : accessFault();
    }

    private Refusal accessFault() {
        return new Refusal(Refusal.Kind.ACCESS_FAULT, range.describeFault());
    }
}
