package io.softverbs.provider.hca;

import io.softverbs.api.QueuePairType;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;

/** Where a UD or DC message goes: the datagram segment of its WQE, decoded. */
public final class Destination {
    private int queuePair;
    private long key;
    private long gidHigh;
    private long gidLow;
    private int lid;
    private int classAndHops;

    void decode(SendRing ring, int at, QueuePairType type) {
        key = type == QueuePairType.UD ? ring.intAt(at) : ring.longAt(at);
        queuePair = Uint24.of(ring.intAt(at + Wqe.DESTINATION_QPN));
        lid = ring.charAt(at + Wqe.DESTINATION_LID);
        classAndHops = ring.charAt(at + Wqe.DESTINATION_CLASS_HOPS);
        gidHigh = ring.longAt(at + Wqe.DESTINATION_GID);
        gidLow = ring.longAt(at + Wqe.DESTINATION_GID + Long.BYTES);
    }

    public int queuePair() {
        return queuePair;
    }

    /** Returns the Q_Key, or the DC access key. */
    public long key() {
        return key;
    }

    public long gidHigh() {
        return gidHigh;
    }

    public long gidLow() {
        return gidLow;
    }

    public int lid() {
        return lid;
    }

    public int trafficClass() {
        return classAndHops >>> 8;
    }

    public int hopLimit() {
        return classAndHops & 0xFF;
    }
}
