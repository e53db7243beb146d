package io.softverbs.ibverbs.abi;

import static io.softverbs.ibverbs.abi.NativeMemory.ALL;

import java.lang.foreign.ValueLayout;

/**
 * A member of a C struct, by its name in the headers. Each method takes the address of the struct. This is a record
 * because the compiler treats the components of a constant record as constants.
 */
public record Member(String struct, String name, int offset, int size) {
    /** Returns the member's own address. */
    public long in(long base) {
        return base + offset;
    }

    /** Reads an unsigned number or a pointer. */
    public long get(long base) {
        return switch (size) {
            case 1 -> Byte.toUnsignedLong(ALL.get(ValueLayout.JAVA_BYTE, in(base)));
            case 2 -> Short.toUnsignedLong(ALL.get(ValueLayout.JAVA_SHORT_UNALIGNED, in(base)));
            case 4 -> Integer.toUnsignedLong(NativeMemory.getInt(in(base)));
            case 8 -> NativeMemory.getLong(in(base));
            default -> throw new AssertionError(name + " is no number");
        };
    }

    public int getInt(long base) {
        return (int) get(base);
    }

    /** Writes as many of the value's low bytes as the member has. */
    public void set(long base, long value) {
        switch (size) {
            case 1 -> ALL.set(ValueLayout.JAVA_BYTE, in(base), (byte) value);
            case 2 -> ALL.set(ValueLayout.JAVA_SHORT_UNALIGNED, in(base), (short) value);
            case 4 -> ALL.set(ValueLayout.JAVA_INT_UNALIGNED, in(base), (int) value);
            case 8 -> NativeMemory.putLong(in(base), value);
            default -> throw new AssertionError(name + " is no number");
        }
    }

    public byte[] getBytes(long base) {
        return NativeMemory.getBytes(in(base), size);
    }

    public void setBytes(long base, byte[] bytes) {
        NativeMemory.putBytes(in(base), bytes, size);
    }
}
