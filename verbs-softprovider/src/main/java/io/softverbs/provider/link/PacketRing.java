package io.softverbs.provider.link;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The packets on their way to one loopback device: a ring of bytes with one reader, and one writer at a time.
 *
 * <p>A record is an 8-byte {@link RecordHeader} and a packet or a run. A header of 0 means that nothing has been written
 * there yet. A writer fills in a batch of records and a 0 after them, and only then the first header, so the reader sees
 * whole batches and needs no index of the writer's. Positions count bytes from the start for ever. A record is never split:
 * one that starts near the end goes on into spare bytes behind the ring.
 */
final class PacketRing {

    static final int CAPACITY = 128 * 1024;
    static final int CACHE_LINE = 64;

    /** Packets from this length on are aligned, and written straight into the ring. */
    static final int LARGE = 2048;

    /** A batch ends with the record that passes a multiple of this, so none wraps, and a reader on another core soon has work. */
    static final int BATCH_BYTES = 8 * 1024;

    private static final int LINES_OF_SMALL_BATCH = 2;
    private static final int SPARE = PacketLink.MAX_PACKET + 3 * CACHE_LINE;

    /** How much zeroed direct memory a ring needs, starting on a cache line. */
    static final int BYTES = CAPACITY + SPARE;

    // The writers' words and the reader's lie two cache lines from all else, since processors fetch lines in pairs.
    private static final int WRITE_POSITION = 16;
    private static final int KNOWN_READ_POSITION = 17;
    private static final int READ_POSITION = 34;
    private static final int PREFETCHED = 35;
    private static final int WORDS = 52;

    /** The packets' view of the memory, in network byte order. */
    final ByteBuffer packets;

    private final ByteBuffer headers;
    private final long[] words;

    PacketRing(ByteBuffer memory) {
        // Both cores read the two views. Made here, they lie on the heap just before the padding of the words.
        packets = memory.duplicate();
        headers = memory.duplicate().order(ByteOrder.nativeOrder());
        words = new long[WORDS];
    }

    /** Returns the index of the packet of the record at a position. */
    static int packetIndex(long position, int length) {
        int index = indexOf(position) + RecordHeader.BYTES;
        // A full packet that ends on a cache line has its payload start on one, which speeds up both copies.
        return length < LARGE ? index : index + (-(index + length) & (CACHE_LINE - 1));
    }

    /** Returns the position after a record. */
    static long next(long position, int length) {
        int end = (packetIndex(position, length) + length + RecordHeader.BYTES - 1) & -RecordHeader.BYTES;
        return position + end - indexOf(position);
    }

    /** Returns the greatest length that a record at a position can have within the ring and its spare bytes. */
    static int longestAt(long position) {
        return CAPACITY - indexOf(position) + PacketLink.MAX_PACKET;
    }

    static int indexOf(long position) {
        return (int) position & (CAPACITY - 1);
    }

    long writePosition() {
        return words[WRITE_POSITION];
    }

    /** Returns how many bytes before a position are unread. The reader's word is read only if that may be too many. */
    int unread(long position, int enough) {
        if (position - words[KNOWN_READ_POSITION] > enough) {
            words[KNOWN_READ_POSITION] = readPosition();
            VarHandle.acquireFence();
        }
        return (int) (position - words[KNOWN_READ_POSITION]);
    }

    /** Writes the header of a record that is not the first of its batch. */
    void putHeader(long position, long header) {
        headers.putLong(indexOf(position), header);
    }

    /** Shows the reader the records from {@link #writePosition} up to {@code end}. */
    void publish(long firstHeader, long end) {
        putHeader(end, 0);
        VarHandle.releaseFence();
        putHeader(writePosition(), firstHeader);
        words[WRITE_POSITION] = end;
    }

    long readPosition() {
        return words[READ_POSITION];
    }

    /** Returns the header at a position, or 0 if nothing has been published there. */
    long header(long position) {
        long header = headers.getLong(indexOf(position));
        VarHandle.acquireFence();
        return header;
    }

    /** Any thread may ask. */
    boolean hasRecord() {
        long position = readPosition();
        if (header(position) != 0) {
            return true;
        }
        // Watching the next lines too brings all of a small batch to this core as soon as it is written.
        prefetch(position, LINES_OF_SMALL_BATCH);
        return false;
    }

    /**
     * Reads a byte of each of the cache lines that follow a position. They then come from the writer's core all at once,
     * instead of one after another as the records are parsed.
     */
    void prefetch(long position, int lines) {
        int sum = 0;
        for (int line = 1; line <= lines; line++) {
            sum += headers.get((indexOf(position) & -CACHE_LINE) + line * CACHE_LINE);
        }
        // Storing the sum keeps the compiler from dropping the reads.
        words[PREFETCHED] = sum;
    }

    /** Gives the bytes before a position back to the writers. */
    void release(long position) {
        VarHandle.releaseFence();
        words[READ_POSITION] = position;
    }
}
