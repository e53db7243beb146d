package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.link.Peer;
import org.jspecify.annotations.Nullable;

/** The last response that a port had no use for, kept in case a requester was waiting for it under another number. */
final class StrayAnswer {
    private @Nullable Peer source;
    private int destination;
    private int psn;

    void record(Packet response, Peer from) {
        source = from;
        destination = response.destination;
        psn = response.psn;
    }

    /** Returns how the peer misdirected its answer to this requester, or null if nothing shows that it did. */
    @Nullable
    String explain(RoceConnection connection, Requester requester) {
        boolean misdirected = source != null
                && source.gid().equals(connection.peer.gid())
                && destination != connection.qp.number
                && requester.isOutstanding(psn);
        return misdirected
                ? "its answer went to QP " + Hex.of(destination)
                        + " and was dropped; its DEST_QPN must be this end's number, " + Hex.of(connection.qp.number)
                : null;
    }
}
