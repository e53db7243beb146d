package io.softverbs.provider.ring;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.nio.ByteBuffer;

/** Allocates rings, and copies bytes into and out of one across its end. */
public final class RingMemory {
    private static final long MAX_BYTES = 1L << 30;

    private RingMemory() {}

    /** Returns zeroed, big-endian direct memory that starts on a cache line, or throws ENOMEM. */
    public static ByteBuffer allocate(long bytes) {
        if (bytes > MAX_BYTES) {
            throw new VerbsException(Errno.ENOMEM, "a ring of " + bytes + " bytes is over the limit of " + MAX_BYTES);
        }
        try {
            ByteBuffer memory = ByteBuffer.allocateDirect((int) bytes + Wqe.BLOCK);
            return memory.slice(-memory.alignmentOffset(0, Wqe.BLOCK) & Wqe.BLOCK - 1, (int) bytes);
        } catch (OutOfMemoryError e) {
            throw new VerbsException(
                    Errno.ENOMEM, "there is no direct memory for a ring of " + bytes + " bytes: " + e.getMessage());
        }
    }

    /** Returns the smallest power of two that is at least the value, and at least 1. */
    public static int powerOfTwo(int value) {
        return value <= 1 ? 1 : Integer.highestOneBit(value - 1) << 1;
    }

    /** Turns a byte position, which counts on past the end of a ring, into an index of it. */
    public static int wrap(ByteBuffer ring, int position) {
        return position & (ring.capacity() - 1);
    }

    public static void put(ByteBuffer ring, int position, ByteBuffer source, int index, int length) {
        int start = wrap(ring, position);
        int first = Math.min(length, ring.capacity() - start);
        ring.put(start, source, index, first);
        if (first < length) {
            ring.put(0, source, index + first, length - first);
        }
    }

    public static void put(ByteBuffer ring, int position, byte[] source, int index, int length) {
        int start = wrap(ring, position);
        int first = Math.min(length, ring.capacity() - start);
        ring.put(start, source, index, first);
        if (first < length) {
            ring.put(0, source, index + first, length - first);
        }
    }

    public static void get(ByteBuffer ring, int position, ByteBuffer target, int length) {
        int start = wrap(ring, position);
        int first = Math.min(length, ring.capacity() - start);
        target.put(0, ring, start, first);
        target.put(first, ring, 0, length - first);
    }
}
