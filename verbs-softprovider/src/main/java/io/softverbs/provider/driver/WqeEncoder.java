package io.softverbs.provider.driver;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.SendChecks;
import io.softverbs.provider.SegmentEditor;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.hca.Calc;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.memory.Pages;
import io.softverbs.provider.ring.RingMemory;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Writes a send request into the next free blocks of its ring. If it refuses one halfway, those blocks stay free. */
final class WqeEncoder {
    private static final int MAX_MSS = 0xFFFF;

    private static final int EXTENDED_VECTOR = 1 << 31;

    /** The id of the selected LSO rule set, or 0. */
    volatile int ruleSet;

    private final Qp qp;
    private final PdHandle domain;
    private final SendRing ring;
    private final ByteBuffer memory;
    private final int mask;
    private final int transportBytes;
    private final SendChecks checks;
    private final int alwaysFlags;
    private final MemoryWindow.Type windows;
    private final @Nullable ByteBuffer headerCopy;

    // The control segment of the request being written.
    private int opmod;
    private int flags;
    private int immediate;

    WqeEncoder(
            Qp qp,
            PdHandle domain,
            QueueSizes sizes,
            SendChecks checks,
            boolean signalsAll,
            MemoryWindow.Type windows) {
        this.windows = windows;
        this.qp = qp;
        this.domain = domain;
        ring = qp.sendQueue.ring;
        memory = ring.memory;
        mask = ring.mask;
        transportBytes = Wqe.transportBytes(qp.type);
        this.checks = checks;
        alwaysFlags = signalsAll ? Wqe.FLAG_SIGNALED : 0;
        headerCopy = sizes.maxLsoHeader() == 0 ? null : ByteBuffer.allocate(sizes.maxLsoHeader());
    }

    void append(SendRequest request, WqeOpcode operation) {
        int block = ring.postedBlocks();
        int start = (block * Wqe.BLOCK) & mask;
        opmod = 0;
        flags = alwaysFlags
                | (request.isSignaled() ? Wqe.FLAG_SIGNALED : 0)
                | (request.isSolicited() ? Wqe.FLAG_SOLICITED : 0)
                | (request.isFenced() ? Wqe.FLAG_FENCE : 0);
        immediate = operation.hasImmediate()
                ? request.immediate()
                : operation == WqeOpcode.SEND_INVAL || operation == WqeOpcode.INVALIDATE ? request.invalidateKey() : 0;
        int end = start + Wqe.SEGMENT;
        // An opcode that this type of queue pair lacks gets only a control segment. The device fails it, as hardware
        // does.
        if (operation.isLegalOn(qp.type)) {
            end = operation.isLocal ? putLocal(request, operation, end) : putMessage(request, operation, end);
        }
        memory.putLong(start, Wqe.control(opmod, block, operation.code, qp.number, end - start));
        memory.putLong(start + Wqe.FLAGS, Wqe.pair(flags, immediate));
        ring.append(request.id(), end - start);
    }

    private int putLocal(SendRequest request, WqeOpcode operation, int at) {
        // These segments lie within the WQE's first block, so they do not wrap.
        if (operation == WqeOpcode.BIND) {
            opmod = windows.value();
            immediate = LocalSegments.putBind(domain.device, request, windows, memory, at);
        } else if (operation != WqeOpcode.INVALIDATE) {
            LocalSegments.putWaitOrEnable(domain.device, request, operation, memory, at);
        }
        return at + operation.overhead(qp.type, 0) - Wqe.SEGMENT;
    }

    private int putMessage(SendRequest request, WqeOpcode operation, int start) {
        if (transportBytes > 0) {
            putDestination(request, start);
        }
        int at = start + transportBytes;
        if (operation.hasRemoteAddress) {
            putSegment(at, request.remoteAddress(), Wqe.pair(request.remoteKey(), 0));
            at += Wqe.SEGMENT;
        }
        if (operation.kind == WqeOpcode.Kind.ATOMIC) {
            boolean swaps = operation == WqeOpcode.CMP_SWAP;
            putSegment(at, swaps ? request.swap() : request.compareOrAdd(), swaps ? request.compareOrAdd() : 0);
            at += Wqe.SEGMENT;
        } else if (operation == WqeOpcode.TSO) {
            at = putLso(request, at);
        } else if (request.has(SendRequest.Field.CALC)) {
            opmod = checkCalc(request);
        }
        return request.isInline() ? putInline(request, at) : putEntries(request, at);
    }

    private void putSegment(int at, long first, long second) {
        memory.putLong(at & mask, first).putLong((at & mask) + Long.BYTES, second);
    }

    private void putDestination(SendRequest request, int at) {
        if (qp.type == QueuePairType.XRC_SEND) {
            Checks.range("remote_srqn", request.remoteSrq(), 0, Uint24.MAX);
            putSegment(at, Wqe.pair(request.remoteSrq(), 0), 0);
            return;
        }
        AhHandle handle = domain.device.own(request.addressHandle(), AhHandle.class, "address handle");
        Checks.range("the destination's QP number", request.remoteQueuePair(), 0, Uint24.MAX);
        boolean datagram = qp.type == QueuePairType.UD;
        if (!datagram && handle.gid.isMulticast()) {
            throw Checks.invalid(handle + " leads to a multicast group, which only UD can reach");
        }
        AddressVector vector = handle.vector();
        putSegment(
                at,
                datagram ? request.destinationKey() << 32 : request.destinationKey(),
                Wqe.pair(EXTENDED_VECTOR | request.remoteQueuePair(), vector.lid()));
        putSegment(
                at + Wqe.SEGMENT,
                Integer.toUnsignedLong(handle.domain),
                Wqe.pair((vector.trafficClass() << 8) | vector.hopLimit(), 0));
        putSegment(at + Wqe.DESTINATION_GID, handle.gid.high(), handle.gid.low());
    }

    private int putEntries(SendRequest request, int start) {
        int at = start;
        for (int i = 0; i < request.sgeCount(); i++) {
            long length = request.sgeLength(i);
            if (length != 0) {
                flags |= length > Wqe.MAX_DATA_LENGTH ? Wqe.FLAG_ENTRY_TOO_LONG : 0;
                Wqe.putData(memory, at & mask, length, request.sgeKey(i), request.sgeAddress(i));
                at += Wqe.SEGMENT;
            }
        }
        return at;
    }

    private int putInline(SendRequest request, int start) {
        int total = checks.inlineLength(request);
        if (total == 0) {
            return start;
        }
        memory.putInt(start & mask, Wqe.INLINE_BIT | total);
        int at = start + Wqe.INLINE_DATA;
        for (int i = 0; i < request.sgeCount(); i++) {
            int length = (int) request.sgeLength(i);
            if (length > 0) {
                try {
                    copyInline(request.sgeSource(i), request.sgeAddress(i), length, at);
                } catch (IllegalStateException | InternalError e) {
                    throw SendChecks.inlineFreed(e);
                }
                at += length;
            }
        }
        return Wqe.alignToSegment(at);
    }

    private void copyInline(@Nullable Object source, long address, int length, int at) {
        if (source instanceof byte[] array) {
            RingMemory.put(memory, at, array, (int) address, length);
        } else if (source instanceof ByteBuffer buffer) {
            SendChecks.checkInlineEnd(buffer, address + length);
            RingMemory.put(memory, at, buffer, (int) address, length);
        } else if (source == null) {
            copyFromRegion(domain.regions.holding(address, length, domain), address, length, at);
        } else if (source instanceof RegionHandle handle && handle.region.contains(address, length)) {
            copyFromRegion(handle, address, length, at);
        } else {
            throw SendChecks.inlineOutside(address, length, source);
        }
    }

    private void copyFromRegion(RegionHandle region, long address, int length, int at) {
        Pages pages = region.pages();
        long offset = address - region.address();
        for (int done = 0; done < length; ) {
            int which = pages.find(offset + done);
            int index = pages.indexIn(which, offset + done);
            int step = Math.min(length - done, pages.buffer(which).capacity() - index);
            RingMemory.put(memory, at + done, pages.buffer(which), index, step);
            done += step;
        }
        pages.confirmAccess();
    }

    private int putLso(SendRequest request, int at) {
        opmod = ruleSet;
        SegmentEditor editor = domain.device.hca().ruleSets().editor(opmod);
        if (editor == null || headerCopy == null) {
            throw Checks.invalid(
                    qp + " has no LSO rule set; " + (headerCopy == null ? "create it with a maxLsoHeader, then " : "")
                            + "pick one of lsoOffers() with selectLso()");
        }
        ByteBuffer header = Objects.requireNonNull(request.lsoHeader(), "the LSO header");
        int length = header.remaining();
        int mss = request.mss();
        long payload = SendChecks.totalLength(request);
        if (length > headerCopy.capacity()) {
            throw Checks.invalid(
                    "its header has " + length + " bytes, over the max_tso_header of " + headerCopy.capacity());
        }
        Checks.range("mss", mss, 1, MAX_MSS);
        Checks.range("the payload's length (max_tso)", payload, 0, qp.profile().limit(Limit.MAX_TSO));
        if (qp.type == QueuePairType.UD && length + mss > qp.port.mtu().bytes()) {
            throw Checks.invalid("its header of " + length + " bytes and mss " + mss
                    + " make a datagram over the MTU of " + qp.port.mtu().bytes());
        }
        try {
            editor.check(
                    headerCopy
                            .clear()
                            .order(ByteOrder.BIG_ENDIAN)
                            .put(0, header, header.position(), length)
                            .limit(length),
                    mss,
                    payload);
        } catch (RuntimeException e) {
            throw Checks.invalid(
                    "the rule set " + domain.device.hca().ruleSets().name(opmod) + " does not take it: "
                            + (e instanceof IllegalArgumentException ? e.getMessage() : e));
        }
        putSegment(at, mss, (long) length << 16);
        RingMemory.put(memory, at + Wqe.LSO_HEADER, header, header.position(), length);
        return at + Wqe.alignToSegment(Wqe.LSO_HEADER + length);
    }

    private static int checkCalc(SendRequest request) {
        int code =
                Calc.opmod(Objects.requireNonNull(request.calcOperation()), Objects.requireNonNull(request.calcType()));
        if (code == 0) {
            throw Checks.invalid("calc " + request.calcOperation() + " does not work on " + request.calcType());
        }
        if (request.sgeCount() == 0) {
            throw Checks.invalid("calc needs at least one operand");
        }
        for (int i = 0; i < request.sgeCount(); i++) {
            if (request.sgeLength(i) != Calc.OPERAND_BYTES || request.sgeAddress(i) % Calc.OPERAND_BYTES != 0) {
                throw Checks.invalid("calc operand " + (i + 1) + " has " + request.sgeLength(i) + " bytes at "
                        + Hex.of(request.sgeAddress(i)) + "; each must be 16 bytes at an address aligned to 16");
            }
        }
        return code;
    }
}
