package io.softverbs.provider.netty;

import java.nio.ByteBuffer;

/** What one read of a UDP socket brought: one packet, or with GRO several of one size, of which the last may be shorter. */
final class Datagram {
    /** Holds any datagram, so that an oversized one is seen as such and not cut to a plausible length. */
    final ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 16);

    int length;
    int segmentSize;
}
