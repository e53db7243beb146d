package io.softverbs.provider.netty;

import java.nio.ByteBuffer;

/**
 * Tells a responder that no completion waits for a request's acknowledgement. That may then follow the reply, instead of
 * delaying the reply by a system call.
 *
 * <p>The hint is a reserved bit of the BTH that the ICRC leaves out, and the link clears it. It is given only to a peer on a
 * loopback address that asks for it, by setting the same bit in its acknowledgements.
 */
final class UnsignaledHint {

    private static final int FLAGS = 4;
    private static final int BIT = 0x04;

    private UnsignaledHint() {}

    static void set(ByteBuffer buffer, int offset) {
        buffer.put(offset + FLAGS, (byte) (buffer.get(offset + FLAGS) | BIT));
    }

    /** Clears the bit of a packet, and returns whether it was set. */
    static boolean take(ByteBuffer buffer, int offset) {
        int flags = buffer.get(offset + FLAGS);
        if ((flags & BIT) == 0) {
            return false;
        }
        buffer.put(offset + FLAGS, (byte) (flags - BIT));
        return true;
    }
}
