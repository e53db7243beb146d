package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;

/** Reads a send WQE into a {@link Message}. The ring is the application's memory, so no byte of it is trusted. */
final class WqeDecoder {
    private WqeDecoder() {}

    /** Returns whether the WQE is valid; if not, the message holds the status and the reason. */
    static boolean decode(Qp qp, SendRing ring, int block, int ordinal, Message message) {
        int start = block * Wqe.BLOCK;
        long head = ring.longAt(start);
        long tail = ring.longAt(start + Wqe.FLAGS);
        int opmod = (int) (head >>> 56);
        int code = (int) (head >>> 32) & 0xFF;
        int bytes = ((int) head & 0x3F) * Wqe.SEGMENT;
        int flags = (int) (tail >>> 32);
        WqeOpcode operation = WqeOpcode.ofCode(code, opmod);
        if (operation == null) {
            return malformed(message, "its opcode " + Hex.of(code) + " is unknown");
        }
        if (((int) (head >>> 40) & 0xFFFF) != (block & 0xFFFF) || (int) head >>> 8 != qp.number) {
            return malformed(message, "its index or QP number is not that of its place");
        }
        if (Wqe.blocks(bytes) != ring.blocks(ordinal)) {
            return malformed(message, "its size of " + bytes + " bytes is not the size that was posted");
        }
        if (!operation.isLegalOn(qp.type)) {
            return message.refuse(
                    CompletionStatus.LOC_QP_OP_ERR, "a " + qp.type + " queue pair cannot do " + operation.opcode);
        }
        setOperation(message, operation);
        message.opmod = opmod;
        message.signaled = (flags & Wqe.FLAG_SIGNALED) != 0;
        message.solicited = (flags & Wqe.FLAG_SOLICITED) != 0;
        message.fenced = (flags & Wqe.FLAG_FENCE) != 0;
        message.immediate = (int) tail;
        message.endsRequest = true;
        message.length = 0;
        int lsoHeader = operation == WqeOpcode.TSO
                ? ring.charAt(start + Wqe.SEGMENT + Wqe.transportBytes(qp.type) + Wqe.LSO_HEADER_LENGTH)
                : 0;
        int overhead = operation.overhead(qp.type, lsoHeader);
        if (bytes < overhead) {
            return malformed(
                    message, "its size of " + bytes + " bytes leaves no room for the segments of " + operation);
        }
        return operation.isLocal
                || (decodeHeaders(qp, ring, start + Wqe.SEGMENT, message)
                        && decodeData(qp, ring, start + overhead, bytes - overhead, message)
                        && checkLength(message, (flags & Wqe.FLAG_ENTRY_TOO_LONG) != 0));
    }

    private static void setOperation(Message message, WqeOpcode operation) {
        if (message.posted != operation) {
            message.posted = operation;
            message.operation = operation == WqeOpcode.TSO ? WqeOpcode.SEND : operation;
        }
    }

    private static boolean decodeHeaders(Qp qp, SendRing ring, int start, Message message) {
        int transportBytes = Wqe.transportBytes(qp.type);
        if (qp.type == QueuePairType.XRC_SEND) {
            message.destinationNumber = ring.intAt(start) & 0xFFFFFF;
        } else if (transportBytes > 0) {
            if (ring.intAt(start + Wqe.DESTINATION_DOMAIN) != qp.domain) {
                return message.refuse(
                        CompletionStatus.LOC_QP_OP_ERR,
                        "the address handle is in another protection domain than " + qp);
            }
            message.destinationKey = qp.type == QueuePairType.UD ? ring.intAt(start) : ring.longAt(start);
            message.destinationNumber = ring.intAt(start + Wqe.DESTINATION_QPN) & 0xFFFFFF;
            message.destinationLid = ring.charAt(start + Wqe.DESTINATION_LID);
            int classAndHops = ring.charAt(start + Wqe.DESTINATION_CLASS_HOPS);
            message.trafficClass = classAndHops >>> 8;
            message.hopLimit = classAndHops & 0xFF;
            message.destinationGidHigh = ring.longAt(start + Wqe.DESTINATION_GID);
            message.destinationGidLow = ring.longAt(start + Wqe.DESTINATION_GID + Long.BYTES);
        }
        int at = start + transportBytes;
        message.lsoPosition = at;
        if (message.operation.hasRemoteAddress) {
            message.remoteAddress = ring.longAt(at + Wqe.REMOTE_ADDRESS);
            message.remoteKey = ring.intAt(at + Wqe.REMOTE_KEY);
        }
        if (message.operation.kind == WqeOpcode.Kind.ATOMIC) {
            message.swapOrAdd = ring.longAt(at + Wqe.SEGMENT + Wqe.SWAP_OR_ADD);
            message.compare = ring.longAt(at + Wqe.SEGMENT + Wqe.COMPARE);
        }
        return true;
    }

    private static boolean decodeData(Qp qp, SendRing ring, int at, int bytes, Message message) {
        int first = bytes == 0 ? 0 : ring.intAt(at);
        message.inline = (first & Wqe.INLINE_BIT) != 0;
        message.prefixLength = 0;
        message.entriesOffset = 0;
        if (!message.inline) {
            message.length = message.entries.point(ring.memory, at, bytes / Wqe.SEGMENT, qp.domain);
            return true;
        }
        message.length = first & ~Wqe.INLINE_BIT;
        message.inlinePosition = at + Wqe.INLINE_DATA;
        if (!message.posted.allowsInline() || message.opmod != 0) {
            return malformed(message, "it has inline data, which this operation cannot");
        }
        return message.length <= bytes - Wqe.INLINE_DATA
                || malformed(message, "its " + message.length + " inline bytes pass its end");
    }

    private static boolean checkLength(Message message, boolean entryTooLong) {
        if (entryTooLong || message.length > Hca.MAX_MESSAGE) {
            return message.refuse(
                    CompletionStatus.LOC_LEN_ERR,
                    (entryTooLong ? "one entry alone" : "the message of " + message.length + " bytes")
                            + " is longer than max_msg_sz, " + Hca.MAX_MESSAGE);
        }
        return message.operation.kind != WqeOpcode.Kind.ATOMIC
                || message.length == Long.BYTES
                || message.refuse(
                        CompletionStatus.LOC_LEN_ERR, "an atomic needs one entry of 8 bytes, not " + message.length);
    }

    static boolean malformed(Message message, String problem) {
        return message.refuse(
                CompletionStatus.LOC_QP_OP_ERR, "the WQE was overwritten after it was posted: " + problem);
    }
}
