package io.softverbs.api;

/** Receives that several queue pairs draw on, oldest first ({@code ibv_srq}). */
public interface SharedReceiveQueue extends AutoCloseable {
    /** Returns the device. */
    default Device device() {
        throw VerbsException.notProvided(this, "device");
    }

    /** Returns the number by which XRC senders name it ({@code ibv_get_srq_num}). */
    int number();

    /** Returns how many requests it holds ({@code ibv_query_srq}). */
    int maxRequests();

    /** Returns how many entries a request may have ({@code ibv_query_srq}). */
    int maxSges();

    /** Returns the armed limit, or 0 ({@code ibv_query_srq}). */
    int limit();

    /** Asks for one SRQ_LIMIT_REACHED event when fewer than that many receives are left ({@code ibv_modify_srq}). */
    void armLimit(int limit);

    /** Changes how many requests it holds, keeping those posted ({@code ibv_modify_srq}). */
    void resize(int maxRequests);

    /** Posts a chain of receives ({@code ibv_post_srq_recv}). */
    void postReceive(ReceiveRequest request);

    /**
     * As {@link #postReceive}, but posts nothing and returns false if the whole chain does not fit now.
     *
     * @throws VerbsException ENOMEM if it would not fit the empty queue either
     */
    boolean tryPostReceive(ReceiveRequest request);

    /** Returns the posted WQEs, segment by segment, for a person to read. */
    String dump();

    /** Frees the queue, or throws EBUSY naming its queue pairs ({@code ibv_destroy_srq}). */
    @Override
    void close();
}
