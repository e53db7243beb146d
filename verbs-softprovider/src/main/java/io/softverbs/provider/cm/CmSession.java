package io.softverbs.provider.cm;

import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import org.jspecify.annotations.Nullable;

/** One connection or lookup, as its protocol runs it. The id has checked that each call fits its state. */
interface CmSession {
    void accept(LocalParameters parameters);

    void reject(byte[] privateData);

    /** Returns what moves an RC queue pair to RTR or RTS, or null where that is not the application's to do. */
    default @Nullable QueuePairAttributes attributesFor(QueuePairState state) {
        return null;
    }

    /** Takes the connection as established: the active side tells its peer, the passive side stops waiting. */
    default void establish() {}

    /** Ends an accepted or established connection, and tells the id when it has ended. */
    default void disconnect() {}

    /** Ends it at any stage. The id hears no more. */
    void close();
}
