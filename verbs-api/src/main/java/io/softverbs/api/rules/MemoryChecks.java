package io.softverbs.api.rules;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WindowBinding;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** What every device refuses when memory is registered or a window is bound. Rights are {@code ibv_access_flags}. */
public final class MemoryChecks {
    private static final Access[] RIGHTS = Access.values();

    private MemoryChecks() {}

    /** Returns the flags of a set of rights, without allocating. */
    public static int flagsOf(Collection<Access> access) {
        int flags = 0;
        for (Access right : RIGHTS) {
            flags |= access.contains(right) ? right.value() : 0;
        }
        return flags;
    }

    public static Set<Access> rightsOf(int flags) {
        Set<Access> access = EnumSet.noneOf(Access.class);
        for (Access right : RIGHTS) {
            if (has(flags, right)) {
                access.add(right);
            }
        }
        return access;
    }

    public static boolean has(int flags, Access right) {
        return (flags & right.value()) != 0;
    }

    /** Throws EOPNOTSUPP unless the device can make one region of these buffers. */
    public static void checkKinds(CapabilityCheck device, List<ByteBuffer> buffers) {
        if (buffers.size() > 1) {
            device.require(Capability.JOINED_MEMORY, "a region of " + buffers.size() + " buffers");
        }
        for (ByteBuffer buffer : buffers) {
            if (!buffer.isDirect()) {
                device.require(Capability.HEAP_MEMORY, "a buffer that is not direct (ByteBuffer.allocateDirect)");
            }
        }
    }

    public static VerbsException confined() {
        return invalid("the buffer is confined to one thread, but the device runs on any: use Arena.ofShared()");
    }

    /** Throws EINVAL unless such a region can exist. */
    public static void checkRegion(long address, long length, boolean readOnly, int flags) {
        if ((has(flags, Access.REMOTE_WRITE) || has(flags, Access.REMOTE_ATOMIC)) && !has(flags, Access.LOCAL_WRITE)) {
            throw invalid((has(flags, Access.REMOTE_WRITE) ? Access.REMOTE_WRITE : Access.REMOTE_ATOMIC)
                    + " needs LOCAL_WRITE as well");
        }
        if (has(flags, Access.LOCAL_WRITE) && readOnly) {
            throw invalid("LOCAL_WRITE needs a buffer that is not read-only");
        }
        if (has(flags, Access.ZERO_BASED) && address != 0) {
            throw invalid("a ZERO_BASED region starts at address 0, not 0x" + Long.toHexString(address));
        }
        if (length > 0 && Long.compareUnsigned(address + length - 1, address) < 0) {
            throw invalid(
                    length + " bytes at 0x" + Long.toHexString(address) + " pass the end of the 64-bit address space");
        }
    }

    /**
     * Throws if a bind is wrong in a way that libibverbs sees at the post.
     *
     * @param bound the type of window that the calling verb binds
     * @param domain the window's
     */
    public static void checkBind(
            MemoryWindow window, MemoryWindow.Type bound, WindowBinding binding, int keyTag, ProtectionDomain domain) {
        boolean typeOne = bound == MemoryWindow.Type.TYPE_1;
        if (window.type() != bound) {
            throw invalid("a window of " + window.type() + " is bound with " + (typeOne ? "SendRequest" : "QueuePair")
                    + ".bindWindow");
        }
        Checks.range("the key's tag", keyTag, 0, 0xFF);
        Checks.range("the window's length", binding.length(), 0, Long.MAX_VALUE);
        if (binding.region() == null && binding.length() > 0) {
            throw invalid("a window of " + binding.length() + " bytes needs a region");
        }
        if (typeOne && binding.access().contains(Access.ZERO_BASED)) {
            throw invalid("only a window of TYPE_2 can be ZERO_BASED");
        }
        MemoryRegion region = binding.region();
        if (typeOne && region != null && !region.protectionDomain().equals(domain)) {
            throw new VerbsException(
                    Errno.EPERM,
                    window + " cannot be bound to " + region + ", which is in "
                            + Checks.otherDomain(region.protectionDomain(), domain));
        }
    }

    /** Throws EINVAL unless a buffer can replace the memory of a region. */
    public static void checkReplacement(ByteBuffer buffer) {
        if (!buffer.hasRemaining()) {
            throw invalid("a region cannot be re-registered to length 0");
        }
    }
}
