package io.softverbs.provider.hca;

import io.softverbs.api.QueuePairState;

/** The protocol state of one queue pair, from RTR until it fails, is reset or closes. */
public interface Transport {
    /** The attributes or the state changed; {@code previous} is the state before. */
    void onModified(QueuePairState previous);

    /** Fetches from the send queue and sends a bounded amount. With more to do, it calls {@link Qp#wake}. */
    void transmit();

    /**
     * Ends it for good: it gives up its {@link ReceiveCursor} and timers, and never touches the queue pair or its memory
     * again. Any call that can fail the queue pair, such as a fetch, can lead here.
     */
    void stop();
}
