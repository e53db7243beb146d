package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeDump;
import io.softverbs.provider.ring.WqeOpcode;
import org.jspecify.annotations.Nullable;

/**
 * The device's side of a send queue. It turns WQEs into messages in order, and completes them in the same order.
 * Messages are numbered as they are fetched; those from {@link #head} up to {@link #tail} are in flight.
 */
public final class SendQueue {
    private static final int MAX_IN_FLIGHT = 1024;

    public final SendRing ring;

    private final Qp qp;
    private final @Nullable Cq cq;
    private final boolean freesWithoutPoll;
    private @Nullable EnabledCount release;
    private final ReusableRing<Message> messages = new ReusableRing<>() {
        @Override
        protected Message create() {
            return new Message(qp, ring);
        }
    };
    private int head;
    private int tail;
    private int readsInFlight;
    private int fetchedRequests;
    private int fetchedBlocks;
    private int knownDoorbell;
    private int finishedRequests;
    private int finishedBlocks;
    private int nextSegment;
    private boolean held;
    private @Nullable Segmenter segmenter;
    private @Nullable CompletionStatus plantedFailure;

    SendQueue(Qp qp, SendRing ring, @Nullable Cq cq, QueuePairConfig config) {
        this.qp = qp;
        this.ring = ring;
        this.cq = cq;
        freesWithoutPoll = config.has(QueuePairConfig.Flag.IGNORE_SEND_OVERFLOW);
        release = config.has(QueuePairConfig.Flag.MANAGED_SEND) ? new EnabledCount() : null;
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

    /** Returns whether nothing has started and not finished. Without the lock, the answer is only a hint. */
    public boolean isIdle() {
        return head == tail && nextSegment == 0;
    }

    /** Returns whether a fetch might find something. */
    public boolean hasUnfetched() {
        // Posters write the doorbell all the time, so it is read only when what it last showed has been fetched.
        if (knownDoorbell == fetchedBlocks) {
            knownDoorbell = ring.doorbell();
        }
        return knownDoorbell != fetchedBlocks;
    }

    /** Returns the enabled count of a managed queue, else null. */
    public @Nullable EnabledCount release() {
        return release;
    }

    public boolean freesWithoutPoll() {
        return freesWithoutPoll;
    }

    /** Keeps it from fetching, for late DMA, or lets it fetch again. */
    public void setHeld(boolean newHeld) {
        held = newHeld;
    }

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
            RequestFailure failure = WqeDecoder.decode(qp, ring, fetchedBlocks, fetchedRequests, message);
            if (failure == null && plantedFailure != null && nextSegment == 0) {
                failure = new RequestFailure(
                        plantedFailure, "this failure was asked for with SoftDevice.failNextRequest");
            }
            if (failure == null) {
                if (mustWait(message)) {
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

    private boolean mayStart() {
        QueuePairState state = qp.state();
        return (state == QueuePairState.RTS || (state == QueuePairState.SQD && nextSegment > 0))
                && hasUnfetched()
                && !held
                && (release == null || release.covers(fetchedRequests))
                && tail - head < MAX_IN_FLIGHT;
    }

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
        tail++;
        if (message.posted.fetchesData) {
            readsInFlight++;
        } else if (message.posted == WqeOpcode.TSO) {
            qp.counters.increment(Counter.LSO_SEGMENTS);
        } else if (!message.posted.isLocal && message.payload().isInline() && message.length > 0) {
            qp.counters.add(Counter.INLINE_BYTES, message.length);
        }
        if (message.endsRequest) {
            qp.counters.increment(Counter.WQE_FETCHES);
            fetchedBlocks += ring.blocks(fetchedRequests++);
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
        if (!message.endsRequest) {
            return;
        }
        int block = finishedBlocks;
        Cq target = finishRequest(message.signaled, CompletionStatus.SUCCESS);
        if (target != null) {
            target.ring.publishSend(qp.number, block, operation, operation.fetchesData ? message.length : 0);
            target.announce(false);
        }
        if (qp.isDraining() && isIdle()) {
            qp.onDrained();
        }
    }

    /** Fails the oldest request, and with it the queue pair. */
    public void fail(CompletionStatus status, String explanation) {
        plantedFailure = null;
        long id = ring.id(finishedRequests);
        // The state changes first, so that whoever polls the error finds it changed.
        qp.markSendFailure("request " + id + " failed with " + status + ": " + explanation);
        failRequest(status, explanation);
        qp.settle();
    }

    void flush() {
        while (finishedBlocks != ring.doorbell()) {
            failRequest(CompletionStatus.WR_FLUSH_ERR, qp.explainFlush());
        }
        forgetStarted();
    }

    private void failRequest(CompletionStatus status, String explanation) {
        int block = finishedBlocks;
        LocalOperations.abandon(qp, ring, block * Wqe.BLOCK);
        Cq target = finishRequest(true, status);
        if (target != null) {
            qp.counters.increment(Counter.ERROR_COMPLETIONS);
            target.ring.publishError(qp.number, block, true, status, qp.attribute(explanation));
            target.announce(true);
        }
    }

    /** Moves past the oldest request; if it is to be reported and can be, begins its CQE and returns the queue. */
    private @Nullable Cq finishRequest(boolean report, CompletionStatus status) {
        int ordinal = finishedRequests++;
        finishedBlocks += ring.blocks(ordinal);
        boolean begun =
                report && cq != null && cq.begin(qp, freesWithoutPoll ? null : ring.cursors, ordinal, ring.id(ordinal));
        if (freesWithoutPoll) {
            ring.cursors.release(ordinal);
        }
        QueueMonitor monitor = qp.hca.monitor();
        if (monitor != null) {
            monitor.onSendFinished(qp, ordinal, status, begun ? cq : null);
        }
        return begun ? cq : null;
    }

    private void forgetStarted() {
        head = tail;
        readsInFlight = 0;
        nextSegment = 0;
        fetchedRequests = finishedRequests;
        fetchedBlocks = finishedBlocks;
        knownDoorbell = finishedBlocks;
    }

    /** Drops every request without a completion. */
    void reset() {
        for (int doorbell = ring.doorbell();
                finishedBlocks != doorbell;
                finishedBlocks += ring.blocks(finishedRequests++)) {
            LocalOperations.abandon(qp, ring, finishedBlocks * Wqe.BLOCK);
        }
        if (cq != null) {
            cq.ring.purge(qp.number);
        }
        ring.cursors.lock();
        ring.reset();
        ring.cursors.unlock();
        finishedRequests = 0;
        finishedBlocks = 0;
        forgetStarted();
        release = release == null ? null : new EnabledCount();
    }

    /** Returns whether a request that has not run waits on, or else enables, the object with this number. */
    boolean names(boolean waits, int number) {
        int ordinal = finishedRequests;
        for (int block = finishedBlocks, end = ring.doorbell(); block != end; block += ring.blocks(ordinal++)) {
            WqeOpcode operation = WqeOpcode.ofControl(ring.longAt(block * Wqe.BLOCK));
            if (operation != null
                    && operation.kind == WqeOpcode.Kind.CROSS_CHANNEL
                    && waits == (operation == WqeOpcode.CQE_WAIT)
                    && ring.intAt(block * Wqe.BLOCK + Wqe.SEGMENT + Wqe.WAIT_OBJECT) == number) {
                return true;
            }
        }
        return false;
    }

    public String dump() {
        return WqeDump.of(ring, qp.type, fetchedRequests, finishedRequests);
    }
}
