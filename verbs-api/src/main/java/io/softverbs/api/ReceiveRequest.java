package io.softverbs.api;

/**
 * Room for one incoming message ({@code ibv_recv_wr}). Its entries need {@link Access#LOCAL_WRITE} and must hold the
 * whole message. An empty send, or a write with an immediate, needs a receive but no entry. Receives are used in the
 * order of posting, and each gives a completion.
 */
public final class ReceiveRequest extends WorkRequest<ReceiveRequest> {
    /** Creates a request with id 0 and no entries. */
    public ReceiveRequest() {}

    @Override
    ReceiveRequest self() {
        return this;
    }

    @Override
    public String toString() {
        return "receive " + id();
    }
}
