package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.memory.DmaObserver;
import io.softverbs.provider.ring.ReceiveRing;
import org.jspecify.annotations.Nullable;

/** Sees requests leave the device. It is called under the engine's lock. */
public interface QueueMonitor extends DmaObserver {
    /**
     * A send request has finished.
     *
     * @param cq where its CQE is about to be written, or null if it has none
     */
    void onSendFinished(Qp qp, int ordinal, CompletionStatus status, @Nullable Cq cq);

    /** As {@link #onSendFinished}, for the receive in a slot of a ring. */
    void onReceiveFinished(Qp qp, ReceiveRing ring, int slot, CompletionStatus status, @Nullable Cq cq);

    /** A queue pair has lost its requests and its unpolled completions. */
    void onReset(Qp qp);
}
