package io.softverbs.provider.hca;

import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import org.jspecify.annotations.Nullable;

/** The protocol state of one queue pair, from RTR until it fails, is reset or closes. */
public interface Transport {
    /** The attributes or the state changed; {@code previous} is the state before. */
    void onModified(QueuePairState previous);

    /** Returns the address of the peer, or null if it has no single one. */
    default @Nullable Gid peerAddress() {
        return null;
    }

    /** Fetches from the send queue and sends a bounded amount. With more to do, it calls {@link Qp#wake}. */
    void transmit();

    /**
     * Ends it for good. It gives up its {@link ReceiveCursor} and timers, and never touches the queue pair or its memory
     * again. This can be called from within any call of the transport's that fails the queue pair, such as a fetch.
     */
    void stop();
}
