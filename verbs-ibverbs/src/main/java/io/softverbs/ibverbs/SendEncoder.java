package io.softverbs.ibverbs;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.Limit;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.api.rules.Opcodes;
import io.softverbs.api.rules.SendChecks;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.Mw;
import io.softverbs.ibverbs.abi.VerbsHeader.MwBind;
import io.softverbs.ibverbs.abi.VerbsHeader.MwBindInfo;
import io.softverbs.ibverbs.abi.VerbsHeader.SendWr;
import io.softverbs.ibverbs.abi.VerbsHeader.Sge;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes a send request to its slot: an {@code ibv_send_wr}, its entries, and then its inline data or its LSO header.
 * The send queue's monitor guards it.
 */
final class SendEncoder {
    private static final long LONGEST_ENTRY = 0xFFFFFFFFL;
    private static final int MAX_NUMBER = 0xFFFFFF;
    private static final int MAX_MSS = 0xFFFF;

    private final IbvDevice device;
    private final IbvDomain domain;
    private final QueuePairType type;
    private final QueueSizes sizes;
    private final SendChecks checks;
    private final int dataOffset;
    private final byte[] staging;
    private long objectsStamp;

    // By slot, for undoing a bind that fails; made at the first bind.
    private IbvWindow[] windows = {};
    private long[] undos = {};

    SendEncoder(IbvDomain domain, QueuePairType type, QueueSizes sizes, SendChecks checks) {
        device = domain.device;
        this.domain = domain;
        this.type = type;
        this.sizes = sizes;
        this.checks = checks;
        dataOffset = dataOffset(sizes);
        staging = new byte[Math.max(sizes.maxInlineData(), sizes.maxLsoHeader())];
    }

    /** Inline data needs one entry. A bind has none, and the {@code ibv_mw_bind} of type 1 lies in their place. */
    private static int dataOffset(QueueSizes sizes) {
        return SendWr.STRUCT.size() + Math.max(MwBind.STRUCT.size(), sizes.maxSendSges() * Sge.STRUCT.size());
    }

    static int slotBytes(QueueSizes sizes) {
        return dataOffset(sizes) + (Math.max(sizes.maxInlineData(), sizes.maxLsoHeader()) + 7 & -8);
    }

    /** Checks a request and writes all of it but its id and its link. */
    void encode(SendRequest request, int slot, long at, MemoryWindow.Type bound) {
        Opcode opcode = checks.check(request);
        if (!Opcodes.isLegalOn(opcode, type)) {
            // Some libraries would take the remote address of such a request for a pointer to an address handle.
            throw invalid("a queue pair of type " + type + " cannot do " + opcode);
        }
        long list = at + SendWr.STRUCT.size();
        SendWr.OPCODE.set(at, opcode.value());
        SendWr.SEND_FLAGS.set(at, flagsOf(request));
        SendWr.SG_LIST.set(at, list);
        SendWr.NUM_SGE.set(at, request.isInline() ? putInline(request, at, list) : putEntries(request, list));
        if (Opcodes.hasImmediate(opcode)) {
            SendWr.IMM_DATA.set(at, Integer.reverseBytes(request.immediate()));
        } else {
            SendWr.INVALIDATE_RKEY.set(at, request.invalidateKey());
        }
        switch (opcode) {
            case RDMA_WRITE, RDMA_WRITE_WITH_IMM, RDMA_READ -> {
                SendWr.REMOTE_ADDR.set(at, request.remoteAddress());
                SendWr.RKEY.set(at, request.remoteKey());
            }
            case COMPARE_AND_SWAP, FETCH_AND_ADD -> {
                SendWr.ATOMIC_ADDR.set(at, request.remoteAddress());
                SendWr.ATOMIC_RKEY.set(at, request.remoteKey());
                SendWr.COMPARE_ADD.set(at, request.compareOrAdd());
                SendWr.SWAP.set(at, request.swap());
            }
            case BIND_WINDOW -> putBind(request, slot, at, bound);
            case LARGE_SEND -> putLsoHeader(request, at);
            default -> {}
        }
        putDestination(request, at);
    }

    private static int flagsOf(SendRequest request) {
        return (request.isSignaled() ? VerbsHeader.IBV_SEND_SIGNALED : 0)
                | (request.isSolicited() ? VerbsHeader.IBV_SEND_SOLICITED : 0)
                | (request.isFenced() ? VerbsHeader.IBV_SEND_FENCE : 0)
                | (request.isInline() ? VerbsHeader.IBV_SEND_INLINE : 0);
    }

    private int putEntries(SendRequest request, long list) {
        long length = SendChecks.totalLength(request);
        if (length > LONGEST_ENTRY) {
            throw invalid("it has " + length + " bytes, which is over any max_msg_sz");
        }
        return WorkQueue.putEntries(request, list, LONGEST_ENTRY, device);
    }

    private void putDestination(SendRequest request, long at) {
        if (type == QueuePairType.UD) {
            Checks.range("the destination's QP number", request.remoteQueuePair(), 0, MAX_NUMBER);
            SendWr.AH.set(at, hold(request.addressHandle(), IbvAddressHandle.class, "address handle").pointer);
            SendWr.REMOTE_QPN.set(at, request.remoteQueuePair());
            SendWr.REMOTE_QKEY.set(at, request.destinationKey());
        } else if (type == QueuePairType.XRC_SEND) {
            Checks.range("remote_srqn", request.remoteSrq(), 0, MAX_NUMBER);
            SendWr.REMOTE_SRQN.set(at, request.remoteSrq());
        }
    }

    /** Returns an object that the library will read, and keeps it from being freed until {@link #releaseObjects}. */
    private <T extends IbvObject> T hold(@Nullable Object object, Class<T> kind, String role) {
        if (objectsStamp == 0) {
            objectsStamp = device.postedObjects.readLock();
        }
        return device.own(object, kind, role);
    }

    void releaseObjects() {
        if (objectsStamp != 0) {
            device.postedObjects.unlockRead(objectsStamp);
            objectsStamp = 0;
        }
    }

    /** Copies the data to the slot. The library would read any address that it is given, valid or not. */
    private int putInline(SendRequest request, long at, long list) {
        int total = checks.inlineLength(request);
        for (int i = 0, done = 0; i < request.sgeCount(); i++) {
            int length = (int) request.sgeLength(i);
            if (length > 0) {
                try {
                    stage(request.sgeSource(i), request.sgeAddress(i), done, length);
                } catch (IllegalStateException | InternalError e) {
                    throw SendChecks.inlineFreed(e);
                }
                done += length;
            }
        }
        NativeMemory.putBytes(at + dataOffset, staging, total);
        Sge.ADDR.set(list, at + dataOffset);
        Sge.LENGTH.set(list, total);
        Sge.LKEY.set(list, 0);
        return total == 0 ? 0 : 1;
    }

    private void stage(@Nullable Object source, long address, int to, int length) {
        if (source instanceof byte[] array) {
            System.arraycopy(array, (int) address, staging, to, length);
        } else if (source instanceof ByteBuffer buffer) {
            SendChecks.checkInlineEnd(buffer, address + length);
            buffer.get((int) address, staging, to, length);
        } else if (source == null) {
            stage(domain.regionHolding(address, length), address, to, length);
        } else if (source instanceof IbvRegion region && region.contains(address, length)) {
            region.get(address - region.address(), staging, to, length);
        } else {
            throw SendChecks.inlineOutside(address, length, source);
        }
    }

    private void putLsoHeader(SendRequest request, long at) {
        ByteBuffer header = Objects.requireNonNull(request.lsoHeader(), "the LSO header");
        int length = header.remaining();
        Checks.range("the header's length (max_tso_header)", length, 1, sizes.maxLsoHeader());
        Checks.range("mss", request.mss(), 1, MAX_MSS);
        Checks.range("the payload's length (max_tso)", SendChecks.totalLength(request), 0, device.limit(Limit.MAX_TSO));
        header.get(header.position(), staging, 0, length);
        NativeMemory.putBytes(at + dataOffset, staging, length);
        SendWr.HDR.set(at, at + dataOffset);
        SendWr.HDR_SZ.set(at, length);
        SendWr.MSS.set(at, request.mss());
    }

    private void putBind(SendRequest request, int slot, long at, MemoryWindow.Type bound) {
        IbvWindow window = hold(request.window(), IbvWindow.class, "window");
        WindowBinding binding = Objects.requireNonNull(request.binding(), "the binding");
        IbvRegion region = binding.region() == null ? null : hold(binding.region(), IbvRegion.class, "region");
        MemoryChecks.checkBind(window, bound, binding, request.keyTag(), window.domain);
        long info = SendWr.BIND_INFO.in(at);
        MwBindInfo.MR.set(info, (region != null ? region : window.domain.anyRegion()).pointer);
        MwBindInfo.ADDR.set(info, region == null ? 0 : region.address() + binding.offset());
        MwBindInfo.LENGTH.set(info, binding.length());
        MwBindInfo.MW_ACCESS_FLAGS.set(info, MemoryChecks.flagsOf(binding.access()));
        SendWr.MW.set(at, window.pointer);
        SendWr.BIND_RKEY.set(at, window.remoteKey() & ~0xFF | request.keyTag());
        // The library takes the window's present key from its struct, where it never restores one.
        Mw.RKEY.set(window.pointer, window.remoteKey());
        if (windows.length == 0) {
            windows = new IbvWindow[sizes.maxSendRequests()];
            undos = new long[windows.length];
        }
        windows[slot] = window;
    }

    /** Posts a bind that {@link #encode} wrote through {@code ibv_bind_mw}, and returns 0 or the errno. */
    int bindTypeOne(long queuePair, long at) {
        long bind = at + SendWr.STRUCT.size();
        long window = SendWr.MW.get(at);
        MwBind.WR_ID.set(bind, SendWr.WR_ID.get(at));
        MwBind.SEND_FLAGS.set(bind, SendWr.SEND_FLAGS.get(at));
        NativeMemory.copy(SendWr.BIND_INFO.in(at), MwBind.BIND_INFO.in(bind), MwBindInfo.STRUCT.size());
        int errno = Downcalls.callDataPath(device.context.operation(Context.BIND_MW), queuePair, window, bind);
        SendWr.BIND_RKEY.set(at, Mw.RKEY.get(window));
        return errno;
    }

    void onPosted(int slot, long at) {
        if (isBind(at)) {
            undos[slot] = windows[slot].onBindPosted(SendWr.BIND_RKEY.getInt(at));
        }
    }

    void onFailed(int slot, long at) {
        if (isBind(at)) {
            windows[slot].undo(undos[slot]);
        }
    }

    private static boolean isBind(long at) {
        return SendWr.OPCODE.get(at) == Opcode.BIND_WINDOW.value();
    }
}
