package io.softverbs.api.rules;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Reaches {@code MemorySegment} by reflection, because the JDK that this module is compiled for lacks it. */
public final class Segments {
    private static final int SINCE_JDK = 22;
    private static final long PIECE_BYTES = 1L << 30;

    private Segments() {}

    /** Returns buffers that cover a segment from end to end, or throws EINVAL. */
    public static List<ByteBuffer> toBuffers(Object segment) {
        try {
            Class<?> type =
                    Runtime.version().feature() < SINCE_JDK ? null : Class.forName("java.lang.foreign.MemorySegment");
            if (type == null || !type.isInstance(segment)) {
                throw new VerbsException(
                        Errno.EINVAL,
                        "registerSegment takes a java.lang.foreign.MemorySegment of JDK 22 or later, not a "
                                + segment.getClass().getName());
            }
            return cut(type, segment);
        } catch (InvocationTargetException e) {
            throw new VerbsException(Errno.EINVAL, "the segment cannot be registered: " + e.getCause());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this JDK's MemorySegment lacks a standard method", e);
        }
    }

    private static List<ByteBuffer> cut(Class<?> type, Object segment) throws ReflectiveOperationException {
        long size = (Long) type.getMethod("byteSize").invoke(segment);
        long address = (Long) type.getMethod("address").invoke(segment);
        List<ByteBuffer> buffers = new ArrayList<>();
        for (long offset = 0; offset < size; ) {
            // Pieces meet at multiples of 8, so that no word of an atomic lies in two of them.
            long length = Math.min(size - offset, PIECE_BYTES - (address + offset & 7));
            Object piece = type.getMethod("asSlice", long.class, long.class).invoke(segment, offset, length);
            buffers.add((ByteBuffer) type.getMethod("asByteBuffer").invoke(piece));
            offset += length;
        }
        return buffers;
    }
}
