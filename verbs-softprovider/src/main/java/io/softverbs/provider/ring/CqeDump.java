package io.softverbs.provider.ring;

import io.softverbs.provider.engine.Hex;
import java.nio.ByteBuffer;
import java.util.Objects;

/** Prints the CQE that the device has just published, a line for each part. The caller holds the engine's lock. */
public final class CqeDump {
    private CqeDump() {}

    public static String ofNewest(CqeRing ring) {
        ByteBuffer memory = ring.memory;
        long position = ring.previous(ring.producer.position);
        int at = CqeRing.offsetOf(position);
        int kind = Cqe.kindOf(memory.get(at + Cqe.KIND_OWNER));
        String result = kind >= Cqe.KIND_REQUESTER_ERROR
                ? "syndrome " + Hex.of(memory.get(at + Cqe.SYNDROME) & 0xFF)
                : "bytes " + Integer.toUnsignedLong(memory.getInt(at + Cqe.BYTE_COUNT));
        boolean hasImmediate = kind != Cqe.KIND_REQUESTER && kind != Cqe.KIND_SEND && kind < Cqe.KIND_REQUESTER_ERROR;
        return "request QPN " + Hex.of(Cqe.queuePairNumber(memory, at)) + ", WQE counter " + ring.slotAt(position)
                + "\nresult " + result
                + (hasImmediate ? ", immediate " + Hex.of(memory.getInt(at + Cqe.IMMEDIATE)) : "")
                + "\nopcode " + kind + " (" + nameOf(kind) + ")"
                + "\nowner bit " + CqeRing.ownerBit(position) + ", in entry " + CqeRing.indexOf(position);
    }

    /** Returns the sentence of an error, and otherwise nothing. */
    public static String explanationOfNewest(CqeRing ring) {
        return Objects.requireNonNullElse(
                ring.explanations[CqeRing.indexOf(ring.previous(ring.producer.position))], "");
    }

    private static String nameOf(int kind) {
        return switch (kind) {
            case Cqe.KIND_REQUESTER -> "requester";
            case Cqe.KIND_WRITE_IMM -> "responder, write with immediate";
            case Cqe.KIND_SEND -> "responder, send";
            case Cqe.KIND_SEND_IMM -> "responder, send with immediate";
            case Cqe.KIND_SEND_INVALIDATE -> "responder, send with invalidate";
            case Cqe.KIND_REQUESTER_ERROR -> "requester error";
            case Cqe.KIND_RESPONDER_ERROR -> "responder error";
            default -> "removed";
        };
    }
}
