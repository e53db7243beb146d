package io.softverbs.provider.iwarp;

/**
 * Numbered messages that are cut into frames in order. The next frame depends only on the position, a message and an
 * offset in it. So to frame again what the socket refused, it is enough to move back to an earlier position.
 */
abstract class FrameSource {
    private int next;
    private long offset;
    private int firstUnsent;

    FrameSource(int firstMessage) {
        next = firstMessage;
        firstUnsent = firstMessage;
    }

    /** Returns whether {@link #addFrame} might have something. */
    abstract boolean hasWork();

    /** Adds the next frame to the batch and moves past it, or returns false if there is none that can go. */
    abstract boolean addFrame(FrameBatch batch);

    /** Returns the number of the message that the next frame belongs to. */
    final int next() {
        return next;
    }

    /** Returns how far that message has been framed. */
    final long offset() {
        return offset;
    }

    final boolean isWithinMessage() {
        return offset != 0;
    }

    /** Returns whether the socket has taken all of a message. */
    final boolean isSent(int message) {
        return firstUnsent - message > 0;
    }

    /** Notes that the socket has taken every frame that was made. */
    final void onAllSent() {
        firstUnsent = next;
    }

    /** Notes that the socket has taken every message before this one, and not all of this one. */
    final void onSentBefore(int message) {
        firstUnsent = message;
    }

    final void moveTo(int message, long newOffset) {
        next = message;
        offset = newOffset;
    }

    /** Moves past a segment of the present message. */
    final void advance(Fpdu segment) {
        if (segment.last) {
            moveTo(next + 1, 0);
        } else {
            offset += segment.payloadLength;
        }
    }
}
