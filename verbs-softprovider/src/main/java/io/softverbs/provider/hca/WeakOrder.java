package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Task;
import io.softverbs.provider.memory.MemoryAccess;
import io.softverbs.provider.memory.RemoteRange;

/**
 * Puts time between a queue pair's protocol and its accesses to memory, as an adapter's pipeline does. Requests are
 * still checked when they arrive. Only simulated devices have one; the others move bytes at once.
 */
public interface WeakOrder {
    /** Returns the memory check for a peer's WRITEs, which queues the bytes that pass it. */
    MemoryAccess writes();

    /** As {@link #writes}, for the buffers of receives. */
    MemoryAccess receives();

    /** The bytes queued so far end a message, so no more will come for their last line. */
    void onMessageEnd();

    /** Queues the publishing of a receive completion behind the bytes. */
    void afterPlacement(Runnable publish);

    /** Returns the means to answer one READ or atomic at a time. The task runs whenever an answer becomes ready. */
    Answer newAnswer(Task responder);

    /** Does all that is queued now, because the queue pair is about to fail. */
    void finish();

    /** The late execution of a peer's READ or atomic. */
    interface Answer {
        /** Returns the range to check the request with. Once the answer is ready, it gives the bytes or the old value. */
        RemoteRange range();

        /** Forgets the last request. */
        void clear();

        /** Starts the READ of the range. */
        void startRead();

        /** Starts an atomic on the range. */
        void startAtomic(AtomicUpdate update);

        boolean isReady();

        /** Reads the memory again for a repeated READ, whose answer has packets of that size. */
        void sampleAgain(int mtu);
    }
}
