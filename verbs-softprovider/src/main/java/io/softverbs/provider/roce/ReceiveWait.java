package io.softverbs.provider.roce;

import io.softverbs.provider.hca.StallTimer;

/** Times how long a message has been answered with RNR NAKs, so that each end can warn once of a long wait. */
final class ReceiveWait {
    static final long NO_WARNING = -1;
    private static final long NO_MESSAGE = Long.MIN_VALUE;

    private long message = NO_MESSAGE;
    private long since;
    private boolean warned;

    /**
     * Notes an RNR NAK. For the first one whose timer makes the wait a long one, it returns the milliseconds so far.
     *
     * @param refused any number that differs from one message to the next
     */
    long onNak(long refused, long now, int rnrTimer) {
        if (refused != message) {
            message = refused;
            since = now;
            warned = false;
        }
        if (warned || now + Aeth.rnrNanos(Aeth.RNR | rnrTimer) - since < StallTimer.PATIENCE_NANOS) {
            return NO_WARNING;
        }
        warned = true;
        return (now - since) / 1_000_000;
    }

    void clear() {
        message = NO_MESSAGE;
    }
}
