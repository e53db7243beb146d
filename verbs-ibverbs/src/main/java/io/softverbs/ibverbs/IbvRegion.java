package io.softverbs.ibverbs;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.Mr;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A memory region. It holds its segment, so that the garbage collector cannot free what the adapter may reach. */
final class IbvRegion extends LabeledObject implements MemoryRegion {
    static final String LOCKED_MEMORY_ADVICE =
            "an adapter's memory is locked, so raise 'ulimit -l' (in Docker, --ulimit memlock=-1)";

    private static final Thread STRANGER = new Thread(null, null, "softverbs confinement probe", 0, false);

    /** All that a re-registration can change, so that other threads see it change at once. */
    private record Registration(
            IbvDomain domain, MemorySegment memory, long address, int flags, int localKey, int remoteKey) {}

    int indexInDomain;
    private final boolean addressChosen;
    private volatile Registration now;

    private IbvRegion(long pointer, Registration registration, boolean addressChosen) {
        super(registration.domain.device, pointer);
        this.addressChosen = addressChosen;
        now = registration;
    }

    static MemorySegment segmentOf(IbvDevice device, List<ByteBuffer> buffers) {
        MemoryChecks.checkKinds(device, buffers);
        return buffers.isEmpty() ? MemorySegment.NULL : MemorySegment.ofBuffer(buffers.getFirst());
    }

    static IbvRegion register(IbvDomain domain, MemorySegment memory, @Nullable Long chosen, Access[] access) {
        int flags = MemoryChecks.flagsOf(Arrays.asList(access));
        long address = chosen != null ? chosen : MemoryChecks.has(flags, Access.ZERO_BASED) ? 0 : memory.address();
        check(memory, address, flags);
        long pointer = CFunction.IBV_REG_MR_IOVA2.call(
                domain.pointer, memory.address(), memory.byteSize(), address, adapterFlags(flags));
        if (pointer == 0) {
            throw refusal(Downcalls.errno(), domain.device, memory, address);
        }
        IbvRegion region = new IbvRegion(
                pointer,
                new Registration(domain, memory, address, flags, Mr.LKEY.getInt(pointer), Mr.RKEY.getInt(pointer)),
                chosen != null);
        domain.device.regionsByKey.put(region.localKey(), region);
        domain.add(region);
        return domain.device.objects.add(region, domain);
    }

    /** Few adapters take ZERO_BASED for ordinary memory, but all take 0 as its address, which has the same effect. */
    private static int adapterFlags(int flags) {
        return flags & ~Access.ZERO_BASED.value();
    }

    private static void check(MemorySegment memory, long address, int flags) {
        if (!memory.isAccessibleBy(STRANGER)) {
            throw MemoryChecks.confined();
        }
        if (!memory.scope().isAlive()) {
            throw Checks.invalid("the memory has been freed: its arena is closed");
        }
        MemoryChecks.checkRegion(address, memory.byteSize(), memory.isReadOnly(), flags);
    }

    private static VerbsException refusal(int errno, IbvDevice device, MemorySegment memory, long address) {
        long inPage = (int) CFunction.GETPAGESIZE.call() - 1L;
        String advice = "";
        if (((address ^ memory.address()) & inPage) != 0) {
            advice = "the address " + hex(address) + " must lie as far into its page as the first byte does, which is "
                    + (memory.address() & inPage) + " bytes";
        } else if (memory.byteSize() == 0) {
            advice = "this adapter has no empty regions";
        } else if (Long.compareUnsigned(memory.byteSize(), device.traits.maxRegionBytes) > 0) {
            advice = "its max_mr_size is " + device.traits.maxRegionBytes;
        } else if (errno == Errno.ENOMEM.value() || errno == Errno.EPERM.value()) {
            advice = LOCKED_MEMORY_ADVICE;
        } else if (errno == Errno.EFAULT.value() || errno == Errno.EOPNOTSUPP.value()) {
            advice = "Linux cannot pin it; a file that is mapped for writing must be on tmpfs or hugetlbfs";
        }
        return SystemErrors.refusal(errno, device + " cannot register " + memory.byteSize() + " bytes", advice);
    }

    boolean contains(long first, long length) {
        Registration registration = now;
        long size = registration.memory.byteSize();
        return length <= size && Long.compareUnsigned(first - registration.address, size - length) <= 0;
    }

    boolean allows(Access right) {
        return MemoryChecks.has(now.flags, right);
    }

    @Override
    public IbvDomain protectionDomain() {
        return now.domain;
    }

    @Override
    public long address() {
        return now.address;
    }

    @Override
    public long length() {
        return now.memory.byteSize();
    }

    @Override
    public int localKey() {
        return now.localKey;
    }

    @Override
    public int remoteKey() {
        return now.remoteKey;
    }

    @Override
    public Set<Access> access() {
        return Collections.unmodifiableSet(MemoryChecks.rightsOf(now.flags));
    }

    private MemorySegment memory() {
        requireOpen();
        return now.memory;
    }

    @Override
    public void get(long offset, byte[] target, int targetOffset, int length) {
        MemorySegment.copy(memory(), ValueLayout.JAVA_BYTE, offset, target, targetOffset, length);
    }

    @Override
    public void put(long offset, byte[] source, int sourceOffset, int length) {
        MemorySegment.copy(source, sourceOffset, memory(), ValueLayout.JAVA_BYTE, offset, length);
    }

    @Override
    public ByteBuffer buffer() {
        if (length() > Integer.MAX_VALUE - Long.BYTES) {
            throw new VerbsException(Errno.EOPNOTSUPP, this + " is too long for one buffer");
        }
        return memory().asByteBuffer();
    }

    @Override
    public void get(long offset, ByteBuffer target) {
        if (target.isReadOnly()) {
            throw new ReadOnlyBufferException();
        }
        MemorySegment.copy(memory(), offset, MemorySegment.ofBuffer(target), 0, target.remaining());
        target.position(target.limit());
    }

    @Override
    public void put(long offset, ByteBuffer source) {
        MemorySegment.copy(MemorySegment.ofBuffer(source), 0, memory(), offset, source.remaining());
        source.position(source.limit());
    }

    @Override
    public int getInt(long offset) {
        return memory().get(ValueLayout.JAVA_INT_UNALIGNED, offset);
    }

    @Override
    public void putInt(long offset, int value) {
        memory().set(ValueLayout.JAVA_INT_UNALIGNED, offset, value);
    }

    @Override
    public long getLong(long offset) {
        return memory().get(ValueLayout.JAVA_LONG_UNALIGNED, offset);
    }

    @Override
    public void putLong(long offset, long value) {
        memory().set(ValueLayout.JAVA_LONG_UNALIGNED, offset, value);
    }

    @Override
    public byte getByteAcquire(long offset) {
        byte value = memory().get(ValueLayout.JAVA_BYTE, offset);
        VarHandle.acquireFence();
        return value;
    }

    @Override
    public long getLongAcquire(long offset) {
        long value = getLong(offset);
        VarHandle.acquireFence();
        return value;
    }

    @Override
    public void reregister(Set<Access> access) {
        run(() -> change(VerbsHeader.IBV_REREG_MR_CHANGE_ACCESS, now.domain, now.memory, MemoryChecks.flagsOf(access)));
    }

    @Override
    public void reregister(ProtectionDomain domain) {
        run(() -> change(
                VerbsHeader.IBV_REREG_MR_CHANGE_PD,
                device.own(domain, IbvDomain.class, "protection domain"),
                now.memory,
                now.flags));
    }

    @Override
    public void reregister(ByteBuffer buffer) {
        MemoryChecks.checkReplacement(buffer);
        run(() -> change(
                VerbsHeader.IBV_REREG_MR_CHANGE_TRANSLATION,
                now.domain,
                segmentOf(device, List.of(buffer)),
                now.flags));
    }

    private void change(int what, IbvDomain domain, MemorySegment memory, int flags) {
        device.require(Capability.REREGISTRATION, "re-registration");
        Registration old = now;
        boolean moves = what == VerbsHeader.IBV_REREG_MR_CHANGE_TRANSLATION;
        if (moves && (addressChosen || allows(Access.ZERO_BASED))) {
            throw Checks.invalid("libibverbs cannot keep the chosen address of " + this + "; register the buffer anew");
        }
        long address = moves ? memory.address() : old.address;
        check(memory, address, flags);
        long access = what == VerbsHeader.IBV_REREG_MR_CHANGE_ACCESS ? adapterFlags(flags) : 0;
        int result = (int)
                CFunction.IBV_REREG_MR.call(pointer, what, domain.pointer, memory.address(), memory.byteSize(), access);
        if (result != 0) {
            throw SystemErrors.refusal(
                    Downcalls.errno(),
                    this + " cannot be re-registered",
                    result <= VerbsHeader.IBV_REREG_MR_ERR_CMD ? "it can now only be closed" : "it is as it was");
        }
        device.regionsByKey.remove(old.localKey);
        now = new Registration(domain, memory, address, flags, Mr.LKEY.getInt(pointer), Mr.RKEY.getInt(pointer));
        device.regionsByKey.put(localKey(), this);
        device.objects.replaceUse(this, old.domain, domain);
        old.domain.remove(this);
        domain.add(this);
    }

    @Override
    int destroy() {
        device.awaitPosts();
        return CFunction.IBV_DEREG_MR.status(pointer);
    }

    /** Adapters differ in the errno that they give for a bound window, and the API has one. */
    @Override
    VerbsException refusalToClose(int errno) {
        if (!allows(Access.WINDOW_BIND)) {
            return super.refusalToClose(errno);
        }
        return new VerbsException(
                Errno.EBUSY,
                errno,
                this + " cannot close: a window is still bound to it; the adapter said " + SystemErrors.describe(errno),
                null);
    }

    @Override
    void release() {
        now.domain.remove(this);
        device.regionsByKey.remove(localKey());
    }

    @Override
    String describe() {
        return "the region of " + length() + " bytes at " + hex(address());
    }
}
