package io.softverbs.provider.iwarp;

import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.link.StreamNetwork;

/**
 * How a port runs MPA. Nothing here depends on who the peer is, or on whether the network is simulated.
 *
 * @param maxFrameBytes what a frame must fit: one TCP segment (RFC 5044, section 4.5)
 * @param initiatorPauseNanos how long the first frame waits after a reply that may come from Linux's siw, which
 *     overlooks a frame that arrives while it is still switching its socket over, until more bytes follow
 * @param reminderNanos when such a peer, if it has sent nothing, gets an empty Write to serve as those bytes
 * @param responderPauseNanos how long a responder outside peer-to-peer mode waits for the first frame before it sends
 *     all the same. RFC 5044 has it wait for good, but Linux's programs send first, and siw resets a stream that has
 *     bytes right behind the reply
 */
record MpaSettings(
        boolean wantsCrc,
        boolean peerToPeer,
        int maxFrameBytes,
        long initiatorPauseNanos,
        long reminderNanos,
        long responderPauseNanos) {
    private static final long MILLISECOND = 1_000_000;
    // The least that the option takes. The longest frame that cannot be cut, an Atomic Request, has 76 bytes.
    private static final int MIN_FRAME_BYTES = 128;

    static MpaSettings of(DeviceOptions options, StreamNetwork network) {
        int segment = options.maxSegmentSize() != 0 ? options.maxSegmentSize() : network.maxSegmentBytes();
        return new MpaSettings(
                options.hasCrc(),
                options.isPeerToPeer(),
                Math.max(MIN_FRAME_BYTES, segment),
                5 * MILLISECOND,
                250 * MILLISECOND,
                250 * MILLISECOND);
    }
}
