package io.softverbs.api;

import java.nio.ByteBuffer;
import java.util.Set;

/**
 * Memory that the device may reach ({@code ibv_mr}). It is the buffer that was registered, not a copy, so a program can
 * use that buffer or the accessors here. A peer needs the {@link #address} and the {@link #remoteKey}; send them in a
 * message, or as the {@linkplain io.softverbs.api.cm.ConnectionParameters#privateData(byte[]) private data} of a
 * connection.
 *
 * <p>The {@code long} accessors use the machine's <b>native byte order</b>, as atomics do, whereas a new
 * {@link ByteBuffer} is big-endian. An offset outside the region throws {@link IndexOutOfBoundsException}.
 */
public interface MemoryRegion extends AutoCloseable {
    /** Returns the domain. */
    ProtectionDomain protectionDomain();

    /** Returns the address of the first byte, as requests name it. It need not be the real one. */
    long address();

    /** Returns the length in bytes. */
    long length();

    /** Returns the key for local requests ({@code lkey}). */
    int localKey();

    /** Returns the key to give to peers ({@code rkey}). It need not equal the local key. */
    int remoteKey();

    /** Returns what may be done to the region. */
    Set<Access> access();

    /** Copies bytes out of the region, filling the array. */
    default void get(long offset, byte[] target) {
        get(offset, target, 0, target.length);
    }

    /** Copies bytes out of the region. */
    void get(long offset, byte[] target, int targetOffset, int length);

    /** Copies an array into the region. */
    default void put(long offset, byte[] source) {
        put(offset, source, 0, source.length);
    }

    /** Copies bytes into the region. */
    void put(long offset, byte[] source, int sourceOffset, int length);

    /** Reads eight bytes in native order. */
    long getLong(long offset);

    /** Writes eight bytes in native order. */
    void putLong(long offset, long value);

    /**
     * Reads a byte in order to wait for a peer's write, and lets the device make progress. With {@link Capability#ORDERED_WRITES}, once the last byte of a
     * write is seen, all of it is visible. Without it, or with {@link Access#RELAXED_ORDERING}, only a receive
     * completion says so.
     */
    byte getByteAcquire(long offset);

    /** As {@link #getByteAcquire}, for eight bytes in native order. */
    long getLongAcquire(long offset);

    /**
     * Changes the access rights ({@code ibv_rereg_mr}). Like the other two forms it needs
     * {@link Capability#REREGISTRATION}. On the emulator the keys stay, and after a refusal the region is as it was. A
     * real adapter may give new keys, and its refusal says so if the region can now only be closed.
     */
    void reregister(Set<Access> access);

    /** Moves the region to another domain ({@code ibv_rereg_mr}). */
    void reregister(ProtectionDomain domain);

    /** Replaces the memory; a device-picked {@link #address} changes ({@code ibv_rereg_mr}). */
    void reregister(ByteBuffer buffer);

    /**
     * Deregisters ({@code ibv_dereg_mr}). Once this returns the device never touches the memory again. Throws EBUSY
     * while a window is bound to the region.
     */
    @Override
    void close();
}
