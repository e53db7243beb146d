package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;
import org.jspecify.annotations.Nullable;

/** Reads a send WQE into a {@link Message}. The ring is the application's memory, so no byte of it is trusted. */
final class WqeDecoder {
    private WqeDecoder() {}

    /** Returns null if the WQE that starts at this block is valid, and otherwise why it is not. */
    static @Nullable RequestFailure decode(Qp qp, SendRing ring, int block, Message message) {
        int start = block * Wqe.BLOCK;
        long control = ring.longAt(start);
        long flagsAndImmediate = ring.longAt(start + Wqe.FLAGS);
        int bytes = Wqe.sizeOf(control);
        int flags = (int) (flagsAndImmediate >>> 32);
        WqeOpcode operation = WqeOpcode.ofControl(control);
        if (operation == null) {
            return RequestFailure.malformed("its opcode " + Hex.of(Wqe.opcodeOf(control)) + " is unknown");
        }
        if (!Wqe.belongsAt(control, block, qp.number)) {
            return RequestFailure.malformed("its index or QP number is not that of its place");
        }
        if (!operation.isLegalOn(qp.type)) {
            return new RequestFailure(
                    CompletionStatus.LOC_QP_OP_ERR, "a " + qp.type + " queue pair cannot do " + operation.opcode);
        }
        // Skipping the store of an equal reference skips the collector's barrier.
        if (message.posted != operation) {
            message.posted = operation;
        }
        message.blocks = Wqe.blocks(bytes);
        message.opmod = Wqe.opmodOf(control);
        message.signaled = (flags & Wqe.FLAG_SIGNALED) != 0;
        message.solicited = (flags & Wqe.FLAG_SOLICITED) != 0;
        message.fenced = (flags & Wqe.FLAG_FENCE) != 0;
        message.immediate = (int) flagsAndImmediate;
        message.endsRequest = true;
        message.length = 0;
        int lsoHeader =
                operation == WqeOpcode.TSO ? ring.charAt(operationSegment(qp, start) + Wqe.LSO_HEADER_LENGTH) : 0;
        int overhead = operation.overhead(qp.type, lsoHeader);
        if (bytes < overhead) {
            return RequestFailure.malformed(
                    "its size of " + bytes + " bytes leaves no room for the segments of " + operation);
        }
        if (operation.isLocal) {
            return null;
        }
        RequestFailure failure = decodeHeaders(qp, ring, start, message);
        if (failure == null) {
            failure = decodeData(qp, ring, start + overhead, bytes - overhead, message);
        }
        return failure != null ? failure : checkLength(message, (flags & Wqe.FLAG_ENTRY_TOO_LONG) != 0);
    }

    /** Returns the position of the remote address or LSO segment of the WQE that starts at a position. */
    static int operationSegment(Qp qp, int start) {
        return start + Wqe.SEGMENT + Wqe.transportBytes(qp.type);
    }

    private static @Nullable RequestFailure decodeHeaders(Qp qp, SendRing ring, int start, Message message) {
        int transport = start + Wqe.SEGMENT;
        if (qp.type == QueuePairType.XRC_SEND) {
            message.srqNumber = Uint24.of(ring.intAt(transport));
        } else if (Wqe.transportBytes(qp.type) > 0) {
            if (ring.intAt(transport + Wqe.DESTINATION_DOMAIN) != qp.domain) {
                return new RequestFailure(
                        CompletionStatus.LOC_QP_OP_ERR,
                        "the address handle is in "
                                + Names.otherDomain(ring.intAt(transport + Wqe.DESTINATION_DOMAIN), qp.domain)
                                + " than " + qp);
            }
            message.destination().decode(ring, transport, qp.type);
        }
        int at = operationSegment(qp, start);
        if (message.posted.hasRemoteAddress) {
            message.remoteAddress = ring.longAt(at + Wqe.REMOTE_ADDRESS);
            message.remoteKey = ring.intAt(at + Wqe.REMOTE_KEY);
        }
        if (message.posted.kind == WqeOpcode.Kind.ATOMIC) {
            message.swapOrAdd = ring.longAt(at + Wqe.SEGMENT + Wqe.SWAP_OR_ADD);
            message.compare = ring.longAt(at + Wqe.SEGMENT + Wqe.COMPARE);
        }
        return null;
    }

    private static @Nullable RequestFailure decodeData(Qp qp, SendRing ring, int at, int bytes, Message message) {
        int first = bytes == 0 ? 0 : ring.intAt(at);
        if ((first & Wqe.INLINE_BIT) == 0) {
            message.length = message.payload().setEntries(at, bytes / Wqe.SEGMENT, qp.domain);
            return null;
        }
        message.length = first & ~Wqe.INLINE_BIT;
        message.payload().setInline(at + Wqe.INLINE_DATA);
        if (!message.posted.allowsInline() || message.opmod != 0) {
            return RequestFailure.malformed("it has inline data, which this operation cannot");
        }
        return message.length <= bytes - Wqe.INLINE_DATA
                ? null
                : RequestFailure.malformed("its " + message.length + " inline bytes pass its end");
    }

    private static @Nullable RequestFailure checkLength(Message message, boolean entryTooLong) {
        if (entryTooLong || message.length > Hca.MAX_MESSAGE) {
            return new RequestFailure(
                    CompletionStatus.LOC_LEN_ERR,
                    (entryTooLong ? "one entry alone" : "the message of " + message.length + " bytes")
                            + " is longer than max_msg_sz, " + Hca.MAX_MESSAGE);
        }
        if (message.posted.kind == WqeOpcode.Kind.ATOMIC && message.length != Long.BYTES) {
            return new RequestFailure(
                    CompletionStatus.LOC_LEN_ERR, "an atomic needs one entry of 8 bytes, not " + message.length);
        }
        return null;
    }
}
