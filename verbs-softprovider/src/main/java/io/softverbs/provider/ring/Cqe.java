package io.softverbs.provider.ring;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.engine.Uint24;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The layout of a completion queue entry, and its translation for the application. */
public final class Cqe {
    public static final int KIND_WRITE_IMM = 1;
    public static final int KIND_SEND = 2;
    public static final int KIND_SEND_IMM = 3;
    public static final int KIND_SEND_INVALIDATE = 4;

    /** In the source field: the buffer starts with a routing header. */
    public static final int SOURCE_HAS_GRH = 1 << 28;

    static final int KIND_REQUESTER = 0;
    static final int KIND_REQUESTER_ERROR = 13;
    static final int KIND_RESPONDER_ERROR = 14;
    /** The driver has removed the entry, because its queue was reset or closed. */
    static final int KIND_REMOVED = 15;

    static final int BYTES = 64;
    // The request: its slot, which is the whole WQE counter, then the index that the driver gave its queue.
    static final int SLOT_QUEUE = 0;
    // The request's id, for a queue that reuses the slot before the poll.
    static final int ID = 8;
    static final int OPMOD = 16;
    // The sender's LID, then its QPN and the GRH bit.
    static final int SOURCE_LID = 22;
    static final int SRQ_NUMBER = 32;
    static final int IMMEDIATE = 36;
    static final int BYTE_COUNT = 44;
    static final int TIMESTAMP = 48;
    static final int SYNDROME = 55;
    // The last word: opcode and QPN, the low 16 bits of the slot, a reserved byte, then kind and owner.
    static final int OPCODE_QPN = 56;
    static final int KIND_OWNER = 63;
    static final int SOLICITED = 2;

    private static final CompletionStatus[] STATUSES = CompletionStatus.values();

    private Cqe() {}

    static int syndrome(CompletionStatus status) {
        return switch (status) {
            case LOC_LEN_ERR -> 0x01;
            case LOC_QP_OP_ERR -> 0x02;
            case LOC_PROT_ERR -> 0x04;
            case WR_FLUSH_ERR -> 0x05;
            case MW_BIND_ERR -> 0x06;
            case BAD_RESP_ERR -> 0x10;
            case LOC_ACCESS_ERR -> 0x11;
            case REM_INV_REQ_ERR -> 0x12;
            case REM_ACCESS_ERR -> 0x13;
            case REM_OP_ERR -> 0x14;
            case RETRY_EXC_ERR -> 0x15;
            case RNR_RETRY_EXC_ERR -> 0x16;
            case REM_ABORT_ERR -> 0x22;
            case RESP_TIMEOUT_ERR -> 0xFD;
            case FATAL_ERR -> 0xFE;
            case GENERAL_ERR, SUCCESS -> 0xFF;
        };
    }

    private static CompletionStatus status(int syndrome) {
        for (CompletionStatus status : STATUSES) {
            if (status != CompletionStatus.SUCCESS && syndrome(status) == syndrome) {
                return status;
            }
        }
        return CompletionStatus.GENERAL_ERR;
    }

    /** Returns the kind in the last byte of a CQE. */
    static int kindOf(byte kindAndOwner) {
        return (kindAndOwner & 0xFF) >>> 4;
    }

    static int queuePairNumber(ByteBuffer ring, int at) {
        return ring.getInt(at + OPCODE_QPN) & Uint24.MAX;
    }

    static void decode(ByteBuffer ring, int at, long id, @Nullable String[] explanations, WorkCompletion into) {
        long lastWord = ring.getLong(at + OPCODE_QPN);
        int kind = kindOf((byte) lastWord);
        int opcodeAndQpn = (int) (lastWord >>> 32);
        int number = opcodeAndQpn & Uint24.MAX;
        if (kind >= KIND_REQUESTER_ERROR) {
            into.setOutcome(id, number, status(ring.get(at + SYNDROME) & 0xFF), explanations[at / BYTES], 0);
            into.setDetails(
                    kind == KIND_REQUESTER_ERROR ? CompletionOpcode.SEND : CompletionOpcode.RECEIVE, 0, 0, 0, 0, 0);
            return;
        }
        into.setOutcome(id, number, CompletionStatus.SUCCESS, null, ring.getLong(at + TIMESTAMP));
        long length = Integer.toUnsignedLong(ring.getInt(at + BYTE_COUNT));
        if (kind == KIND_REQUESTER) {
            WqeOpcode operation = Objects.requireNonNull(WqeOpcode.ofCode(opcodeAndQpn >>> 24, ring.get(at + OPMOD)));
            int flags = operation.hasImmediate() ? WorkCompletion.FLAG_IMMEDIATE : 0;
            into.setDetails(operation.completion, length, flags, 0, 0, 0);
            return;
        }
        long origin = ring.getLong(at + SOURCE_LID);
        int source = (int) (origin >>> 16);
        int flags = (source & SOURCE_HAS_GRH) != 0 ? WorkCompletion.FLAG_GRH : 0;
        if (kind != KIND_SEND) {
            flags |= kind == KIND_SEND_INVALIDATE ? WorkCompletion.FLAG_INVALIDATED : WorkCompletion.FLAG_IMMEDIATE;
        }
        into.setDetails(
                kind == KIND_WRITE_IMM ? CompletionOpcode.RECEIVE_RDMA_WITH_IMM : CompletionOpcode.RECEIVE,
                length,
                flags,
                ring.getInt(at + IMMEDIATE),
                source & Uint24.MAX,
                (int) (origin >>> 48));
    }
}
