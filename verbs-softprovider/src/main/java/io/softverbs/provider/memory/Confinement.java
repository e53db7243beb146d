package io.softverbs.provider.memory;

import java.nio.ByteBuffer;

/** Asks the foreign memory API, which the JDK that we compile for lacks, whether only one thread may use a buffer. */
final class Confinement {
    static final int SINCE_JDK = 21;

    private static final Thread STRANGER = new Thread(null, null, "softverbs confinement probe", 0, false);

    private Confinement() {}

    static boolean isConfined(ByteBuffer buffer) {
        if (!buffer.isDirect()) {
            return false;
        }
        try {
            Class<?> segments = Class.forName("java.lang.foreign.MemorySegment");
            Object segment =
                    segments.getMethod("ofBuffer", java.nio.Buffer.class).invoke(null, buffer);
            return !(Boolean) segments.getMethod("isAccessibleBy", Thread.class).invoke(segment, STRANGER);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this JDK's MemorySegment lacks a standard method", e);
        }
    }
}
