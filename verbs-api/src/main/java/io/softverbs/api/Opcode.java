package io.softverbs.api;

/** The operation of a {@link SendRequest} ({@code ibv_wr_opcode}). */
public enum Opcode {
    /** Writes to the peer's memory. */
    RDMA_WRITE(0),
    /** Writes to the peer's memory, then completes one of its receives with an immediate. */
    RDMA_WRITE_WITH_IMM(1),
    /** Sends a message into the peer's next receive. */
    SEND(2),
    /** Sends a message and an immediate. */
    SEND_WITH_IMM(3),
    /** Reads the peer's memory. */
    RDMA_READ(4),
    /** Replaces a remote 64-bit word if it has the expected value. */
    COMPARE_AND_SWAP(5),
    /** Adds to a remote 64-bit word. */
    FETCH_AND_ADD(6),
    /** Unbinds a local type 2 window. */
    LOCAL_INVALIDATE(7),
    /** Binds a memory window. */
    BIND_WINDOW(8),
    /** Sends a message and unbinds one of the peer's type 2 windows. */
    SEND_WITH_INVALIDATE(9),
    /** Becomes several sends, each with an edited copy of a header ({@code IBV_WR_TSO}). */
    LARGE_SEND(10),
    /** Holds the send queue until a completion queue has produced enough completions. */
    CQE_WAIT(256),
    /** Releases requests of a managed send queue. */
    SEND_ENABLE(257),
    /** Releases requests of a managed receive queue. */
    RECEIVE_ENABLE(258);

    private final int value;

    Opcode(int value) {
        this.value = value;
    }

    /** Returns the value of the C constant. Those that libibverbs lacks count from 256. */
    public int value() {
        return value;
    }
}
