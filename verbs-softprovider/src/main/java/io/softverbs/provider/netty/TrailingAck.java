package io.softverbs.provider.netty;

import java.nio.ByteBuffer;

/**
 * Lets an acknowledgement share the system call of the reply that follows it. In a GSO run only the last packet can be
 * short, so the acknowledgement has to travel behind the reply, and the receiver has to take it first.
 *
 * <p>That needs a receiver that gets the run whole, which is certain only on a loopback address. Such a receiver says so
 * in its own acknowledgements. Both flags are reserved bits of the BTH that the ICRC leaves out, and the link clears them.
 */
final class TrailingAck {

    /** The length of an RC acknowledgement, with its ICRC. */
    static final int BYTES = 20;

    /** The sender of this acknowledgement takes trailing ones first. */
    static final int OFFERED = 0x01;

    /** This acknowledgement was sent before the other packets of its run. */
    static final int COMES_FIRST = 0x02;

    private static final byte RC_ACKNOWLEDGE = 0x11;
    private static final int FLAGS = 4;

    private TrailingAck() {}

    static boolean isAck(ByteBuffer buffer, int offset, int size) {
        return size == BYTES && buffer.get(offset) == RC_ACKNOWLEDGE;
    }

    static void addFlag(ByteBuffer buffer, int offset, int flag) {
        buffer.put(offset + FLAGS, (byte) (buffer.get(offset + FLAGS) | flag));
    }

    /** Clears the flags of an acknowledgement, and returns them. */
    static int takeFlags(ByteBuffer buffer, int offset) {
        int all = buffer.get(offset + FLAGS);
        int flags = all & (OFFERED | COMES_FIRST);
        buffer.put(offset + FLAGS, (byte) (all - flags));
        return flags;
    }
}
