package io.softverbs.examples.nvme;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.UUID;

/** Where the namespace's blocks are kept. Callers stay within its size. */
interface BlockStore extends Closeable {
    int BLOCK_BYTES = 512;

    long blocks();

    /** Returns the name by which a host that reconnects can tell whether these are still the same blocks. */
    UUID identity();

    /** Fills the buffer from a byte position. */
    void read(long position, ByteBuffer target) throws IOException;

    /** Stores all of the buffer at a byte position. */
    void write(long position, ByteBuffer source) throws IOException;

    /** Returns once everything written so far would survive a loss of power. */
    void flush() throws IOException;
}
