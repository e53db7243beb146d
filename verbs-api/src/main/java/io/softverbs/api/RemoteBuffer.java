package io.softverbs.api;

import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * What a peer must know to read or write a range of memory. {@link MemoryRegion#remoteBuffer} gives one. Send it as
 * {@link #toBytes}, in a message or as the private data of a connection.
 *
 * @param address the address of the first byte
 * @param key the remote key of the region or window
 * @param length the length in bytes
 */
public record RemoteBuffer(long address, int key, long length) {
    /** The length of the byte form: the address in 8 bytes, the key in 4 and the length in 8, all big-endian. */
    public static final int BYTES = 20;

    /** Throws EINVAL if the length is negative. */
    public RemoteBuffer {
        if (length < 0) {
            throw new VerbsException(Errno.EINVAL, "a remote buffer's length is " + length + "; it cannot be negative");
        }
    }

    /** Reads the byte form, or throws EINVAL. It ignores what follows, such as the zeros after private data. */
    public static RemoteBuffer fromBytes(byte[] bytes) {
        if (bytes.length < BYTES) {
            throw new VerbsException(
                    Errno.EINVAL, "a remote buffer takes " + BYTES + " bytes, but there are only " + bytes.length);
        }
        ByteBuffer fields = ByteBuffer.wrap(bytes);
        return new RemoteBuffer(fields.getLong(), fields.getInt(), fields.getLong());
    }

    /** Returns the byte form. */
    public byte[] toBytes() {
        return ByteBuffer.allocate(BYTES)
                .putLong(address)
                .putInt(key)
                .putLong(length)
                .array();
    }

    /**
     * Returns a part of it, or throws {@link IndexOutOfBoundsException}. The key is the same, so it does not confine a
     * peer to that part; a {@link MemoryWindow} does.
     */
    public RemoteBuffer slice(long offset, long length) {
        Objects.checkFromIndexSize(offset, length, this.length);
        return new RemoteBuffer(address + offset, key, length);
    }

    @Override
    public String toString() {
        return length + " bytes at 0x" + Long.toHexString(address) + " with key 0x" + Integer.toHexString(key);
    }
}
