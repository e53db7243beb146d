package io.softverbs.ibverbs.abi;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Reads and writes C memory by address. Nothing checks that an address is valid, so only this module's are used. */
public final class NativeMemory {
    @SuppressWarnings("restricted")
    static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    private NativeMemory() {}

    /** Returns zeroed memory that lives until {@link #free}. The system backs a page of it only once that is used. */
    public static long allocate(long bytes) {
        long address = CFunction.CALLOC.call(Math.max(1, bytes), 1);
        if (address == 0) {
            throw new VerbsException(Errno.ENOMEM, "there is no room for " + bytes + " bytes of native memory");
        }
        return address;
    }

    public static void free(long address) {
        CFunction.FREE.call(address);
    }

    public static long getLong(long address) {
        return ALL.get(ValueLayout.JAVA_LONG_UNALIGNED, address);
    }

    public static void putLong(long address, long value) {
        ALL.set(ValueLayout.JAVA_LONG_UNALIGNED, address, value);
    }

    public static int getInt(long address) {
        return ALL.get(ValueLayout.JAVA_INT_UNALIGNED, address);
    }

    public static String getString(long address) {
        return ALL.getString(address);
    }

    public static byte[] getBytes(long address, int length) {
        return ALL.asSlice(address, length).toArray(ValueLayout.JAVA_BYTE);
    }

    public static void putBytes(long address, byte[] bytes, int length) {
        MemorySegment.copy(bytes, 0, ALL, ValueLayout.JAVA_BYTE, address, length);
    }

    public static void copy(long from, long to, long bytes) {
        MemorySegment.copy(ALL, from, ALL, to, bytes);
    }
}
