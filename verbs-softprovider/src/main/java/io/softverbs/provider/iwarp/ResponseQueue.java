package io.softverbs.provider.iwarp;

import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.Refusals;
import io.softverbs.provider.memory.RemoteRange;
import io.softverbs.provider.memory.Rights;
import org.jspecify.annotations.Nullable;

/** Checks the peer's reads and runs its atomics as they arrive, and answers them in that order. */
final class ResponseQueue extends FrameSource {
    private static final Reply[] NONE = {};

    private final IwarpTransport connection;
    private final Qp qp;
    private Reply[] replies = NONE;
    private int count;
    private int atomicSequence;

    private static final class Reply {
        final RemoteRange range;
        boolean atomic;
        int requestSequence;
        int responseSequence;
        // For an atomic, the request's identifier.
        int sinkKey;
        long sinkAddress;

        Reply(Qp qp) {
            range = new RemoteRange(qp.hca.gate, qp.counters, qp);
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
        boolean atomic = request.opcode == Fpdu.ATOMIC_REQUEST;
        int right = atomic ? Rights.REMOTE_ATOMIC : Rights.REMOTE_READ;
        long length = atomic ? Long.BYTES : request.readLength;
        String fault = isReadyMessage ? null : findFault(request, length);
        if (fault != null) {
            connection.refuse(Cause.BAD_REQUEST, request, fault);
        } else if (isReadyMessage || connection.allows(request, right)) {
            Reply reply = vacantReply();
            if (reply.range.point(qp.domain, request.sourceKey, request.sourceAddress, length, right)
                    && (!atomic || runAtomic(reply.range, request))) {
                reply.atomic = atomic;
                reply.requestSequence = request.sequence;
                reply.responseSequence = atomic ? ++atomicSequence : 0;
                reply.sinkKey = atomic ? request.requestId : request.sinkKey;
                reply.sinkAddress = request.sinkAddress;
                count++;
                qp.wake();
            } else {
                connection.refuseAccess(request, reply.range, right);
            }
        }
    }

    private @Nullable String findFault(Fpdu request, long length) {
        int depth = qp.responderResources();
        // Linux rounds its ORD up to a power of two.
        if (count - next >= (depth <= 1 ? depth : Integer.highestOneBit(depth - 1) << 1)) {
            return Refusals.tooManyReads(qp, depth);
        }
        boolean atomic = request.opcode == Fpdu.ATOMIC_REQUEST;
        if (atomic && request.atomicOperation != Fpdu.FETCH_ADD && request.atomicOperation != Fpdu.COMPARE_SWAP) {
            return "the atomic operation " + request.atomicOperation + " is unknown";
        }
        return Refusals.ofReadOrAtomic(atomic, request.sourceAddress, length);
    }

    private static boolean runAtomic(RemoteRange word, Fpdu request) {
        boolean adds = request.atomicOperation == Fpdu.FETCH_ADD;
        if (adds ? request.valueMask == 0 : (request.valueMask & request.compareMask) == -1) {
            return word.runAtomic(!adds, request.value, request.compare);
        }
        for (long guess = 0; word.runAtomic(true, applyMasked(request, guess), guess); guess = word.original()) {
            if (word.original() == guess) {
                return true;
            }
        }
        return false;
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

    private Reply at(int number) {
        return replies[number & replies.length - 1];
    }

    private Reply vacantReply() {
        if (count - next == replies.length) {
            Reply[] larger = new Reply[Math.max(1, 2 * replies.length)];
            for (int i = 0; i < larger.length; i++) {
                larger[next + i & larger.length - 1] = i < replies.length ? at(next + i) : new Reply(qp);
            }
            replies = larger;
        }
        return at(count);
    }

    @Override
    boolean frame(Batch batch) {
        if (!hasWork()) {
            return false;
        }
        Reply reply = at(next);
        Fpdu header = batch.header;
        if (reply.atomic) {
            header.start(Fpdu.ATOMIC_RESPONSE, reply.responseSequence).requestId = reply.sinkKey;
            header.value = reply.range.original();
            batch.add();
        } else {
            header.start(Fpdu.READ_RESPONSE, 0).key = reply.sinkKey;
            header.offset = reply.sinkAddress + offset;
            header.takeFrom(reply.range.length() - offset);
            if (!batch.add(reply.range, offset)) {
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
        request.readLength = reply.range.length();
        request.sourceKey = reply.range.key();
        request.sourceAddress = reply.range.address();
        count = next;
        connection.refuseAccess(request, reply.range, Rights.REMOTE_READ);
    }
}
