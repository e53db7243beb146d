package io.softverbs.provider.memory;

import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Makes a failed access to a mapped file fail where it happens. Such an access fails when the file has been truncated or
 * its disk is full. HotSpot then skips the access and throws an InternalError only later, at some unrelated place, by
 * which time the device would have reported success.
 */
final class MappedFiles {
    // Not constants, so that the compiler keeps the allocation below.
    @SuppressWarnings("FieldCanBeFinal")
    private static int zero = 0;

    @SuppressWarnings("UnusedVariable")
    private static @Nullable Object sink;

    private MappedFiles() {}

    /** Returns whether a file is behind a buffer. Every direct buffer is a MappedByteBuffer, so the type does not tell. */
    static boolean isMapped(ByteBuffer buffer) {
        if (!(buffer instanceof MappedByteBuffer direct)) {
            return false;
        }
        try {
            // Without a file this returns at once. With one it refuses the index, and so writes nothing.
            direct.force(-1, 0);
            return false;
        } catch (IndexOutOfBoundsException e) {
            return true;
        }
    }

    /** Throws the InternalError of any access that has just failed on this thread. */
    static void throwPendingFault() {
        // HotSpot throws it on return from a call into its runtime, which making an array of arrays always is.
        sink = new byte[zero][zero];
    }
}
