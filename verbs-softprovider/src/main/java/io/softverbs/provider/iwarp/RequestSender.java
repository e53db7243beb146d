package io.softverbs.provider.iwarp;

import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.SendQueue;
import io.softverbs.provider.ring.WqeOpcode;
import org.jspecify.annotations.Nullable;

/**
 * Frames the messages of a send queue, and completes them in order (RFC 5040, section 5.5): a Send or Write once the
 * socket has taken it, and a read or atomic once it is answered.
 */
final class RequestSender extends FrameSource {
    // The offset of a write whose Immediate Data message has yet to follow.
    private static final long IMMEDIATE_DUE = -1;

    private final SendQueue queue;
    private int sendSequence;
    private int readSequence;
    private boolean readyReadUnanswered;

    RequestSender(Qp qp) {
        super(qp.sendQueue.tail());
        queue = qp.sendQueue;
    }

    @Override
    boolean hasWork() {
        return next() != queue.tail() || queue.hasUnfetched();
    }

    /** Accounts for the ready-to-receive message, which has taken the first sequence number of its queue. */
    void onReadyMessageSent(ReadyMessage kind) {
        readyReadUnanswered = kind == ReadyMessage.READ;
        readSequence = kind == ReadyMessage.READ ? 1 : 0;
        sendSequence = kind == ReadyMessage.SEND ? 1 : 0;
    }

    /** Takes an empty Read Response, and returns true, if the ready-to-receive message is waiting for one. */
    boolean takeReadyResponse() {
        boolean awaited = readyReadUnanswered;
        readyReadUnanswered = false;
        return awaited;
    }

    /** Completes what the socket has taken, up to the first message that awaits an answer. */
    void completeSent() {
        while (isOldestSent() && !queue.at(queue.head()).operation().fetchesData) {
            queue.complete();
        }
    }

    boolean isAwaitingAnswer() {
        return readyReadUnanswered || (isOldestSent() && queue.at(queue.head()).operation().fetchesData);
    }

    /** Returns whether the oldest message in flight has been taken by the socket. */
    private boolean isOldestSent() {
        return isSent(queue.head());
    }

    /** Returns the oldest read or atomic that awaits an answer, having completed all before it, or null. */
    @Nullable
    Message unanswered() {
        completeSent();
        return isOldestSent() ? queue.at(queue.head()) : null;
    }

    @Override
    boolean addFrame(FrameBatch batch) {
        // A fetch runs and completes local operations, so a batch that moves back can end up before the head.
        if (next() - queue.head() < 0) {
            moveTo(queue.head(), 0);
        }
        if (next() == queue.tail() && !fetch()) {
            return false;
        }
        Message message = queue.at(next());
        if (message.operation().fetchesData) {
            // The empty Read counts against the peer's IRD like any other, but the send queue does not know of it.
            if (readyReadUnanswered) {
                return false;
            }
            describeRequest(batch.header, message);
        } else if (offset() == IMMEDIATE_DUE) {
            int opcode = message.isSolicited() ? Fpdu.IMMEDIATE_SOLICITED : Fpdu.IMMEDIATE;
            batch.header.start(opcode, message.sequence().first).value = (long) message.immediate() << Integer.SIZE;
        } else {
            return frameData(batch, message);
        }
        batch.add();
        advance(batch.header);
        return true;
    }

    private boolean fetch() {
        Message message = queue.fetch();
        // The local operations that the fetch ran have moved the tail too.
        moveTo(message == null ? queue.tail() : queue.tail() - 1, 0);
        if (message != null && message.operation() != WqeOpcode.WRITE) {
            message.sequence().first = message.operation().fetchesData ? ++readSequence : ++sendSequence;
        }
        return message != null;
    }

    private boolean frameData(FrameBatch batch, Message message) {
        Fpdu header = batch.header;
        if (message.operation().hasRemoteAddress) {
            header.start(Fpdu.WRITE, 0).key = message.remoteKey();
            header.offset = message.remoteAddress() + offset();
        } else if (message.operation() == WqeOpcode.SEND_INVAL) {
            int opcode = message.isSolicited() ? Fpdu.SEND_SOLICITED_INVALIDATE : Fpdu.SEND_INVALIDATE;
            header.start(opcode, message.sequence().first).key = message.immediate();
            header.offset = offset();
        } else {
            header.start(message.isSolicited() ? Fpdu.SEND_SOLICITED : Fpdu.SEND, message.sequence().first).offset =
                    offset();
        }
        batch.cutSegment(message.length() - offset());
        if (!batch.add(message.payload(), offset())) {
            // It fails only as the oldest request, and after the frames before it have left. Until then it is retried.
            if (next() == queue.head() && batch.isEmpty()) {
                queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
            }
            return false;
        }
        if (header.last && message.operation() == WqeOpcode.WRITE_IMM) {
            moveTo(next(), IMMEDIATE_DUE);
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
        // These masks make the plain operations: no carry is stopped, and all bits count (RFC 7306, section 5.1).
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
