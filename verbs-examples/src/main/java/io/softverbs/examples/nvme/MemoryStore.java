package io.softverbs.examples.nvme;

import java.nio.ByteBuffer;
import java.util.UUID;

/** Blocks on the heap, which are gone when the target stops. */
final class MemoryStore implements BlockStore {
    // One array could not pass 2 GiB.
    private static final int CHUNK_BYTES = 64 * 1024;

    private final long bytes;
    private final byte[][] chunks;
    private final UUID identity = UUID.randomUUID();

    MemoryStore(long bytes) {
        this.bytes = bytes;
        chunks = new byte[Math.toIntExact((bytes + CHUNK_BYTES - 1) / CHUNK_BYTES)][CHUNK_BYTES];
    }

    @Override
    public long blocks() {
        return bytes / BLOCK_BYTES;
    }

    @Override
    public UUID identity() {
        return identity;
    }

    @Override
    public void read(long position, ByteBuffer target) {
        for (long at = position; target.hasRemaining(); at += BLOCK_BYTES) {
            target.put(chunks[(int) (at / CHUNK_BYTES)], (int) (at % CHUNK_BYTES), BLOCK_BYTES);
        }
    }

    @Override
    public void write(long position, ByteBuffer source) {
        for (long at = position; source.hasRemaining(); at += BLOCK_BYTES) {
            source.get(chunks[(int) (at / CHUNK_BYTES)], (int) (at % CHUNK_BYTES), BLOCK_BYTES);
        }
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}

    @Override
    public String toString() {
        return "memory";
    }
}
