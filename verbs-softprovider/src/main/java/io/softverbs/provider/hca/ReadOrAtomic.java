package io.softverbs.provider.hca;

import io.softverbs.api.Capability;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Task;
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
    private final WeakOrder.@Nullable Answer late;
    private boolean atomic;

    /** The task is run when an answer that was not {@linkplain #isReady ready} has become so. */
    public ReadOrAtomic(Qp qp, Task responder) {
        this.qp = qp;
        WeakOrder order = qp.hca.observer().weakOrderOf(qp);
        late = order == null ? null : order.newAnswer(responder);
        range = late == null ? qp.newRemoteRange() : late.range();
    }

    /** Returns whether it may be answered. Only under weak ordering is that not so at once. */
    public final boolean isReady() {
        return late == null || late.isReady();
    }

    /** The peer has asked for this READ again. */
    public final void onRepeated(int mtu) {
        if (late != null) {
            late.sampleAgain(mtu);
        }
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
        Refusal refusal = accept(domain, key, address, length, Rights.REMOTE_READ);
        if (late != null && refusal == null) {
            late.startRead();
        }
        return refusal;
    }

    /** Becomes a READ of no bytes that the protocol itself needs, and that therefore needs no right. */
    public final void acceptEmptyRead() {
        atomic = false;
        if (late != null) {
            late.clear();
        }
        range.point(0, 0, 0, 0, Rights.REMOTE_READ);
    }

    /** Runs a compare-and-swap, or else a fetch-and-add, and returns null; or returns why that is refused. */
    public final @Nullable Refusal runAtomic(
            int domain, int key, long address, boolean swaps, long swapOrAdd, long compare) {
        if (late != null) {
            return runAtomic(domain, key, address, new AtomicUpdate.Unmasked(swaps, swapOrAdd, compare));
        }
        Refusal refusal = acceptAtomic(domain, key, address);
        return refusal != null || range.runAtomic(swaps, swapOrAdd, compare) ? refusal : accessFault();
    }

    /** As the other form, for an atomic that the processor lacks. */
    public final @Nullable Refusal runAtomic(int domain, int key, long address, AtomicUpdate update) {
        Refusal refusal = acceptAtomic(domain, key, address);
        if (refusal != null) {
            return refusal;
        }
        if (late != null) {
            late.startAtomic(update);
            return null;
        }
        // This repeats a compare-and-swap until it has guessed the old value.
        for (long guess = 0;
                range.runAtomic(true, update.stores(guess) ? update.newValue(guess) : guess, guess);
                guess = range.original()) {
            if (range.original() == guess) {
                return null;
            }
        }
        return accessFault();
    }

    private @Nullable Refusal acceptAtomic(int domain, int key, long address) {
        if (!qp.profile().supports(Capability.ATOMICS)) {
            return Refusal.invalid(qp.deviceName() + " has no atomics");
        }
        if (address % Long.BYTES != 0) {
            return Refusal.invalid("the atomic's address " + Hex.of(address) + " is not aligned to 8 bytes");
        }
        atomic = true;
        return accept(domain, key, address, Long.BYTES, Rights.REMOTE_ATOMIC);
    }

    private @Nullable Refusal accept(int domain, int key, long address, long length, int right) {
        if (late != null) {
            late.clear();
        }
        if (!qp.allows(right)) {
            return Refusal.lackOf(qp, right);
        }
        return range.point(domain, key, address, length, right) ? null : accessFault();
    }

    private Refusal accessFault() {
        return new Refusal(Refusal.Kind.ACCESS_FAULT, range.describeFault());
    }
}
