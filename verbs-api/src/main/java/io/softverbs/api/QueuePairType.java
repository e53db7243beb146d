package io.softverbs.api;

/** The service that a queue pair gives ({@code ibv_qp_type}). */
public enum QueuePairType {
    /** Reliable connection. */
    RC(2),
    /** Unreliable connection: sends and writes, with no acknowledgement. */
    UC(3),
    /** Unreliable datagrams of at most one packet. */
    UD(4),
    /** The sending half of an extended reliable connection. */
    XRC_SEND(9),
    /** The receiving half of an extended reliable connection. */
    XRC_RECEIVE(10),
    /** Dynamically connected: reliable, and each request names its target. */
    DC_INITIATOR(256),
    /** Serves any DC initiator that knows its key. */
    DC_TARGET(257);

    private final int value;

    QueuePairType(int value) {
        this.value = value;
    }

    /** Returns the value of the C constant. Those that libibverbs lacks count from 256. */
    public int value() {
        return value;
    }
}
