package io.softverbs.ibverbs.abi;

import java.lang.foreign.Arena;

/** Zeroed C memory for the arguments of one call, which one thread uses and then frees. */
public final class Scratch implements AutoCloseable {
    private final Arena arena = Arena.ofConfined();

    public Scratch() {}

    public long allocate(long bytes) {
        return arena.allocate(bytes, Long.BYTES).address();
    }

    public long allocate(Struct struct) {
        return allocate(struct.size());
    }

    public long copyOf(byte[] bytes) {
        long address = allocate(bytes.length);
        NativeMemory.putBytes(address, bytes, bytes.length);
        return address;
    }

    @Override
    public void close() {
        arena.close();
    }
}
