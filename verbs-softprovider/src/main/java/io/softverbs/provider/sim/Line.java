package io.softverbs.provider.sim;

import io.softverbs.provider.memory.Region;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * The part of an access that lies in one aligned block of 64 bytes, which a device moves whole. Blocks are counted by
 * the registered address, so where the JVM has put the memory does not matter.
 *
 * @param bytes the device's copy, of the line's length
 */
record Line(Region region, long offset, ByteBuffer bytes) {
    static final int BYTES = 64;

    /** Cuts an access of as many bytes as the copy has into lines, in ascending order. They share the copy's memory. */
    static void split(Region region, long offset, ByteBuffer copy, Consumer<Line> lines) {
        int done = 0;
        while (done < copy.capacity()) {
            int length = Math.min(copy.capacity() - done, BYTES - within(region, offset + done));
            lines.accept(new Line(region, offset + done, copy.slice(done, length)));
            done += length;
        }
    }

    private static int within(Region region, long offset) {
        return (int) ((region.address() + offset) & (BYTES - 1));
    }

    long end() {
        return offset + bytes.capacity();
    }

    boolean fillsItsBlock() {
        return within(region, end()) == 0;
    }

    /** Returns this line with the bytes that follow it in its block. */
    Line join(Line rest) {
        ByteBuffer both = ByteBuffer.allocate(bytes.capacity() + rest.bytes.capacity());
        both.put(0, bytes, 0, bytes.capacity()).put(bytes.capacity(), rest.bytes, 0, rest.bytes.capacity());
        return new Line(region, offset, both);
    }
}
