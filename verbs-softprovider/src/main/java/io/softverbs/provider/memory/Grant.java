package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Hex;
import org.jspecify.annotations.Nullable;

/** The range of addresses and the rights that one key gives access to: a region or a window. Guarded by the engine's lock. */
public abstract sealed class Grant permits Region, Window {
    /** The number of the protection domain. */
    int domain;

    int remoteKey;
    int rights;
    long address;
    long length;
    /** Where its first byte lies in {@link #region()}. */
    long regionOffset;

    Grant(int domain, int remoteKey) {
        this.domain = domain;
        this.remoteKey = remoteKey;
    }

    /** Returns the region whose memory it gives access to, or null for a window that is not bound. */
    abstract @Nullable Region region();

    /** As {@link #region}, for other packages. */
    public final @Nullable Region target() {
        return region();
    }

    /** Returns whether a peer may use it through this queue pair. */
    boolean isReachableThrough(Object queuePair) {
        return true;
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

    /** Says by how much a range that it does not contain lies outside it. */
    final String describeMiss(long start, long count) {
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
