package io.softverbs.provider;

import io.softverbs.api.LsoRuleSet;
import java.nio.ByteBuffer;

/**
 * The edits of a user's own {@link LsoRuleSet}. The device calls it on whichever thread runs its duty cycle, so it must
 * be quick and must call no verb. An exception fails that one request with LOC_QP_OP_ERR.
 */
public interface SegmentEditor {
    /**
     * Judges a request when it is posted. By default every header is accepted.
     *
     * @param header the header, big-endian, from index 0 to its limit
     * @throws IllegalArgumentException to refuse the post with EINVAL and this message
     */
    default void check(ByteBuffer header, int mss, long payloadLength) {}

    /**
     * Edits the header of one segment. It may be called more than once for a segment, and must give the same bytes.
     *
     * @param header a fresh copy of the posted header, big-endian, from index 0 to its limit
     */
    void edit(ByteBuffer header, Segment segment);

    /** One of the sends that a large send becomes. It is valid only during the call that it is passed to. */
    interface Segment {
        /** Returns its place, from 0. */
        int index();

        /** Returns how many segments the request has. */
        int count();

        /** Returns where its payload starts in the request's payload. */
        long offset();

        /** Returns the bytes in its payload. */
        int length();

        /** Copies part of its payload, counting from the start of this segment, for example to sum it. */
        void readPayload(int from, byte[] target, int targetOffset, int length);
    }
}
