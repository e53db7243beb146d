package io.softverbs.api;

/** What a successful {@link WorkCompletion} reports ({@code ibv_wc_opcode}). */
public enum CompletionOpcode {
    /** A send, with or without an immediate or invalidation. */
    SEND(0),
    /** A write, with or without an immediate. */
    RDMA_WRITE(1),
    /** A read. */
    RDMA_READ(2),
    /** A compare-and-swap. */
    COMPARE_AND_SWAP(3),
    /** A fetch-and-add. */
    FETCH_AND_ADD(4),
    /** A window bind. */
    BIND_WINDOW(5),
    /** A local invalidation. */
    LOCAL_INVALIDATE(6),
    /** All segments of a large send. */
    LARGE_SEND(7),
    /** A message arrived in a receive. */
    RECEIVE(128),
    /** A write with an immediate arrived; the receive's buffer is untouched. */
    RECEIVE_RDMA_WITH_IMM(129),
    /** A wait ended. */
    CQE_WAIT(256),
    /** Sends were released. */
    SEND_ENABLE(257),
    /** Receives were released. */
    RECEIVE_ENABLE(258);

    private final int value;

    CompletionOpcode(int value) {
        this.value = value;
    }

    /** Returns the value of the C constant. Those that libibverbs lacks count from 256. */
    public int value() {
        return value;
    }
}
