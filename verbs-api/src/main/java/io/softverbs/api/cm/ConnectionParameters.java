package io.softverbs.api.cm;

import io.softverbs.api.QueuePairAttributes;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What one side offers when it connects or accepts ({@code rdma_conn_param}). It is read once, at the call. In an
 * event it holds the peer's offer, with the two depths swapped so that they are the receiver's.
 */
public final class ConnectionParameters {
    /**
     * The depth that is not set. A connect then offers the device's limit, up to 16; an accept takes the request's
     * depth, lowered to the device's limit.
     */
    public static final int DEFAULT_DEPTH = -1;

    private byte[] privateData = new byte[0];
    private int responderResources = DEFAULT_DEPTH;
    private int initiatorDepth = DEFAULT_DEPTH;
    private int retryCount = 7;
    private int rnrRetry = 7;
    private int ackTimeout = 17;
    private int minRnrTimer;
    private int trafficClass;
    private int queuePairNumber;
    private @Nullable Duration timeout;

    /** Creates the defaults. */
    public ConnectionParameters() {}

    /**
     * Sets bytes to hand to the peer ({@code private_data}). Every transport carries 56 in a connect and 196 in an
     * accept; a lookup in {@link PortSpace#UDP} carries 180 and 136.
     */
    public ConnectionParameters privateData(byte[] privateData) {
        this.privateData = privateData.clone();
        return this;
    }

    /** Returns a copy of the private data. What a peer sent may have zeros appended: RoCE carries no length. */
    public byte[] privateData() {
        return privateData.clone();
    }

    /** Sets how many of the peer's reads and atomics this side serves at a time ({@code responder_resources}). */
    public ConnectionParameters responderResources(int responderResources) {
        this.responderResources = responderResources;
        return this;
    }

    /** Returns {@code responder_resources}, or {@link #DEFAULT_DEPTH}. */
    public int responderResources() {
        return responderResources;
    }

    /** Sets how many reads and atomics this side has outstanding, if the peer serves as many ({@code initiator_depth}). */
    public ConnectionParameters initiatorDepth(int initiatorDepth) {
        this.initiatorDepth = initiatorDepth;
        return this;
    }

    /** Returns {@code initiator_depth}, or {@link #DEFAULT_DEPTH}. */
    public int initiatorDepth() {
        return initiatorDepth;
    }

    /** Sets {@link QueuePairAttributes#retryCount(int)} for both sides; accept and iWARP ignore it ({@code retry_count}). */
    public ConnectionParameters retryCount(int retryCount) {
        this.retryCount = retryCount;
        return this;
    }

    /** Returns {@code retry_count}, by default 7. */
    public int retryCount() {
        return retryCount;
    }

    /** Sets {@link QueuePairAttributes#rnrRetry(int)} for the <b>peer's</b> sends; iWARP ignores it ({@code rnr_retry_count}). */
    public ConnectionParameters rnrRetry(int rnrRetry) {
        this.rnrRetry = rnrRetry;
        return this;
    }

    /** Returns {@code rnr_retry_count}, by default 7. */
    public int rnrRetry() {
        return rnrRetry;
    }

    /**
     * Sets {@link QueuePairAttributes#timeout(int)} for both sides; accept and iWARP ignore it
     * ({@code RDMA_OPTION_ID_ACK_TIMEOUT}).
     */
    public ConnectionParameters ackTimeout(int ackTimeout) {
        this.ackTimeout = ackTimeout;
        return this;
    }

    /** As {@link #ackTimeout(int)}, rounded up as by {@link QueuePairAttributes#timeout(Duration)}. */
    public ConnectionParameters ackTimeout(Duration wait) {
        return ackTimeout(new QueuePairAttributes().timeout(wait).timeout());
    }

    /** Returns the exponent of the wait for an acknowledgement, by default 17. */
    public int ackTimeout() {
        return ackTimeout;
    }

    /**
     * Sets {@link QueuePairAttributes#minRnrTimer(int)} for this side's queue pair: how long the peer waits when it finds
     * no receive here. It is not sent, so no event has it, and iWARP ignores it ({@code rdma_set_min_rnr_timer}).
     */
    public ConnectionParameters minRnrTimer(int minRnrTimer) {
        this.minRnrTimer = minRnrTimer;
        return this;
    }

    /** As {@link #minRnrTimer(int)}, rounded up as by {@link QueuePairAttributes#minRnrTimer(Duration)}. */
    public ConnectionParameters minRnrTimer(Duration wait) {
        return minRnrTimer(new QueuePairAttributes().minRnrTimer(wait).minRnrTimer());
    }

    /** Returns the code of the RNR timer, by default 0, which stands for 655 ms. */
    public int minRnrTimer() {
        return minRnrTimer;
    }

    /**
     * Sets the IP traffic class of this side's packets, from 0 to 255: the DSCP times four
     * ({@code RDMA_OPTION_ID_TOS}). On RoCE a request carries it, and an accept that leaves it 0 takes the request's.
     */
    public ConnectionParameters trafficClass(int trafficClass) {
        this.trafficClass = trafficClass;
        return this;
    }

    /** Returns the traffic class, by default 0, as in every event on iWARP. */
    public int trafficClass() {
        return trafficClass;
    }

    /**
     * Names a queue pair that the id did not create ({@code qp_num}); an id that has its own ignores this. On RoCE the
     * application moves it, with {@link ConnectionId#attributesFor}. On iWARP the connection moves it to RTS.
     */
    public ConnectionParameters queuePairNumber(int queuePairNumber) {
        this.queuePairNumber = queuePairNumber;
        return this;
    }

    /** Returns {@code qp_num}, or 0 if there is none, as in every event on iWARP. */
    public int queuePairNumber() {
        return queuePairNumber;
    }

    /**
     * Sets how long the peer has to answer. Without it the peer has 10 seconds, which it can extend on RoCE by saying
     * that it is busy. librdmacm has no counterpart.
     */
    public ConnectionParameters timeout(Duration timeout) {
        this.timeout = Objects.requireNonNull(timeout, "timeout");
        return this;
    }

    /** Returns how long the peer has to answer, or null if that is not set. */
    public @Nullable Duration timeout() {
        return timeout;
    }
}
