package io.softverbs.provider.cm;

import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.Peer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One conversation in CM messages. Its timer resends the message that awaits an answer, or just waits. */
abstract class Exchange extends Timer implements CmSession {
    /** How long a request may wait for the application, which is less than an MRA promises. */
    static final long DECISION_NANOS = 60_000_000_000L;

    private static final long FIRST_RESEND_NANOS = 100_000_000;
    private static final long LONGEST_RESEND_NANOS = 800_000_000;

    final IbCmProtocol carrier;
    final Peer peer;

    /** The number by which the peer's answers name it. */
    int localId;

    int remoteId;
    long transaction;

    /** Null before a request has its id, and once that id has closed. */
    @Nullable
    CmId owner;

    private @Nullable Mad unanswered;
    private int tries;
    private long interval;
    // Only intervals count, so a pause of this process costs one resend at most.
    private long remaining;
    private long waited;

    Exchange(IbCmProtocol carrier, Peer peer) {
        this.carrier = carrier;
        this.peer = peer;
    }

    /** The message that began it came again. */
    abstract void onRepeatedRequest();

    /** Takes any other message that the peer sends about it. */
    abstract void onMessage(Mad mad);

    abstract void onTimeout();

    final CmId id() {
        return Objects.requireNonNull(owner);
    }

    /** Sends a message until it is answered or the time has passed. */
    final void sendUntilAnswered(Mad mad, long timeoutNanos) {
        carrier.send(peer, mad);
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
        carrier.hca.engine().arm(this, interval);
    }

    /** Makes the wait that is under way last at least this long in all. */
    final void extendTo(long nanos) {
        remaining = Math.max(remaining, nanos - waited);
    }

    final void resend() {
        if (unanswered != null) {
            tries++;
            carrier.hca.counters().increment(Counter.CM_RESENDS);
            carrier.send(peer, unanswered);
        }
    }

    final void stopWaiting() {
        unanswered = null;
        carrier.hca.engine().remove(this);
    }

    final String describeSilence() {
        return "no answer came from UDP port " + peer.port() + " to " + tries + " tries in " + waited / 1_000_000
                + " ms";
    }

    @Override
    protected final void expire() {
        waited += interval;
        remaining -= interval;
        if (remaining <= 0) {
            onTimeout();
            return;
        }
        resend();
        interval = Math.min(remaining, Math.min(2 * interval, LONGEST_RESEND_NANOS));
        carrier.hca.engine().arm(this, interval);
    }
}
