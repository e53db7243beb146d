package io.softverbs.examples.simulate;

import java.nio.ByteBuffer;

/**
 * All the memory of one device, and beside it what the model expects there. Each allocation lies between guard bytes,
 * so comparing the two finds a stray write anywhere. Runs reuse it.
 */
final class GuardedMemory {
    static final int BYTES = 4 << 20;

    private static final int ALIGNMENT = 16;

    private final ByteBuffer memory =
            ByteBuffer.allocateDirect(BYTES + ALIGNMENT).alignedSlice(ALIGNMENT);
    private final byte[] expected = new byte[BYTES];
    private int used;

    void clear(RunContext context) {
        used = 0;
        allocate(context, 0);
    }

    /** Returns whether it is time to stop making work, so that what is under way still fits. */
    boolean isHalfFull() {
        return used > BYTES / 2;
    }

    /** Returns the offset, a multiple of 16, of that many bytes of noise. */
    int allocate(RunContext context, int length) {
        int at = used;
        int withGuard = length + 2 * ALIGNMENT - 1 & -ALIGNMENT;
        store(at, context.noise(withGuard), 0, withGuard);
        used += withGuard;
        return at;
    }

    ByteBuffer slice(int at, int length) {
        return memory.slice(at, length);
    }

    /** Writes as the application. */
    void store(int at, byte[] bytes, int from, int length) {
        memory.put(at, bytes, from, length);
        System.arraycopy(bytes, from, expected, at, length);
    }

    /** Copies out what a device may have written, and expects it to stay from now on. The caller judges it. */
    void collect(int at, byte[] into, int from, int length) {
        memory.get(at, into, from, length);
        System.arraycopy(into, from, expected, at, length);
    }

    byte[] collect(int at, int length) {
        byte[] bytes = new byte[length];
        collect(at, bytes, 0, length);
        return bytes;
    }

    /** Returns the offset of the first byte that is not as expected, or -1. */
    int firstSurprise() {
        return memory.slice(0, used).mismatch(ByteBuffer.wrap(expected, 0, used));
    }
}
