package io.softverbs.api;

/** A set of shared receive queues that the same XRC receive queue pairs can deliver to ({@code ibv_xrcd}). */
public interface XrcDomain extends AutoCloseable {
    /** Creates an {@link QueuePairType#XRC_RECEIVE} queue pair, which has no queues ({@code ibv_create_qp_ex}). */
    QueuePair createReceiveQueuePair();

    /** Opens another handle to such a queue pair, which lives until the last is closed ({@code ibv_open_qp}). */
    QueuePair openQueuePair(int number);

    /** Closes this handle, or throws EBUSY naming what was made through it ({@code ibv_close_xrcd}). */
    @Override
    void close();
}
