package io.softverbs.provider.cm;

import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.Peer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The CM messages of one connection or lookup. They are datagrams, so a message that needs an answer is resent until
 * that comes.
 */
abstract class IbCmSession implements CmSession {
    /** How long a request may wait for the application, which is less than an MRA promises. */
    static final long DECISION_NANOS = 60_000_000_000L;

    private static final long FIRST_RESEND_NANOS = 100_000_000;
    private static final long LONGEST_RESEND_NANOS = 800_000_000;

    final IbCmProtocol protocol;
    final Peer peer;

    /** The communication ID of this side, by which the peer's answers name the session. */
    int localId;

    int remoteId;
    long transaction;

    /** The traffic class of the messages that it sends. */
    int trafficClass;

    /** Null before a request has its id, and once that id has closed. */
    @Nullable
    CmId owner;

    private final Timer timer = new Timer() {
        @Override
        protected void expire() {
            onIntervalEnded();
        }
    };
    private @Nullable Mad unanswered;
    private int tries;
    private long interval;
    // Time is counted in whole intervals and not by the clock, so that a pause of this process costs only one.
    private long remaining;
    private long waited;

    IbCmSession(IbCmProtocol protocol, Peer peer) {
        this.protocol = protocol;
        this.peer = peer;
    }

    /** The REQ or SIDR_REQ that began the session has come again. */
    abstract void onRepeatedRequest();

    /** Takes any other message that the peer sends about it. */
    abstract void onMessage(Mad mad);

    abstract void onTimeout();

    final CmId id() {
        return Objects.requireNonNull(owner);
    }

    final void send(Mad mad) {
        protocol.send(peer, trafficClass, mad);
    }

    /** Sends a message until it is answered or the time has passed. */
    final void sendUntilAnswered(Mad mad, long timeoutNanos) {
        send(mad);
        unanswered = mad;
        tries = 1;
        start(timeoutNanos, FIRST_RESEND_NANOS);
    }

    final void waitFor(long nanos) {
        unanswered = null;
        start(nanos, nanos);
    }

    private void start(long timeoutNanos, long firstInterval) {
        waited = 0;
        remaining = timeoutNanos;
        interval = Math.min(firstInterval, remaining);
        protocol.hca.engine().arm(timer, interval);
    }

    /** Makes the wait that is under way last at least this long in all. */
    final void extendTo(long nanos) {
        remaining = Math.max(remaining, nanos - waited);
    }

    final void resend() {
        if (unanswered != null) {
            tries++;
            protocol.hca.counters().increment(Counter.CM_RESENDS);
            send(unanswered);
        }
    }

    final void stopWaiting() {
        unanswered = null;
        protocol.hca.engine().remove(timer);
    }

    final String describeSilence() {
        return "no answer came from UDP port " + peer.port() + " to " + tries + (tries == 1 ? " try in " : " tries in ")
                + waited / 1_000_000 + " ms" + protocol.explainSilence(peer, waited);
    }

    private void onIntervalEnded() {
        waited += interval;
        remaining -= interval;
        if (remaining <= 0) {
            onTimeout();
            return;
        }
        resend();
        interval = Math.min(remaining, Math.min(2 * interval, LONGEST_RESEND_NANOS));
        protocol.hca.engine().arm(timer, interval);
    }
}
