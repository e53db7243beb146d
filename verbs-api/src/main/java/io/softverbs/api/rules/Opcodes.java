package io.softverbs.api.rules;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairType;
import org.jspecify.annotations.Nullable;

/** What follows from an operation on any device. */
public final class Opcodes {
    private Opcodes() {}

    /** Returns what a device needs for the operation, or null if every device has it. */
    public static @Nullable Capability capabilityOf(Opcode opcode) {
        return switch (opcode) {
            case RDMA_WRITE, SEND, RDMA_READ, SEND_WITH_INVALIDATE -> null;
            case RDMA_WRITE_WITH_IMM -> Capability.WRITE_WITH_IMM;
            case SEND_WITH_IMM -> Capability.SEND_WITH_IMM;
            case COMPARE_AND_SWAP, FETCH_AND_ADD -> Capability.ATOMICS;
            case LOCAL_INVALIDATE, BIND_WINDOW -> Capability.MEMORY_WINDOWS;
            case LARGE_SEND -> Capability.LSO;
            case CQE_WAIT, SEND_ENABLE, RECEIVE_ENABLE -> Capability.CROSS_CHANNEL;
        };
    }

    /** Returns what the sender's completion reports. */
    public static CompletionOpcode completionOf(Opcode opcode) {
        return switch (opcode) {
            case RDMA_WRITE, RDMA_WRITE_WITH_IMM -> CompletionOpcode.RDMA_WRITE;
            case SEND, SEND_WITH_IMM, SEND_WITH_INVALIDATE -> CompletionOpcode.SEND;
            case RDMA_READ -> CompletionOpcode.RDMA_READ;
            case COMPARE_AND_SWAP -> CompletionOpcode.COMPARE_AND_SWAP;
            case FETCH_AND_ADD -> CompletionOpcode.FETCH_AND_ADD;
            case LOCAL_INVALIDATE -> CompletionOpcode.LOCAL_INVALIDATE;
            case BIND_WINDOW -> CompletionOpcode.BIND_WINDOW;
            case LARGE_SEND -> CompletionOpcode.LARGE_SEND;
            case CQE_WAIT -> CompletionOpcode.CQE_WAIT;
            case SEND_ENABLE -> CompletionOpcode.SEND_ENABLE;
            case RECEIVE_ENABLE -> CompletionOpcode.RECEIVE_ENABLE;
        };
    }

    public static boolean isAtomic(Opcode opcode) {
        return opcode == Opcode.COMPARE_AND_SWAP || opcode == Opcode.FETCH_AND_ADD;
    }

    /** Returns whether data comes back. */
    public static boolean fetchesData(Opcode opcode) {
        return opcode == Opcode.RDMA_READ || isAtomic(opcode);
    }

    public static boolean isWrite(Opcode opcode) {
        return opcode == Opcode.RDMA_WRITE || opcode == Opcode.RDMA_WRITE_WITH_IMM;
    }

    public static boolean hasImmediate(Opcode opcode) {
        return opcode == Opcode.SEND_WITH_IMM || opcode == Opcode.RDMA_WRITE_WITH_IMM;
    }

    static boolean isCrossChannel(Opcode opcode) {
        return opcode == Opcode.CQE_WAIT || opcode == Opcode.SEND_ENABLE || opcode == Opcode.RECEIVE_ENABLE;
    }

    /** Returns whether it stays within the device, with no packet and no entries. */
    public static boolean isLocal(Opcode opcode) {
        return opcode == Opcode.LOCAL_INVALIDATE || opcode == Opcode.BIND_WINDOW || isCrossChannel(opcode);
    }

    public static boolean allowsInline(Opcode opcode) {
        return !isLocal(opcode) && !fetchesData(opcode) && opcode != Opcode.LARGE_SEND;
    }

    public static boolean allowsCalc(Opcode opcode, QueuePairType type) {
        return allowsInline(opcode)
                && opcode != Opcode.SEND_WITH_INVALIDATE
                && type != QueuePairType.UC
                && type != QueuePairType.UD;
    }

    public static boolean isLegalOn(Opcode opcode, QueuePairType type) {
        if (type == QueuePairType.UD) {
            return opcode == Opcode.SEND
                    || opcode == Opcode.SEND_WITH_IMM
                    || opcode == Opcode.LARGE_SEND
                    || isCrossChannel(opcode);
        }
        return type != QueuePairType.UC || !fetchesData(opcode);
    }
}
