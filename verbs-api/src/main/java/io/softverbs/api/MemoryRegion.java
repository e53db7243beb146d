package io.softverbs.api;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;

/**
 * Memory that the device may reach ({@code ibv_mr}). It is the buffer that was registered, not a copy, so a program can
 * use that buffer or the accessors here. A peer needs its {@link #remoteBuffer}; send that in a
 * message, or as the {@linkplain io.softverbs.api.cm.ConnectionParameters#privateData(byte[]) private data} of a
 * connection.
 *
 * <p>The {@code int} and {@code long} accessors use the machine's <b>native byte order</b>, as atomics do, whereas a new
 * {@link ByteBuffer} is big-endian. An offset outside the region throws {@link IndexOutOfBoundsException}.
 */
public interface MemoryRegion extends Labeled, AutoCloseable {
    /** Returns the device. */
    default Device device() {
        return protectionDomain().device();
    }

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

    /** Returns the address, remote key and length, which a peer needs in order to read or write the region. */
    default RemoteBuffer remoteBuffer() {
        return new RemoteBuffer(address(), remoteKey(), length());
    }

    /**
     * Returns a new big-endian view of the region, whose index 0 is the region's first byte.
     *
     * @throws VerbsException EOPNOTSUPP if no one buffer can hold the region, such as one made of several
     */
    default ByteBuffer buffer() {
        throw VerbsException.notProvided(this, "buffer");
    }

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

    /** Copies bytes out of the region, filling a buffer from its position, which advances, to its limit. */
    default void get(long offset, ByteBuffer target) {
        byte[] bytes = new byte[target.remaining()];
        get(offset, bytes);
        target.put(bytes);
    }

    /** Copies a buffer into the region, from its position, which advances, to its limit. */
    default void put(long offset, ByteBuffer source) {
        byte[] bytes = new byte[source.remaining()];
        source.get(source.position(), bytes);
        put(offset, bytes);
        source.position(source.limit());
    }

    /** Reads four bytes in native order. */
    default int getInt(long offset) {
        ByteBuffer bytes = ByteBuffer.allocate(Integer.BYTES).order(ByteOrder.nativeOrder());
        get(offset, bytes);
        return bytes.getInt(0);
    }

    /** Writes four bytes in native order. */
    default void putInt(long offset, int value) {
        put(
                offset,
                ByteBuffer.allocate(Integer.BYTES)
                        .order(ByteOrder.nativeOrder())
                        .putInt(0, value));
    }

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
