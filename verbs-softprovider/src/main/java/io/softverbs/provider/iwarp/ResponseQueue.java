package io.softverbs.provider.iwarp;

import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReadOrAtomic;
import io.softverbs.provider.hca.Refusal;
import io.softverbs.provider.hca.ReusableRing;
import org.jspecify.annotations.Nullable;

/**
 * Checks the peer's reads and runs its atomics as they arrive, and answers them in that order (RFC 5040, section 5.2.2;
 * RFC 7306, section 5.4).
 */
final class ResponseQueue extends FrameSource {
    private final IwarpTransport transport;
    private final Qp qp;
    private final ReusableRing<Response> responses = new ReusableRing<>() {
        @Override
        protected Response create() {
            return new Response(qp);
        }
    };
    private int count;
    private int atomicSequence;

    private static final class Response extends ReadOrAtomic {
        final MaskedAtomic masked = new MaskedAtomic();
        int requestSequence;
        int responseSequence;
        // For an atomic, the request's identifier.
        int sinkKey;
        long sinkAddress;

        Response(Qp qp) {
            super(qp, qp);
        }
    }

    ResponseQueue(IwarpTransport transport, Qp qp) {
        super(0);
        this.transport = transport;
        this.qp = qp;
    }

    @Override
    boolean hasWork() {
        return next() != count && responses.at(next()).isReady();
    }

    /** Takes a Read Request or an Atomic Request, or refuses it. The ready-to-receive message needs no resources. */
    void accept(Fpdu request, boolean isReadyMessage) {
        Response response = responses.vacant(next(), count);
        Refusal refusal = null;
        if (isReadyMessage) {
            response.acceptEmptyRead();
        } else {
            refusal = start(response, request);
        }
        if (refusal == null) {
            response.requestSequence = request.sequence;
            response.responseSequence = response.isAtomic() ? ++atomicSequence : 0;
            response.sinkKey = response.isAtomic() ? request.requestId : request.sinkKey;
            response.sinkAddress = request.sinkAddress;
            count++;
            qp.wake();
        } else if (refusal.kind() == Refusal.Kind.ACCESS_FAULT) {
            transport.refuseAccess(request, response.range().fault());
        } else {
            TerminateCause cause =
                    refusal.kind() == Refusal.Kind.NO_RIGHT ? TerminateCause.NO_RIGHT : TerminateCause.BAD_REQUEST;
            transport.refuse(cause, request, refusal.reason());
        }
    }

    private @Nullable Refusal start(Response response, Fpdu request) {
        int depth = qp.responderResources();
        // Linux rounds its ORD up to a power of two.
        if (count - next() >= (depth <= 1 ? depth : Integer.highestOneBit(depth - 1) << 1)) {
            return Refusal.tooManyReads(qp, depth);
        }
        if (request.opcode != Fpdu.ATOMIC_REQUEST) {
            return response.acceptRead(qp.domain, request.sourceKey, request.sourceAddress, request.readLength);
        }
        if (request.atomicOperation != Fpdu.FETCH_ADD && request.atomicOperation != Fpdu.COMPARE_SWAP) {
            return Refusal.invalid("the atomic operation " + request.atomicOperation + " is unknown");
        }
        return runAtomic(response, request);
    }

    private @Nullable Refusal runAtomic(Response response, Fpdu request) {
        boolean adds = request.atomicOperation == Fpdu.FETCH_ADD;
        int key = request.sourceKey;
        long address = request.sourceAddress;
        if (adds ? request.valueMask == 0 : (request.valueMask & request.compareMask) == -1) {
            return response.runAtomic(qp.domain, key, address, !adds, request.value, request.compare);
        }
        return response.runAtomic(qp.domain, key, address, response.masked.of(adds, request));
    }

    @Override
    boolean addFrame(FrameBatch batch) {
        if (!hasWork()) {
            return false;
        }
        Response response = responses.at(next());
        Fpdu header = batch.header;
        if (response.isAtomic()) {
            header.start(Fpdu.ATOMIC_RESPONSE, response.responseSequence).requestId = response.sinkKey;
            header.value = response.range().original();
            batch.add();
        } else {
            header.start(Fpdu.READ_RESPONSE, 0).key = response.sinkKey;
            header.offset = response.sinkAddress + offset();
            batch.cutSegment(response.range().length() - offset());
            if (!batch.add(response.range(), offset())) {
                // The frames already gathered go out first, and the next batch finds the same fault.
                if (batch.isEmpty()) {
                    abandon(response);
                }
                return false;
            }
        }
        advance(header);
        return true;
    }

    /** Refuses a read whose memory was taken away after it had been accepted. */
    private void abandon(Response response) {
        Fpdu request = new Fpdu().start(Fpdu.READ_REQUEST, response.requestSequence);
        request.sinkKey = response.sinkKey;
        request.sinkAddress = response.sinkAddress;
        request.readLength = response.range().length();
        request.sourceKey = response.range().key();
        request.sourceAddress = response.range().address();
        count = next();
        transport.refuseAccess(request, response.range().fault());
    }
}
