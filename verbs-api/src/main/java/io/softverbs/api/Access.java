package io.softverbs.api;

/** What may be done to a region, a window or through a queue pair ({@code ibv_access_flags}). */
public enum Access {
    /** The local device may write: receives, and the results of reads and atomics. */
    LOCAL_WRITE(1),
    /** Peers may write. A region needs {@link #LOCAL_WRITE} with it. */
    REMOTE_WRITE(2),
    /** Peers may read. */
    REMOTE_READ(4),
    /**
     * Peers may run atomics. A region needs {@link #LOCAL_WRITE} with it, and direct memory whose
     * real and registered addresses agree modulo 8, as they do when the device picks the address.
     */
    REMOTE_ATOMIC(8),
    /** Memory windows may be bound to the region. */
    WINDOW_BIND(16),
    /** Addresses count from 0 at the first byte. On a real adapter that byte must be the first of a page. */
    ZERO_BASED(32),
    /**
     * Lets the device place a region's bytes in any order, which is faster on some machines. A peer's writes are then
     * known to be in place only after a completion at this end. A device that has no such mode ignores it.
     */
    RELAXED_ORDERING(1 << 20);

    private final int value;

    Access(int value) {
        this.value = value;
    }

    /** Returns the value of the C constant. */
    public int value() {
        return value;
    }
}
