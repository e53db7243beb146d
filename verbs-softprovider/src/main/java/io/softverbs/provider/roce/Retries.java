package io.softverbs.provider.roce;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import org.jspecify.annotations.Nullable;

/** Decides when a requester tries again and when it gives up, and explains the latter. */
final class Retries extends Timer {
    private static final int ENDLESS = 7;
    private static final int MOST_RETRIES = 7;
    private static final int NONE = -1;

    private final RoceConnection connection;
    private final Qp qp;
    private final Requester requester;
    private long timeoutNanos;
    private int retryCount;
    private int rnrRetry;
    private int retries;
    private int rnrRetries;
    private long firstTry = NONE;
    private int strayPsn = NONE;
    // It has gone back and nothing has been acknowledged since, so more signs of the same loss mean nothing.
    private boolean recovering;
    private boolean awaitingReceive;
    // After an RNR NAK or a short silence one packet goes alone, since the rest might be dropped with it.
    private boolean probing;
    // Once anything is acknowledged the two ends are known to match, and stray responses are only late ones.
    private boolean proven;
    // The timer is set this far ahead for a probe, or for the timeout itself if this is 0.
    private long probeNanos;
    private long timeoutAt;
    // When the wait for an answer began, if it began with nothing outstanding and is one that probes cut short.
    private long flightStart = NONE;

    Retries(RoceConnection connection, Requester requester) {
        this.connection = connection;
        this.requester = requester;
        qp = connection.qp;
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
        retries = 0;
        rnrRetries = 0;
        firstTry = NONE;
        proven = true;
        recovering = false;
        awaitingReceive = false;
        probing = false;
        if (hasOutstanding) {
            startTimer();
        } else {
            disarm();
        }
    }

    void onStrayResponse(int psn) {
        strayPsn = psn;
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
            failWithNak(syndrome, refused);
        }
    }

    private void failWithNak(int syndrome, Message refused) {
        CompletionStatus status = CompletionStatus.BAD_RESP_ERR;
        String usualCauses = "the NAK's syndrome " + Hex.of(syndrome) + " is unknown";
        if (syndrome == Aeth.INVALID_REQUEST) {
            status = CompletionStatus.REM_INV_REQ_ERR;
            usualCauses = "its receive is too small, its access flags or read depth forbid it, the MTUs differ, or an"
                    + " atomic is misaligned; that end knows which";
        } else if (syndrome == Aeth.ACCESS_ERROR) {
            status = CompletionStatus.REM_ACCESS_ERR;
            usualCauses = "the rkey is wrong, the range is outside the region, or the region lacks the right; that end"
                    + " knows which";
        } else if (syndrome == Aeth.OPERATION_ERROR) {
            status = CompletionStatus.REM_OP_ERR;
            usualCauses = "its receive names memory that it cannot write; that end knows why";
        }
        String note = peersNote();
        qp.sendQueue.fail(
                status,
                connection.describePeer() + " refused the " + refused + ": " + (note != null ? note : usualCauses));
    }

    private void onReceiverNotReady(int syndrome) {
        if (awaitingReceive) {
            return;
        }
        if (rnrRetry != ENDLESS && rnrRetries++ >= rnrRetry) {
            qp.sendQueue.fail(
                    CompletionStatus.RNR_RETRY_EXC_ERR,
                    connection.describePeer() + " had no receive posted in " + tries(rnrRetries) + " (rnr_retry "
                            + rnrRetry + "); post receives before the peer sends"
                            + (qp.profile().supports(Capability.RNR_RETRY)
                                    ? ", or use rnr_retry 7"
                                    : ", since the profile " + qp.profile() + " lacks RNR_RETRY"));
            return;
        }
        if (syndrome == Aeth.RNR && qp.isFirst(Qp.Warning.LONGEST_RNR_WAIT)) {
            qp.log()
                    .warn(
                            qp + " stalls for 655.36 ms because " + connection.describePeer()
                                    + " had no receive posted; its min_rnr_timer is 0, which is the longest wait, not the shortest");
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
        } else if (qp.transport() != null && probeNanos != 0) {
            probe();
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
            giveUp("did not acknowledge " + Psn.show(requester.unackedPsn()), retries, now - firstTry, peersNote());
            return;
        }
        recovering = true;
        disarm();
        requester.goBack(true);
    }

    /** Fails the oldest request with RETRY_EXC_ERR. */
    void giveUp(String silence, int tries, long spentNanos, @Nullable String note) {
        String misdirected = proven ? null : connection.port.strayAnswer.explain(connection, requester);
        String cause;
        if (!qp.isPortUp()) {
            cause = "the local port is down";
        } else if (note != null) {
            cause = "there, " + note;
        } else if (misdirected != null) {
            cause = misdirected;
        } else if (!proven && strayPsn != NONE && Math.abs(Psn.ahead(strayPsn, requester.unackedPsn())) > 1) {
            cause = "it answered with " + Psn.show(strayPsn) + ", so check that its RQ_PSN is this end's SQ_PSN";
        } else {
            String limitation = connection.port.limitation();
            cause = "it may be gone, unreachable, not in RTR yet, or connected to another QP number"
                    + (limitation.isEmpty() ? "" : "; also, " + limitation);
        }
        qp.sendQueue.fail(
                CompletionStatus.RETRY_EXC_ERR,
                connection.describePeer() + " " + silence + " in " + tries(tries) + " over "
                        + Math.round(spentNanos / 1e5) / 10.0 + " ms (timeout "
                        + qp.attributes().timeout()
                        + ", retry_cnt " + retryCount + "): " + cause);
    }

    private static String tries(int count) {
        return count + (count == 1 ? " try" : " tries");
    }

    /** Returns why a peer in this process refused one of the packets that are outstanding. */
    private @Nullable String peersNote() {
        RefusalNotes.Note note = connection.port.directory.find(connection.peer, connection.remoteQueuePair);
        return note != null && requester.isOutstanding(note.sequence()) ? note.reason() : null;
    }
}
