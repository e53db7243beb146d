package io.softverbs.api;

/** How a request ended ({@code ibv_wc_status}). The names are those of C, which is what people search for. */
public enum CompletionStatus {
    /** The request did its work. */
    SUCCESS(0),
    /** A local length is wrong: the message is too long for the device or for the receive. */
    LOC_LEN_ERR(1),
    /** The queue pair cannot do this operation. */
    LOC_QP_OP_ERR(2),
    /** A local key, range or access right is wrong. */
    LOC_PROT_ERR(4),
    /** The queue pair was in an error state, so the request was abandoned. */
    WR_FLUSH_ERR(5),
    /** A bind or invalidation failed. */
    MW_BIND_ERR(6),
    /** The peer's response did not fit the request. */
    BAD_RESP_ERR(7),
    /** An incoming write with an immediate broke the rules of local memory. */
    LOC_ACCESS_ERR(8),
    /** The peer found the request invalid. */
    REM_INV_REQ_ERR(9),
    /** A remote key, range or access right is wrong. */
    REM_ACCESS_ERR(10),
    /** The peer failed for a reason of its own. */
    REM_OP_ERR(11),
    /** The peer did not answer. */
    RETRY_EXC_ERR(12),
    /** The peer had no receive posted. */
    RNR_RETRY_EXC_ERR(13),
    /** The peer abandoned the operation. */
    REM_ABORT_ERR(16),
    /** The device failed. */
    FATAL_ERR(19),
    /** Any other failure. */
    GENERAL_ERR(21),
    /** The response to a read or an atomic did not come in time. */
    RESP_TIMEOUT_ERR(20);

    private final int value;

    CompletionStatus(int value) {
        this.value = value;
    }

    /** Returns the value of the C constant. */
    public int value() {
        return value;
    }
}
