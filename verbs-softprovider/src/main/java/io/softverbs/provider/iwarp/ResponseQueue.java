package io.softverbs.provider.iwarp;

import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReadOrAtomic;
import io.softverbs.provider.hca.Refusal;
import io.softverbs.provider.hca.ReusableRing;
import org.jspecify.annotations.Nullable;

/** Checks the peer's reads and runs its atomics as they arrive, and answers them in that order. */
final class ResponseQueue extends FrameSource {

    private final IwarpTransport connection;
    private final Qp qp;
    private final ReusableRing<Reply> replies = new ReusableRing<>() {
        @Override
        protected Reply create() {
            return new Reply(qp);
        }
    };
    private int count;
    private int atomicSequence;

    private static final class Reply extends ReadOrAtomic {
        int requestSequence;
        int responseSequence;
        // For an atomic, the request's identifier.
        int sinkKey;
        long sinkAddress;

        Reply(Qp qp) {
            super(qp);
        }
    }

    ResponseQueue(IwarpTransport connection, Qp qp) {
        this.connection = connection;
        this.qp = qp;
    }

    @Override
    boolean hasWork() {
        return next != count;
    }

    /** Takes a Read Request or an Atomic Request, or refuses it. The ready-to-receive message needs no resources. */
    void accept(Fpdu request, boolean isReadyMessage) {
        Reply reply = replies.vacant(next, count);
        Refusal refusal = null;
        if (isReadyMessage) {
            reply.acceptEmptyRead();
        } else {
            refusal = start(reply, request);
        }
        if (refusal == null) {
            reply.requestSequence = request.sequence;
            reply.responseSequence = reply.isAtomic() ? ++atomicSequence : 0;
            reply.sinkKey = reply.isAtomic() ? request.requestId : request.sinkKey;
            reply.sinkAddress = request.sinkAddress;
            count++;
            qp.wake();
        } else if (refusal.kind() == Refusal.Kind.ACCESS_FAULT) {
            connection.refuseAccess(request, reply.range().fault());
        } else {
            Cause cause = refusal.kind() == Refusal.Kind.NO_RIGHT ? Cause.NO_RIGHT : Cause.BAD_REQUEST;
            connection.refuse(cause, request, refusal.reason());
        }
    }

    private @Nullable Refusal start(Reply reply, Fpdu request) {
        int depth = qp.responderResources();
        // Linux rounds its ORD up to a power of two.
        if (count - next >= (depth <= 1 ? depth : Integer.highestOneBit(depth - 1) << 1)) {
            return Refusal.tooManyReads(qp, depth);
        }
        if (request.opcode != Fpdu.ATOMIC_REQUEST) {
            return reply.acceptRead(qp.domain, request.sourceKey, request.sourceAddress, request.readLength);
        }
        if (request.atomicOperation != Fpdu.FETCH_ADD && request.atomicOperation != Fpdu.COMPARE_SWAP) {
            return Refusal.invalid("the atomic operation " + request.atomicOperation + " is unknown");
        }
        return runAtomic(reply, request);
    }

    private @Nullable Refusal runAtomic(Reply reply, Fpdu request) {
        boolean adds = request.atomicOperation == Fpdu.FETCH_ADD;
        int key = request.sourceKey;
        long address = request.sourceAddress;
        if (adds ? request.valueMask == 0 : (request.valueMask & request.compareMask) == -1) {
            return reply.runAtomic(qp.domain, key, address, !adds, request.value, request.compare);
        }
        // The processor has no masked atomics, so this repeats a compare-and-swap until it has guessed the old value.
        for (long guess = 0; ; guess = reply.range().original()) {
            Refusal refusal = reply.runAtomic(qp.domain, key, address, true, applyMasked(request, guess), guess);
            if (refusal != null || reply.range().original() == guess) {
                return refusal;
            }
        }
    }

    private static long applyMasked(Fpdu request, long original) {
        long mask = request.valueMask;
        if (request.atomicOperation == Fpdu.FETCH_ADD) {
            // Each set bit is the top of a field: it takes a carry and passes none on.
            return ((original & ~mask) + (request.value & ~mask)) ^ ((original ^ request.value) & mask);
        }
        boolean equal = ((original ^ request.compare) & request.compareMask) == 0;
        return equal ? (original & ~mask) | (request.value & mask) : original;
    }

    @Override
    boolean frame(Batch batch) {
        if (!hasWork()) {
            return false;
        }
        Reply reply = replies.at(next);
        Fpdu header = batch.header;
        if (reply.isAtomic()) {
            header.start(Fpdu.ATOMIC_RESPONSE, reply.responseSequence).requestId = reply.sinkKey;
            header.value = reply.range().original();
            batch.add();
        } else {
            header.start(Fpdu.READ_RESPONSE, 0).key = reply.sinkKey;
            header.offset = reply.sinkAddress + offset;
            header.takeFrom(reply.range().length() - offset);
            if (!batch.add(reply.range(), offset)) {
                // The frames already gathered go out first, and the next turn leads back here.
                if (batch.isEmpty()) {
                    abandon(reply);
                }
                return false;
            }
        }
        advance(header);
        return true;
    }

    /** Refuses a read whose memory was taken away after it had been accepted. */
    private void abandon(Reply reply) {
        Fpdu request = new Fpdu().start(Fpdu.READ_REQUEST, reply.requestSequence);
        request.sinkKey = reply.sinkKey;
        request.sinkAddress = reply.sinkAddress;
        request.readLength = reply.range().length();
        request.sourceKey = reply.range().key();
        request.sourceAddress = reply.range().address();
        count = next;
        connection.refuseAccess(request, reply.range().fault());
    }
}
