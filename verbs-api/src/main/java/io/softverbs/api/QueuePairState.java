package io.softverbs.api;

/** The state of a queue pair ({@code ibv_qp_state}). */
public enum QueuePairState {
    /** New or emptied; nothing can be posted. */
    RESET(0),
    /** Receives can be posted, but nothing arrives. */
    INIT(1),
    /** Ready to receive. */
    RTR(2),
    /** Ready to send. */
    RTS(3),
    /** Send queue drain: started sends finish and the others wait. */
    SQD(4),
    /** An unreliable send failed: sends are flushed and receives go on. */
    SQE(5),
    /** Failed: everything is flushed. */
    ERR(6);

    private final int value;

    QueuePairState(int value) {
        this.value = value;
    }

    /** Returns the value of the C constant. */
    public int value() {
        return value;
    }
}
