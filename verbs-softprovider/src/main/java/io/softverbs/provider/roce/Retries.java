package io.softverbs.provider.roce;

import io.softverbs.api.Capability;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.StallTimer;

/** Decides when a requester tries again and when it gives up. */
final class Retries extends Timer {
    // InfiniBand reads an rnr_retry of 7 as no limit.
    private static final int ENDLESS = 7;
    private static final int MOST_RETRIES = 7;
    private static final int NONE = -1;

    private final RoceConnection connection;
    private final Qp qp;
    private final Requester requester;
    private final RequesterFailures failures;
    private final ReceiveWait receiveWait = new ReceiveWait();
    private final PeerGrace grace;
    private long timeoutNanos;
    private int retryCount;
    private int rnrRetry;
    private int retries;
    private int rnrRetries;
    private long firstTry = NONE;
    // It has gone back and nothing has been acknowledged since, so more signs of the same loss mean nothing.
    private boolean recovering;
    private boolean awaitingReceive;
    private boolean warnedOfSilence;
    // After an RNR NAK or a short silence one packet goes alone, since the rest might be dropped with it.
    private boolean probing;
    // How long the present wait before a probe is, or 0 if the timer is set for the timeout itself.
    private long probeNanos;
    private long timeoutAt;
    // When the first packet of the present flight left. It is noted only on a lossy path, to measure the round trip.
    private long flightStart = NONE;

    Retries(RoceConnection connection, Requester requester, RequesterFailures failures) {
        this.failures = failures;
        this.connection = connection;
        this.requester = requester;
        qp = connection.qp;
        grace = new PeerGrace(connection);
        readAttributes();
    }

    void readAttributes() {
        QueuePairAttributes attributes = qp.attributes();
        // InfiniBand defines the ACK timeout as 4.096 µs times two to the power of the attribute, and 0 as none.
        timeoutNanos = attributes.timeout() == 0 ? 0 : 4096L << attributes.timeout();
        retryCount = attributes.retryCount();
        rnrRetry = qp.profile().supports(Capability.RNR_RETRY) ? attributes.rnrRetry() : 0;
    }

    /** Returns the wait for an answer, or 0 for ever. */
    long timeoutNanos() {
        return timeoutNanos;
    }

    int retryCount() {
        return retryCount;
    }

    boolean holdsBack(boolean hasOutstanding) {
        return awaitingReceive || (probing && hasOutstanding);
    }

    void onSent() {
        if (!isArmed()) {
            startTimer();
            flightStart = probeNanos == 0 ? NONE : qp.engine().now();
        }
    }

    private void startTimer() {
        if (timeoutNanos != 0) {
            long now = qp.engine().now();
            // Senders that overran a socket together must not all come back together, so each waits up to an eighth
            // longer, by its number. InfiniBand allows up to four times the timeout.
            long stagger = connection.port.traits().mayOverrun() ? timeoutNanos / 8 * (qp.number & 0xFF) / 256 : 0;
            timeoutAt = now + timeoutNanos + stagger;
            // A program that asks for fewer retries than it could have gets no more than those.
            boolean eager = retryCount == MOST_RETRIES && requester.losses().isLossy(now);
            armFor(
                    eager
                            ? Math.min(
                                    requester.losses().probeNanos(),
                                    Math.max(LossHistory.MIN_PROBE_NANOS, timeoutNanos / 8))
                            : 0,
                    now);
        } else if (!warnedOfSilence) {
            probeNanos = 0;
            qp.engine().arm(this, StallTimer.PATIENCE_NANOS);
        } else {
            disarm();
        }
    }

    private void armFor(long probe, long now) {
        long left = Math.max(0, timeoutAt - now);
        probeNanos = probe < left ? probe : 0;
        qp.engine().arm(this, probeNanos != 0 ? probeNanos : left);
    }

    /** Sends the oldest unacknowledged packet again before the timeout, which costs no retry and does not delay one. */
    private void probe() {
        qp.counters.increment(Counter.LOSS_PROBES);
        recovering = true;
        probing = true;
        requester.goBack(true);
        armFor(2 * probeNanos, qp.engine().now());
    }

    void onProgress(boolean hasOutstanding) {
        if (recovering && retries > 0 && connection.port.traits().mayOverrun()) {
            // An overrun socket drops whole runs of packets, so the only sign may be a timeout that a resend mended.
            requester.losses().onLoss(qp.engine().now());
        }
        if (flightStart != NONE) {
            requester.losses().onAnswered(qp.engine().now() - flightStart);
            flightStart = NONE;
        }
        grace.reset();
        retries = 0;
        rnrRetries = 0;
        firstTry = NONE;
        failures.onAcknowledged();
        recovering = false;
        awaitingReceive = false;
        probing = false;
        if (hasOutstanding) {
            startTimer();
        } else {
            disarm();
        }
    }

    /** The peer has shown that it lacks the oldest unacknowledged packet, or that we lack its answer. */
    void onGap(Counter sign) {
        if (!recovering) {
            qp.counters.increment(sign);
            requester.losses().onLoss(qp.engine().now());
            retry(0);
        }
    }

    void onNak(int syndrome, Message refused) {
        if (Aeth.isRnr(syndrome)) {
            onReceiverNotReady(syndrome);
        } else if (syndrome == Aeth.SEQUENCE_ERROR) {
            onGap(Counter.SEQUENCE_NAKS_RECEIVED);
        } else {
            qp.counters.increment(Counter.ERROR_NAKS_RECEIVED);
            failures.failWithNak(syndrome, refused);
        }
    }

    private void onReceiverNotReady(int syndrome) {
        if (awaitingReceive) {
            return;
        }
        if (rnrRetry != ENDLESS && rnrRetries++ >= rnrRetry) {
            failures.failNotReady(rnrRetries, rnrRetry);
            return;
        }
        if (syndrome == Aeth.RNR && qp.isFirst(Qp.Warning.LONGEST_RNR_WAIT)) {
            qp.log()
                    .warn(
                            qp + " stalls for 655.36 ms because " + connection.describePeer()
                                    + " had no receive posted; its min_rnr_timer is 0, which is the longest wait, not the shortest");
        }
        long waited = receiveWait.onNak(qp.sendQueue.head(), qp.engine().now(), syndrome & ~Aeth.RNR);
        if (waited != ReceiveWait.NO_WARNING && rnrRetry == ENDLESS) {
            qp.log()
                    .warn(qp + " has waited " + waited + " ms because " + connection.describePeer()
                            + " has no receive posted; with rnr_retry 7 it waits for ever");
        }
        qp.counters.increment(Counter.RNR_WAITS);
        retries = 0;
        firstTry = NONE;
        recovering = true;
        awaitingReceive = true;
        flightStart = NONE;
        probing = true;
        requester.goBack(false);
        qp.engine().arm(this, Aeth.rnrNanos(syndrome));
    }

    @Override
    protected void expire() {
        if (awaitingReceive) {
            awaitingReceive = false;
            qp.wake();
        } else if (qp.transport() != null && timeoutNanos == 0) {
            warnedOfSilence = true;
            qp.log()
                    .warn(qp + " has had no answer from " + connection.describePeer()
                            + " for a second; its timeout is 0, so it will neither send again nor give up");
        } else if (qp.transport() != null && probeNanos != 0) {
            probe();
        } else if (qp.transport() != null && grace.extendsTimeout()) {
            qp.engine().arm(this, PeerGrace.NANOS);
        } else if (qp.transport() != null) {
            qp.counters.increment(Counter.ACK_TIMEOUTS);
            // The peer's socket may be overrun, and a whole flight would only add to that.
            probing |= connection.port.traits().mayOverrun();
            retry(timeoutNanos);
        }
    }

    private void retry(long waitedNanos) {
        long now = qp.engine().now();
        if (firstTry == NONE) {
            firstTry = Math.max(0, now - waitedNanos);
        }
        if (retries++ >= retryCount) {
            failures.failUnacknowledged(retries, now - firstTry);
            return;
        }
        recovering = true;
        disarm();
        requester.goBack(true);
    }
}
