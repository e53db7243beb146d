package io.softverbs.provider.iwarp;

import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.SendQueue;
import io.softverbs.provider.ring.WqeOpcode;
import org.jspecify.annotations.Nullable;

/** The messages of a send queue. A Send or Write is done once the socket has it; a read or atomic, once answered. */
final class Requests extends FrameSource {
    // The offset of a write whose Immediate Data message has yet to follow.
    private static final long IMMEDIATE_DUE = -1;

    private final SendQueue queue;
    private int sendSequence;
    private int readSequence;

    Requests(Qp qp) {

        queue = qp.sendQueue;
        next = queue.tail();
        sent = next;
    }

    @Override
    boolean hasWork() {
        return next != queue.tail() || queue.hasUnfetched();
    }

    /** Completes what the socket has taken, up to the first message that awaits an answer. */
    void retire() {
        while (isSent() && !queue.at(queue.head()).operation().fetchesData) {
            queue.complete();
        }
    }

    boolean isAwaitingAnswer() {
        return isSent() && queue.at(queue.head()).operation().fetchesData;
    }

    /** Returns whether the oldest message in flight has been taken by the socket. */
    private boolean isSent() {
        return sent - queue.head() > 0;
    }

    /** Returns the oldest read or atomic that awaits an answer, having completed all before it, or null. */
    @Nullable
    Message unanswered() {
        retire();
        return isSent() ? queue.at(queue.head()) : null;
    }

    @Override
    boolean frame(Batch batch) {
        // Going back to the start of a batch can lead to before the local operations that its first fetch ran.
        if (next - queue.head() < 0) {
            next = queue.head();
        }
        if (next == queue.tail() && !fetch()) {
            return false;
        }
        Message message = queue.at(next);
        if (message.operation().fetchesData) {
            describeRequest(batch.header, message);
        } else if (offset == IMMEDIATE_DUE) {
            int opcode = message.isSolicited() ? Fpdu.IMMEDIATE_SOLICITED : Fpdu.IMMEDIATE;
            batch.header.start(opcode, message.sequence().first).value = (long) message.immediate() << 32;
        } else {
            return frameData(batch, message);
        }
        batch.add();
        advance(batch.header);
        return true;
    }

    private boolean fetch() {
        Message message = queue.fetch();
        // Local operations take numbers too.
        next = message == null ? queue.tail() : queue.tail() - 1;
        if (message != null && message.operation() != WqeOpcode.WRITE) {
            message.sequence().first = message.operation().fetchesData ? ++readSequence : ++sendSequence;
        }
        return message != null;
    }

    private boolean frameData(Batch batch, Message message) {
        Fpdu header = batch.header;
        if (message.operation().hasRemoteAddress) {
            header.start(Fpdu.WRITE, 0).key = message.remoteKey();
            header.offset = message.remoteAddress() + offset;
        } else if (message.operation() == WqeOpcode.SEND_INVAL) {
            int opcode = message.isSolicited() ? Fpdu.SEND_SOLICITED_INVALIDATE : Fpdu.SEND_INVALIDATE;
            header.start(opcode, message.sequence().first).key = message.immediate();
            header.offset = offset;
        } else {
            header.start(message.isSolicited() ? Fpdu.SEND_SOLICITED : Fpdu.SEND, message.sequence().first).offset =
                    offset;
        }
        header.takeFrom(message.length() - offset);
        if (!batch.add(message.payload(), offset)) {
            // Earlier requests finish first, and each leads back here. Frames already gathered go out first too.
            if (next == queue.head() && batch.isEmpty()) {
                queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
            }
            return false;
        }
        if (header.last && message.operation() == WqeOpcode.WRITE_IMM) {
            offset = IMMEDIATE_DUE;
        } else {
            advance(header);
        }
        return true;
    }

    private static void describeRequest(Fpdu header, Message message) {
        header.sourceKey = message.remoteKey();
        header.sourceAddress = message.remoteAddress();
        if (message.operation() == WqeOpcode.READ) {
            header.start(Fpdu.READ_REQUEST, message.sequence().first).readLength = message.length();
            header.sinkKey = sinkKey(message);
            header.sinkAddress = sinkAddress(message);
            return;
        }
        boolean adds = message.operation() == WqeOpcode.FETCH_ADD;
        header.start(Fpdu.ATOMIC_REQUEST, message.sequence().first).requestId = message.sequence().first;
        header.atomicOperation = adds ? Fpdu.FETCH_ADD : Fpdu.COMPARE_SWAP;
        header.value = message.swapOrAdd();
        // The mask of an addition marks where carries stop; that of a swap, which bits it changes.
        header.valueMask = adds ? 0 : -1;
        header.compare = adds ? 0 : message.compare();
        header.compareMask = -1;
    }

    /** A read names its first entry as the sink. The response is only compared with that, and scattered by the WQE. */
    static int sinkKey(Message read) {
        return read.payload().size() == 0 ? 0 : read.payload().key(0);
    }

    static long sinkAddress(Message read) {
        return read.payload().size() == 0 ? 0 : read.payload().address(0);
    }

    /** Returns the request that a Terminate refuses, if that is the oldest and has not completed. */
    @Nullable
    Message refusedBy(Terminate terminate) {
        Message message = unanswered();
        Fpdu quoted = terminate.quoted();
        if (message == null || quoted == null || Fpdu.queueOf(quoted.opcode) != Fpdu.queueOf(Fpdu.READ_REQUEST)) {
            return null;
        }
        // Linux quotes a wrong sequence number.
        boolean sameSource = quoted.sourceKey == message.remoteKey() && quoted.sourceAddress == message.remoteAddress();
        return quoted.sequence == message.sequence().first || sameSource ? message : null;
    }
}
