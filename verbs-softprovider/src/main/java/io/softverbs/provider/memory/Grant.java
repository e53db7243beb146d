package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Hex;

/** A range of addresses that a key opens: a region or a window. Guarded by the engine's lock. */
public abstract sealed class Grant permits Region, Window {
    /** The number of the protection domain. */
    int domain;

    int remoteKey;
    int rights;
    long address;
    long length;

    Grant(int domain, int remoteKey) {
        this.domain = domain;
        this.remoteKey = remoteKey;
    }

    public final int domain() {
        return domain;
    }

    public final int remoteKey() {
        return remoteKey;
    }

    public final int rights() {
        return rights;
    }

    public final long address() {
        return address;
    }

    public final boolean contains(long start, long count) {
        long offset = start - address;
        return offset >= 0 && offset <= length && count >= 0 && count <= length - offset;
    }

    /** Explains why a range that it does not contain misses it. */
    final String missedBy(long start, long count) {
        String range = count + " bytes at " + Hex.of(start);
        if (Long.compareUnsigned(start, address) < 0) {
            return "the range of " + range + " starts " + bytes(address - start) + " before the start of " + this;
        }
        long excess = start - address + count - length;
        return "the range of " + range + " ends " + (excess > 0 ? bytes(excess) : "far") + " past the end of " + this;
    }

    private static String bytes(long count) {
        return Long.toUnsignedString(count) + (count == 1 ? " byte" : " bytes");
    }
}
