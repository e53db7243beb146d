package io.softverbs.provider.roce;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A DC initiator: a requester whose one connection is made when a request needs it, and ended when the next request
 * names another target or none comes.
 */
final class DcInitiator extends RoceConnection implements RoceTransport {
    private static final long LINGER_NANOS = 10_000_000;
    private static final long FIRST_BACKOFF_NANOS = 200_000;
    private static final long LONGEST_BACKOFF_NANOS = 20_000_000;

    private enum Phase {
        CLOSED,
        CONNECTING,
        BACKING_OFF,
        OPEN,
        LINGERING
    }

    private final Timer timer = new Timer() {
        @Override
        protected void expire() {
            onTimer();
        }
    };
    private final PeerGrace grace = new PeerGrace(this);
    private @Nullable Requester requester;
    private Phase phase = Phase.CLOSED;
    private long accessKey;
    private long attempt;
    private int tries;
    private long backoffNanos;
    // When the present phase began.
    private long since;

    DcInitiator(RocePort port, Qp qp) {
        super(port, qp, BthOpcode.DC);
    }

    private Requester requester() {
        return Objects.requireNonNull(requester);
    }

    @Override
    public Qp queuePair() {
        return qp;
    }

    @Override
    public int service() {
        return service;
    }

    @Override
    public void onModified(QueuePairState previous) {
        if (requester == null) {
            requester = new Requester(this);
        } else if (previous == QueuePairState.SQD) {
            requester.retries().readAttributes();
            disconnect();
        }
    }

    @Override
    public void transmit() {
        requester().takeTurn();
    }

    @Override
    boolean isReadyFor(Message message, boolean oldest) {
        trafficClass = message.destination().trafficClass();
        if (phase == Phase.CONNECTING || phase == Phase.BACKING_OFF) {
            return false;
        }
        Peer target = port.destinationOf(message);
        boolean same = message.destination().queuePair() == remoteQueuePair
                && message.destination().key() == accessKey
                && target.equals(peer);
        // After a pause of this process the target may have dropped the connection, though the timer has not fired.
        if (same && phase == Phase.LINGERING && qp.engine().now() - since <= LINGER_NANOS) {
            phase = Phase.OPEN;
            timer.disarm();
        }
        if (same && phase == Phase.OPEN) {
            return true;
        }
        if (oldest && port.transmitter.admit(requester(), target) > 0) {
            disconnect();
            peer = target;
            remoteQueuePair = message.destination().queuePair();
            accessKey = message.destination().key();
            requester().changePeer();
            attempt = port.nextDcSerial();
            backoffNanos = FIRST_BACKOFF_NANOS;
            startConnecting();
        }
        return false;
    }

    private void startConnecting() {
        phase = Phase.CONNECTING;
        since = qp.engine().now();
        tries = 0;
        grace.reset();
        sendConnect();
    }

    private void sendConnect() {
        Retries retries = requester().retries();
        long patience = retries.timeoutNanos() * (retries.retryCount() + 1);
        Packet packet = control(BthOpcode.DC_CONNECT);
        packet.accessKey = accessKey;
        packet.setting = (mtu << 16) | qp.initiatorDepth();
        packet.leaseMillis =
                patience == 0 ? Integer.MAX_VALUE : (int) Math.min(Integer.MAX_VALUE, patience / 1_000_000);
        send();
        tries++;
        if (patience != 0) {
            qp.engine().arm(timer, retries.timeoutNanos());
        }
    }

    private Packet control(int operation) {
        Packet packet = packet(operation, requester().unackedPsn());
        packet.attempt = attempt;
        packet.accessKey = 0;
        packet.setting = 0;
        packet.leaseMillis = 0;
        return packet;
    }

    private void onTimer() {
        Retries retries = requester().retries();
        if (phase == Phase.LINGERING) {
            disconnect();
        } else if (phase == Phase.BACKING_OFF) {
            startConnecting();
        } else if (grace.extendsTimeout()) {
            qp.engine().arm(timer, PeerGrace.NANOS);
        } else if (tries <= retries.retryCount()) {
            qp.counters.increment(Counter.RETRANSMITS);
            sendConnect();
        } else {
            RefusalNotes.Note note = port.refusalNotes.find(peer, remoteQueuePair);
            requester()
                    .failures()
                    .giveUp(
                            "did not answer as a DC target",
                            tries,
                            qp.engine().now() - since,
                            note == null ? null : note.reason());
        }
    }

    @Override
    void onIdle() {
        phase = Phase.LINGERING;
        since = qp.engine().now();
        qp.engine().arm(timer, LINGER_NANOS);
    }

    private void disconnect() {
        if (phase == Phase.OPEN || phase == Phase.LINGERING) {
            control(BthOpcode.DC_DISCONNECT);
            send();
            qp.counters.increment(Counter.DC_DISCONNECTS);
        }
        phase = Phase.CLOSED;
        id = 0;
        timer.disarm();
    }

    @Override
    public void onPacket(Packet packet, ByteBuffer buffer, Peer source, Gid destination) {
        boolean fromTarget = source.equals(peer) && packet.sourceQueuePair == remoteQueuePair;
        boolean connecting =
                fromTarget && (phase == Phase.CONNECTING || phase == Phase.BACKING_OFF) && packet.attempt == attempt;
        boolean connected = fromTarget && phase == Phase.OPEN && packet.connectionId == id;
        int operation = packet.operation();
        if (connected && packet.has(BthOpcode.IS_RESPONSE)) {
            requester().onResponse(packet, buffer);
        } else if (connecting && operation == BthOpcode.DC_ACCEPT) {
            id = packet.connectionId;
            phase = Phase.OPEN;
            timer.disarm();
            qp.counters.increment(Counter.DC_CONNECTS);
            qp.wake();
        } else if (operation == BthOpcode.DC_REFUSE
                && (packet.setting == DcTarget.NO_CONNECTION ? connected : connecting)) {
            onRefused(packet.setting);
        } else {
            qp.counters.increment(Counter.DROP_STALE);
        }
    }

    private void onRefused(int reason) {
        String target = "the DC target " + describePeer();
        switch (reason) {
            case DcTarget.BUSY -> {
                phase = Phase.BACKING_OFF;
                qp.engine().arm(timer, backoffNanos);
                backoffNanos = Math.min(2 * backoffNanos, LONGEST_BACKOFF_NANOS);
            }
            case DcTarget.WRONG_KEY ->
                qp.sendQueue.fail(
                        CompletionStatus.REM_ACCESS_ERR, target + " refused the access key " + Hex.of(accessKey));
            case DcTarget.NO_CONNECTION -> onConnectionLost(target);
            default ->
                qp.sendQueue.fail(
                        CompletionStatus.REM_INV_REQ_ERR,
                        target + " has a path MTU below " + mtu + " or a read depth below " + qp.initiatorDepth());
        }
    }

    private void onConnectionLost(String target) {
        // Sending again on a new connection could run a request twice.
        qp.sendQueue.fail(
                CompletionStatus.REM_ABORT_ERR,
                target
                        + " no longer has the connection: it was reset, or heard nothing for longer than all retries take");
    }

    @Override
    public void onCongestionNotification(Gid source) {
        if (requester != null && source.equals(peer.gid())) {
            requester.onCongestionNotification();
        }
    }

    @Override
    public void stop() {
        port.forget(qp);
        if (requester != null) {
            disconnect();
            requester.stop();
        }
        qp.engine().remove(timer);
    }
}
