package io.softverbs.provider.ring;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairType;
import org.jspecify.annotations.Nullable;

/** What a send WQE asks for: its opcode in the ring, and what follows from that. */
public enum WqeOpcode {
    WRITE(0x08, Opcode.RDMA_WRITE, CompletionOpcode.RDMA_WRITE, Kind.WRITE, null),
    WRITE_IMM(0x09, Opcode.RDMA_WRITE_WITH_IMM, CompletionOpcode.RDMA_WRITE, Kind.WRITE, Capability.WRITE_WITH_IMM),
    SEND(0x0a, Opcode.SEND, CompletionOpcode.SEND, Kind.SEND, null),
    SEND_IMM(0x0b, Opcode.SEND_WITH_IMM, CompletionOpcode.SEND, Kind.SEND, Capability.SEND_WITH_IMM),
    READ(0x10, Opcode.RDMA_READ, CompletionOpcode.RDMA_READ, Kind.READ, null),
    CMP_SWAP(0x11, Opcode.COMPARE_AND_SWAP, CompletionOpcode.COMPARE_AND_SWAP, Kind.ATOMIC, Capability.ATOMICS),
    FETCH_ADD(0x12, Opcode.FETCH_AND_ADD, CompletionOpcode.FETCH_AND_ADD, Kind.ATOMIC, Capability.ATOMICS),
    INVALIDATE(
            0x25, Opcode.LOCAL_INVALIDATE, CompletionOpcode.LOCAL_INVALIDATE, Kind.WINDOW, Capability.MEMORY_WINDOWS),
    BIND(0x25, Opcode.BIND_WINDOW, CompletionOpcode.BIND_WINDOW, Kind.WINDOW, Capability.MEMORY_WINDOWS),
    SEND_INVAL(0x01, Opcode.SEND_WITH_INVALIDATE, CompletionOpcode.SEND, Kind.SEND, null),
    TSO(0x0e, Opcode.LARGE_SEND, CompletionOpcode.LARGE_SEND, Kind.SEND, Capability.LSO),
    CQE_WAIT(0x0f, Opcode.CQE_WAIT, CompletionOpcode.CQE_WAIT, Kind.CROSS_CHANNEL, Capability.CROSS_CHANNEL),
    SEND_ENABLE(0x17, Opcode.SEND_ENABLE, CompletionOpcode.SEND_ENABLE, Kind.CROSS_CHANNEL, Capability.CROSS_CHANNEL),
    RECV_ENABLE(
            0x16, Opcode.RECEIVE_ENABLE, CompletionOpcode.RECEIVE_ENABLE, Kind.CROSS_CHANNEL, Capability.CROSS_CHANNEL);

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

    /** What a device needs for it, if not every device has it. */
    public final @Nullable Capability capability;

    /** Whether it stays within the device, with no packet and no entries. */
    public final boolean isLocal;

    /** Whether data comes back, so that it counts against the read depth. */
    public final boolean fetchesData;

    public final boolean hasRemoteAddress;

    WqeOpcode(int code, Opcode opcode, CompletionOpcode completion, Kind kind, @Nullable Capability capability) {
        this.code = code;
        this.opcode = opcode;
        this.completion = completion;
        this.kind = kind;
        this.capability = capability;
        isLocal = kind == Kind.WINDOW || kind == Kind.CROSS_CHANNEL;
        fetchesData = kind == Kind.READ || kind == Kind.ATOMIC;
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
        return this == SEND_IMM || this == WRITE_IMM;
    }

    /** Returns whether its data may be copied into the WQE. */
    public boolean allowsInline() {
        return (kind == Kind.SEND || kind == Kind.WRITE) && this != TSO;
    }

    public boolean isLegalOn(QueuePairType type) {
        if (type == QueuePairType.UD) {
            return kind == Kind.CROSS_CHANNEL || (kind == Kind.SEND && this != SEND_INVAL);
        }
        return type != QueuePairType.UC || !fetchesData;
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
