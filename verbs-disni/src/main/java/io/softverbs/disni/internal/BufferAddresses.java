package io.softverbs.disni.internal;

import java.nio.ByteBuffer;

/** Stands in for DiSNI's {@code MemoryUtils}. */
public final class BufferAddresses {
    private BufferAddresses() {}

    public static long getAddress(ByteBuffer buffer) {
        return RawMemory.addressOf(buffer);
    }
}
