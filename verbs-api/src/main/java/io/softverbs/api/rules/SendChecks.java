package io.softverbs.api.rules;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Decides whether a request may go into one queue pair's send queue. It allocates only to refuse. */
public final class SendChecks {
    private static final int IMMEDIATE = SendRequest.Field.IMMEDIATE.bit();
    private static final int INVALIDATE = SendRequest.Field.INVALIDATE.bit();
    private static final int CALC = SendRequest.Field.CALC.bit();
    private static final int ADVANCE_BASE = SendRequest.Field.ADVANCE_BASE.bit();

    private final CapabilityCheck device;
    private final Object queuePair;
    private final QueuePairConfig config;
    private final QueuePairType type;
    private final QueueSizes sizes;
    private final boolean crossChannel;
    private final int maxEntries;
    private final int maxReadEntries;

    /** The field that names the destination on this type of queue pair, or 0. */
    private final int destinationField;

    /** A bit for each operation that can be posted. */
    private final int postable;

    /** {@code queuePair} serves only to be named in refusals. */
    public <D extends Device & CapabilityCheck> SendChecks(
            D device, Object queuePair, QueuePairConfig config, QueueSizes sizes) {
        this.device = device;
        this.queuePair = queuePair;
        this.config = config;
        this.sizes = sizes;
        type = config.type();
        crossChannel = config.has(QueuePairConfig.Flag.CROSS_CHANNEL);
        maxEntries = sizes.maxSendSges();
        int readLimit = device.limit(Limit.MAX_SGE_RD);
        maxReadEntries = readLimit < device.limit(Limit.MAX_SGE) ? Math.min(readLimit, maxEntries) : maxEntries;
        destinationField = switch (type) {
            case UD -> SendRequest.Field.DATAGRAM_DESTINATION.bit();
            case DC_INITIATOR -> SendRequest.Field.DC_TARGET.bit();
            case XRC_SEND -> SendRequest.Field.REMOTE_SRQ.bit();
            default -> 0;
        };
        postable = findPostable();
    }

    private int findPostable() {
        int bits = 0;
        for (Opcode opcode : Opcode.values()) {
            Capability needed = Opcodes.capabilityOf(opcode);
            if ((needed == null || device.supports(needed))
                    && (config.operations().isEmpty() || config.operations().contains(opcode))
                    && (crossChannel || !Opcodes.isCrossChannel(opcode))) {
                bits |= 1 << opcode.ordinal();
            }
        }
        return bits;
    }

    /** Throws EINVAL unless sends can be posted in this state. */
    public void checkState(QueuePairState state) {
        if (state.compareTo(QueuePairState.RTS) < 0) {
            throw invalid(
                    queuePair + " is in " + state + "; sends can be posted from RTS onwards, so connect it first");
        }
    }

    /** Returns the refusal of a request that finds no free slot. */
    public VerbsException full() {
        return new VerbsException(
                Errno.ENOMEM,
                "the send queue of " + queuePair + " is full with its " + sizes.maxSendRequests()
                        + " requests (max_send_wr); slots return only when a completion is polled, its own or a later"
                        + " one of this queue, so signal some requests and poll");
    }

    /** Returns the operation of a request, or throws unless its fields and entries suit it and the queue pair. */
    public Opcode check(SendRequest request) {
        Opcode opcode = request.opcode();
        if (opcode == null) {
            throw invalid("it has no opcode; choose one with send(), write(), read() or the like");
        }
        if ((postable & 1 << opcode.ordinal()) == 0) {
            throw unpostable(opcode);
        }
        int usual = destinationField | (Opcodes.hasImmediate(opcode) ? IMMEDIATE : 0);
        if (request.fieldMask() != usual) {
            checkFields(request, opcode, usual);
        }
        int entries = request.sgeCount();
        if (entries > 1 || Opcodes.isLocal(opcode)) {
            checkEntries(entries, opcode);
        }
        if (request.isInline() && (!Opcodes.allowsInline(opcode) || request.has(SendRequest.Field.CALC))) {
            throw invalid(
                    "INLINE is for sends and writes, not for " + (Opcodes.allowsInline(opcode) ? "calc" : opcode));
        }
        return opcode;
    }

    private VerbsException unpostable(Opcode opcode) {
        Capability needed = Opcodes.capabilityOf(opcode);
        if (needed != null) {
            device.require(needed, opcode.name());
        }
        return invalid(
                Opcodes.isCrossChannel(opcode) && !crossChannel
                        ? opcode + " needs a queue pair created with the flag CROSS_CHANNEL"
                        : opcode + " is not among the operations that " + queuePair + " was created for, "
                                + config.operations());
    }

    private void checkFields(SendRequest request, Opcode opcode, int usual) {
        int allowed = usual
                | (opcode == Opcode.SEND_WITH_INVALIDATE ? INVALIDATE : 0)
                | (Opcodes.isCrossChannel(opcode) ? ADVANCE_BASE : 0)
                | (Opcodes.allowsCalc(opcode, type) ? CALC : 0);
        int stray = request.fieldMask() & ~allowed;
        if (stray != 0) {
            throw invalid("the field " + firstOf(stray) + " does not belong to " + opcode + " on a queue pair of type "
                    + type);
        }
        if ((destinationField & ~request.fieldMask()) != 0
                && !Opcodes.isLocal(opcode)
                && Opcodes.isLegalOn(opcode, type)) {
            throw invalid(
                    "a request on a queue pair of type " + type + " needs the field " + firstOf(destinationField));
        }
        if (request.has(SendRequest.Field.CALC)) {
            device.require(Capability.CALC, "the field CALC");
            if (!crossChannel) {
                throw invalid("the field CALC needs a queue pair created with the flag CROSS_CHANNEL");
            }
        }
    }

    private static SendRequest.Field firstOf(int mask) {
        return SendRequest.Field.values()[Integer.numberOfTrailingZeros(mask)];
    }

    private void checkEntries(int entries, Opcode opcode) {
        boolean local = Opcodes.isLocal(opcode);
        if (local ? entries > 0 : Opcodes.isAtomic(opcode)) {
            throw invalid(opcode + " takes " + (local ? "no SGE" : "one SGE") + ", but it has " + entries);
        }
        int limit = opcode == Opcode.RDMA_READ ? maxReadEntries : maxEntries;
        if (entries > limit) {
            throw new VerbsException(
                    Errno.ENOMEM,
                    "it has " + entries + " SGEs, over the limit of " + limit + " ("
                            + (limit < maxEntries ? "max_sge_rd" : "max_send_sge") + ") of " + queuePair);
        }
    }

    /** Returns the bytes in a request's entries, or {@link Long#MAX_VALUE} if there are more. */
    public static long totalLength(SendRequest request) {
        long total = 0;
        for (int i = 0; i < request.sgeCount() && total >= 0; i++) {
            total += request.sgeLength(i);
        }
        return total < 0 ? Long.MAX_VALUE : total;
    }

    /** Returns the bytes of an inline request, or throws ENOMEM if the queue pair has no room for them. */
    public int inlineLength(SendRequest request) {
        long total = totalLength(request);
        if (total > sizes.maxInlineData()) {
            throw new VerbsException(
                    Errno.ENOMEM,
                    "it has " + total + " bytes of inline data, over the limit of " + sizes.maxInlineData()
                            + " (max_inline_data) of " + queuePair);
        }
        return (int) total;
    }

    /** Throws EINVAL if a buffer's limit has been lowered since it became inline data that ends at this index. */
    public static void checkInlineEnd(ByteBuffer buffer, long end) {
        if (end > buffer.limit()) {
            throw invalid("its inline data ends at index " + end + ", but the buffer's limit is now " + buffer.limit());
        }
    }

    /** Returns the refusal of inline data that lies outside the region that it names. */
    public static VerbsException inlineOutside(long address, long length, Object region) {
        return invalid(inlineData(address, length) + " does not lie in " + region);
    }

    /** Returns the refusal of inline data whose bare address lies in no region of a domain, or in several. */
    public static VerbsException inlineAmbiguous(long address, long length, int regions, Object domain) {
        return invalid(inlineData(address, length) + " lies in " + regions + " regions of " + domain
                + "; a raw address must lie in exactly one");
    }

    private static String inlineData(long address, long length) {
        return "its inline data of " + length + " bytes at 0x" + Long.toHexString(address);
    }

    public static VerbsException inlineFreed(Throwable cause) {
        return invalid("the memory of its inline data was freed (" + cause + ")");
    }

    /** Returns the refusal of a send on a type of queue pair that cannot send. */
    public static VerbsException noQueue(Object queuePair, QueuePairType type, @Nullable SendRequest request) {
        return new VerbsException(
                Errno.EINVAL, queuePair + " is of type " + type + ", which has no send queue", request);
    }
}
