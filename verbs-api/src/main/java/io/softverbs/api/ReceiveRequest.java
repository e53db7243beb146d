package io.softverbs.api;

/** Room for one incoming message ({@code ibv_recv_wr}). */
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
