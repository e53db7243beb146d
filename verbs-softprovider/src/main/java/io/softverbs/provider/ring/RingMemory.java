package io.softverbs.provider.ring;

import java.nio.ByteBuffer;

/** Sizes rings, and copies bytes into and out of one across its end. */
public final class RingMemory {

    private RingMemory() {}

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
