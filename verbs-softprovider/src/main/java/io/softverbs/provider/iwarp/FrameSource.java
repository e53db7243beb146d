package io.softverbs.provider.iwarp;

/**
 * Numbered messages that are cut into frames in order. A frame follows from the place alone, so going back to an
 * earlier place is all that it takes to frame again what the socket refused.
 */
abstract class FrameSource {
    /** The message that the next frame belongs to. */
    int next;

    /** How far that message has been framed; 0 between messages. */
    long offset;

    /** Every message before this one has been taken by the socket. */
    int sent;

    /** Returns whether {@link #frame} might have something. */
    abstract boolean hasWork();

    /** Adds the next frame to the batch and moves past it, or returns false if there is none that can go. */
    abstract boolean frame(Batch batch);

    /** Moves past a segment of the present message. */
    final void advance(Fpdu segment) {
        if (segment.last) {
            next++;
            offset = 0;
        } else {
            offset += segment.payloadLength;
        }
    }
}
