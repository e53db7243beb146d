package io.softverbs.provider.ring;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.rules.Opcodes;
import org.jspecify.annotations.Nullable;

/** What a send WQE asks for: its opcode in the ring, and what follows from that. */
public enum WqeOpcode {
    WRITE(0x08, Opcode.RDMA_WRITE, Kind.WRITE),
    WRITE_IMM(0x09, Opcode.RDMA_WRITE_WITH_IMM, Kind.WRITE),
    SEND(0x0a, Opcode.SEND, Kind.SEND),
    SEND_IMM(0x0b, Opcode.SEND_WITH_IMM, Kind.SEND),
    READ(0x10, Opcode.RDMA_READ, Kind.READ),
    CMP_SWAP(0x11, Opcode.COMPARE_AND_SWAP, Kind.ATOMIC),
    FETCH_ADD(0x12, Opcode.FETCH_AND_ADD, Kind.ATOMIC),
    INVALIDATE(0x25, Opcode.LOCAL_INVALIDATE, Kind.WINDOW),
    BIND(0x25, Opcode.BIND_WINDOW, Kind.WINDOW),
    SEND_INVAL(0x01, Opcode.SEND_WITH_INVALIDATE, Kind.SEND),
    TSO(0x0e, Opcode.LARGE_SEND, Kind.SEND),
    CQE_WAIT(0x0f, Opcode.CQE_WAIT, Kind.CROSS_CHANNEL),
    SEND_ENABLE(0x17, Opcode.SEND_ENABLE, Kind.CROSS_CHANNEL),
    RECV_ENABLE(0x16, Opcode.RECEIVE_ENABLE, Kind.CROSS_CHANNEL);

    /** The families of operation. */
    public enum Kind {
        SEND,
        WRITE,
        READ,
        ATOMIC,
        WINDOW,
        CROSS_CHANNEL
    }

    private static final @Nullable WqeOpcode[] BY_CODE = new WqeOpcode[256];
    private static final WqeOpcode[] BY_OPCODE = new WqeOpcode[Opcode.values().length];

    static {
        for (WqeOpcode operation : values()) {
            BY_CODE[operation.code] = operation;
            BY_OPCODE[operation.opcode.ordinal()] = operation;
        }
    }

    public final int code;
    public final Opcode opcode;
    public final CompletionOpcode completion;
    public final Kind kind;

    /** Whether it stays within the device, with no packet and no entries. */
    public final boolean isLocal;

    /** Whether data comes back, so that it counts against the read depth. */
    public final boolean fetchesData;

    public final boolean hasRemoteAddress;

    WqeOpcode(int code, Opcode opcode, Kind kind) {
        this.code = code;
        this.opcode = opcode;
        completion = Opcodes.completionOf(opcode);
        this.kind = kind;
        isLocal = Opcodes.isLocal(opcode);
        fetchesData = Opcodes.fetchesData(opcode);
        hasRemoteAddress = fetchesData || kind == Kind.WRITE;
    }

    public static WqeOpcode of(Opcode opcode) {
        return BY_OPCODE[opcode.ordinal()];
    }

    /** Returns the operation of an opcode byte. Bind and invalidate share one, and only a bind has an opmod. */
    static @Nullable WqeOpcode ofCode(int code, int opmod) {
        WqeOpcode operation = BY_CODE[code & 0xFF];
        return operation == BIND && opmod == 0 ? INVALIDATE : operation;
    }

    /** Returns the operation that the first eight bytes of a WQE name, or null. */
    public static @Nullable WqeOpcode ofControl(long control) {
        return ofCode(Wqe.opcodeOf(control), Wqe.opmodOf(control));
    }

    public boolean hasImmediate() {
        return Opcodes.hasImmediate(opcode);
    }

    /** Returns whether its data may be copied into the WQE. */
    public boolean allowsInline() {
        return Opcodes.allowsInline(opcode);
    }

    public boolean isLegalOn(QueuePairType type) {
        return Opcodes.isLegalOn(opcode, type);
    }

    /** Returns the bytes in its WQE before any data. */
    public int overhead(QueuePairType type, int lsoHeader) {
        int addressed = Wqe.SEGMENT + Wqe.transportBytes(type);
        return switch (kind) {
            case SEND -> addressed + (this == TSO ? Wqe.alignToSegment(Wqe.LSO_HEADER + lsoHeader) : 0);
            case WRITE, READ -> addressed + Wqe.SEGMENT;
            case ATOMIC -> addressed + 2 * Wqe.SEGMENT;
            case WINDOW -> Wqe.SEGMENT + (this == BIND ? Wqe.BIND_BYTES : 0);
            case CROSS_CHANNEL -> 2 * Wqe.SEGMENT;
        };
    }
}
