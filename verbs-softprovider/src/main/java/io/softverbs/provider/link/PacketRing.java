package io.softverbs.provider.link;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The packets on their way to one loopback device: a ring of bytes with one reader, and one writer at a time. All its
 * state is in those bytes.
 *
 * <p>A record is an 8-byte header and a packet. A header of 0 means that nothing has been written there yet. A writer
 * fills in a batch of records and a 0 after them, and only then the first header, so the reader sees whole batches and
 * needs no index of the writer's. Positions count bytes from the start for ever. A record is never split: one that
 * starts near the end runs on into spare bytes behind the ring.
 */
public final class PacketRing {

    static final int CAPACITY = 64 * 1024;

    private static final int CACHE_LINE = 64;
    private static final int HEADER = Long.BYTES;
    private static final int ALIGNED_FROM = 1024;
    private static final int SPARE = PacketLink.MAX_PACKET + 2 * CACHE_LINE;

    // The writers' words and the reader's lie two cache lines apart, since processors fetch lines in pairs.
    private static final int WRITE_POSITION = CAPACITY + SPARE + 2 * CACHE_LINE;
    private static final int KNOWN_READ_POSITION = WRITE_POSITION + Long.BYTES;
    private static final int READ_POSITION = WRITE_POSITION + 2 * CACHE_LINE;

    /** How much zeroed direct memory a ring needs, starting on a cache line. */
    public static final int BYTES = READ_POSITION + 2 * CACHE_LINE;

    /** The packets' view of the memory, in network byte order. */
    final ByteBuffer packets;

    private final ByteBuffer words;

    PacketRing(ByteBuffer memory) {
        packets = memory;
        words = memory.duplicate().order(ByteOrder.nativeOrder());
    }

    /** Returns the index of the packet of the record at a position. */
    static int packetIndex(long position, int length) {
        int index = indexOf(position) + HEADER;
        // A full packet that ends on a cache line has its payload start on one, which speeds up both copies.
        return length < ALIGNED_FROM ? index : index + (-(index + length) & (CACHE_LINE - 1));
    }

    /** Returns the position after a record. */
    static long next(long position, int length) {
        int end = (packetIndex(position, length) + length + HEADER - 1) & -HEADER;
        return position + end - indexOf(position);
    }

    private static int indexOf(long position) {
        return (int) position & (CAPACITY - 1);
    }

    long writePosition() {
        return words.getLong(WRITE_POSITION);
    }

    /** Returns how many bytes before a position are unread. The reader's word is read only if that may be too many. */
    int unread(long position, int enough) {
        long unread = position - words.getLong(KNOWN_READ_POSITION);
        if (unread > enough) {
            long read = readPosition();
            VarHandle.acquireFence();
            words.putLong(KNOWN_READ_POSITION, read);
            unread = position - read;
        }
        return (int) unread;
    }

    /** Writes the header of a record that is not the first of its batch. */
    void putHeader(long position, long header) {
        words.putLong(indexOf(position), header);
    }

    /** Shows the reader the records from {@link #writePosition} up to {@code end}. */
    void publish(long firstHeader, long end) {
        putHeader(end, 0);
        VarHandle.releaseFence();
        putHeader(writePosition(), firstHeader);
        words.putLong(WRITE_POSITION, end);
    }

    long readPosition() {
        return words.getLong(READ_POSITION);
    }

    /** Returns the header at a position, or 0 if nothing has been published there. */
    long header(long position) {
        long header = words.getLong(indexOf(position));
        VarHandle.acquireFence();
        return header;
    }

    /** Gives the bytes before a position back to the writers. */
    void release(long position) {
        VarHandle.releaseFence();
        words.putLong(READ_POSITION, position);
    }
}
