package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;
import org.jspecify.annotations.Nullable;

/**
 * The device's side of a send queue. It turns WQEs into messages in order, and completes them in the same order.
 * Messages are numbered as they are fetched; those from {@link #head} up to {@link #tail} are in flight.
 */
public final class SendQueue {
    private static final int MAX_IN_FLIGHT = 1024;

    public final SendRing ring;
    public final LastPost lastPost = new LastPost();

    private final Qp qp;
    final @Nullable CqAttachment cq;
    private @Nullable EnabledCount enabled;
    private final ReusableRing<Message> messages = new ReusableRing<>() {
        @Override
        protected Message create() {
            return new Message(qp, ring);
        }
    };
    private int head;
    private int tail;
    private int readsInFlight;

    /** The doorbell record as it was last read. */
    private long doorbell;

    // Counts since the last reset. For requests, finished <= fetched <= the doorbell's count.
    private int finishedRequests;
    private int fetchedRequests;
    private int fetchedBlocks;

    /** The next segment of a large send that has been started, else 0. */
    private int nextSegment;

    private @Nullable Segmenter segmenter;
    private @Nullable CompletionStatus plantedFailure;

    SendQueue(Qp qp, SendRing ring, @Nullable CqAttachment cq, QueuePairConfig config) {
        this.qp = qp;
        this.ring = ring;
        this.cq = cq;

        enabled = config.has(QueuePairConfig.Flag.MANAGED_SEND) ? new EnabledCount() : null;
    }

    public int head() {
        return head;
    }

    public int tail() {
        return tail;
    }

    public Message at(int number) {
        return messages.at(number);
    }

    /** Returns whether nothing has started and not finished.  */
    public boolean isIdle() {
        return head == tail && nextSegment == 0;
    }

    /** Returns whether a fetch might find something. */
    public boolean hasUnfetched() {
        // Posters write the doorbell all the time, so it is read only when what it last showed has been fetched.
        if (SendRing.requestsIn(doorbell) == fetchedRequests) {
            doorbell = ring.doorbell();
        }
        return SendRing.requestsIn(doorbell) != fetchedRequests;
    }

    public int fetchedRequests() {
        return fetchedRequests;
    }

    public int finishedRequests() {
        return finishedRequests;
    }

    /** Returns the enabled count of a managed queue, else null. */
    public @Nullable EnabledCount enabled() {
        return enabled;
    }

    /** Makes the next request that starts fail with this status. */
    public void failNext(CompletionStatus status) {
        plantedFailure = status;
    }

    /**
     * Returns the next message, now in flight, or null if none may start yet. Local operations run here, and a faulty
     * request fails here, each once all before it have finished; so fetch again after a completion.
     */
    public @Nullable Message fetch() {
        while (mayStart()) {
            Message message = messages.vacant(head, tail);
            RequestFailure failure = WqeDecoder.decode(qp, ring, fetchedBlocks, message);
            if (failure == null && !fitsDoorbell(message.blocks)) {
                failure = RequestFailure.malformed(
                        "its size of " + message.blocks + " blocks is not the size that was posted");
            }
            if (failure == null && plantedFailure != null && nextSegment == 0) {
                failure = new RequestFailure(
                        plantedFailure, "this failure was asked for with SoftDevice.failNextRequest");
            }
            if (failure == null) {
                if (mustWait(message) || !qp.hca.observer().maySend(qp, fetchedRequests, message)) {
                    return null;
                }
                failure = execute(message);
            }
            if (failure != null) {
                if (head == tail) {
                    fail(failure.status(), failure.explanation());
                }
                return null;
            }
            start(message);
            if (!message.posted.isLocal) {
                return message;
            }
            complete();
        }
        return null;
    }

    /** Returns the oldest message in flight, or else fetches one, for a transport that sends one at a time. */
    public @Nullable Message oldestOrFetch() {
        return head != tail ? at(head) : fetch();
    }

    private boolean mayStart() {
        QueuePairState state = qp.state();
        return (state == QueuePairState.RTS || (state == QueuePairState.SQD && nextSegment > 0))
                && hasUnfetched()
                && qp.hca.observer().mayFetch(qp)
                && (enabled == null || enabled.covers(fetchedRequests))
                && tail - head < MAX_IN_FLIGHT;
    }

    /** Returns whether the next WQE leaves each later request at least a block, and leaves none over if it is the last. */
    private boolean fitsDoorbell(int blocks) {
        int blocksAfter = SendRing.blocksIn(doorbell) - fetchedBlocks - blocks;
        int requestsAfter = SendRing.requestsIn(doorbell) - fetchedRequests - 1;
        return requestsAfter == 0 ? blocksAfter == 0 : blocksAfter >= requestsAfter;
    }

    /** Returns whether an earlier request, or a completion that it waits for, keeps a message from starting. */
    private boolean mustWait(Message message) {
        WqeOpcode operation = message.posted;
        if (operation.isLocal) {
            return head != tail
                    || (operation == WqeOpcode.CQE_WAIT
                            && LocalOperations.mustWait(qp, ring, fetchedBlocks * Wqe.BLOCK));
        }
        if (operation.fetchesData && readsInFlight >= qp.initiatorDepth()) {
            if (readsInFlight == 0 && qp.isFirst(Qp.Warning.NO_READ_DEPTH)) {
                qp.hca.log().warn(qp + " has max_rd_atomic 0, so its " + operation.opcode + " will never start");
            }
            return true;
        }
        return message.fenced && readsInFlight > 0;
    }

    /** Does the device's own part of a request and returns null, or returns why the request fails. */
    private @Nullable RequestFailure execute(Message message) {
        WqeOpcode operation = message.posted;
        int start = fetchedBlocks * Wqe.BLOCK;
        if (operation.isLocal) {
            return LocalOperations.run(qp, ring, start, message);
        }
        if (operation != WqeOpcode.TSO && message.opmod != 0) {
            return Calc.fold(qp, message);
        }
        // The whole source is checked first, so that a bad entry sends no part of the message.
        Payload payload = message.payload();
        if (!operation.fetchesData && !payload.isInline() && nextSegment == 0 && !payload.isReadable()) {
            return RequestFailure.ofAccess(message);
        }
        if (operation != WqeOpcode.TSO) {
            return null;
        }
        if (segmenter == null) {
            segmenter = new Segmenter(qp, message);
        }
        return segmenter.cut(ring, start, message, nextSegment);
    }

    private void start(Message message) {
        if (tail++ == head) {
            ring.setDeviceBusy(true);
        }
        qp.hca.observer().onFetched(qp, fetchedRequests, message);
        if (message.posted.fetchesData) {
            readsInFlight++;
        } else if (message.posted == WqeOpcode.TSO) {
            qp.counters.increment(Counter.LSO_SEGMENTS);
        } else if (!message.posted.isLocal && message.payload().isInline() && message.length > 0) {
            qp.counters.add(Counter.INLINE_BYTES, message.length);
        }
        if (message.endsRequest) {
            qp.counters.increment(Counter.WQE_FETCHES);
            fetchedRequests++;
            fetchedBlocks += message.blocks;
            nextSegment = 0;
        } else {
            nextSegment++;
        }
    }

    /** Ends the oldest message in flight with success. */
    public void complete() {
        Message message = at(head++);
        WqeOpcode operation = message.posted;
        if (operation.fetchesData) {
            readsInFlight--;
        }
        if (head == tail) {
            ring.setDeviceBusy(false);
        }
        if (!message.endsRequest) {
            return;
        }
        int ordinal = finishedRequests;
        Cq target = finishRequest(message.signaled, CompletionStatus.SUCCESS);
        if (target != null) {
            target.ring().publishSend(qp.number, ordinal, operation, operation.fetchesData ? message.length : 0);
            target.announce(false);
        }
        if (qp.isDraining() && isIdle()) {
            qp.onDrained();
        }
    }

    /** Fails the oldest request, and with it the queue pair. */
    public void fail(CompletionStatus status, String explanation) {
        plantedFailure = null;
        // The state and the windows' keys change first, so that whoever polls the error finds them changed.
        qp.markSendFailure("request " + ring.id(finishedRequests) + " failed with " + status + ": " + explanation);
        skipToDoorbell();
        failRequest(status, qp.attribute(explanation));
        qp.flushAfterFailure();
    }

    /** Flushes by the doorbell's count of requests, so that it loses none even if their WQEs were overwritten. */
    void flush() {
        skipToDoorbell();
        String explanation = qp.explainFlush();
        while (finishedRequests != fetchedRequests) {
            failRequest(CompletionStatus.WR_FLUSH_ERR, explanation);
        }
    }

    private void failRequest(CompletionStatus status, String explanation) {
        int ordinal = finishedRequests;
        Cq target = finishRequest(true, status);
        if (target != null) {
            target.publishError(qp, ordinal, true, status, explanation);
        }
    }

    /** Moves past the oldest request. If it gets a CQE, this begins that and returns the completion queue. */
    private @Nullable Cq finishRequest(boolean signaled, CompletionStatus status) {
        int ordinal = finishedRequests++;
        if (!signaled || cq == null) {
            qp.finishUnreported(ring, ordinal, status);
            return null;
        }
        return cq.cq().begin(qp, ring, cq.queueIndex(), ordinal, status) ? cq.cq() : null;
    }

    /** Gives up the messages in flight, and counts all that has been posted as fetched without running it. */
    private void skipToDoorbell() {
        doorbell = ring.doorbell();
        LocalOperations.abandonBinds(qp, ring, fetchedBlocks, SendRing.blocksIn(doorbell));
        fetchedRequests = SendRing.requestsIn(doorbell);
        fetchedBlocks = SendRing.blocksIn(doorbell);
        head = tail;
        readsInFlight = 0;
        nextSegment = 0;
        ring.setDeviceBusy(false);
    }

    /** Drops every request without a completion, and expects the driver to empty the ring. */
    void reset() {
        skipToDoorbell();
        doorbell = 0;
        finishedRequests = 0;
        fetchedRequests = 0;
        fetchedBlocks = 0;
        enabled = enabled == null ? null : new EnabledCount();
    }

    /** Returns whether a request that has not run waits on, or else enables, the object with this number. */
    boolean names(boolean waits, int number) {
        return LocalOperations.names(ring, fetchedBlocks, SendRing.blocksIn(ring.doorbell()), waits, number);
    }
}
