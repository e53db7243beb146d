package io.softverbs.provider.roce;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReceiveCursor;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A DC target: a bounded table of responders, one for each initiator that is connected now. A connection's id is its
 * slot under a serial number that is never used again, so a late packet of a closed connection finds nothing.
 */
final class DcTarget implements RoceTransport {
    // Why a target refuses.
    static final int BUSY = 1;
    static final int WRONG_KEY = 2;
    static final int INCOMPATIBLE = 3;
    static final int NO_CONNECTION = 4;

    private static final int SLOT_BITS = 16;
    // Longer than the longest RNR wait, during which a living initiator is silent.
    private static final long LEASE_MARGIN_NANOS = 2_000_000_000L;
    private static final long LONGEST_LEASE_NANOS = 600_000_000_000L;

    private final RocePort port;
    private final Qp qp;
    private final List<Session> sessions = new ArrayList<>();

    DcTarget(RocePort port, Qp qp) {
        this.port = port;
        this.qp = qp;
    }

    @Override
    public Qp queuePair() {
        return qp;
    }

    @Override
    public int service() {
        return BthOpcode.DC;
    }

    @Override
    public void onModified(QueuePairState previous) {
        // A target has no move after RTR but to ERR and RESET.
    }

    @Override
    public void transmit() {
        // It has no send queue.
    }

    @Override
    public void onPacket(Packet packet, ByteBuffer buffer, Peer source, Gid destination) {
        if (packet.operation() == BthOpcode.DC_CONNECT) {
            onConnect(packet, source);
            return;
        }
        int slot = (int) packet.connectionId & ((1 << SLOT_BITS) - 1);
        Session session = slot < sessions.size() ? sessions.get(slot) : null;
        boolean request = !packet.has(BthOpcode.DC_CONTROL | BthOpcode.IS_RESPONSE);
        if (session == null || session.id != packet.connectionId || !session.isWith(source, packet)) {
            qp.counters.increment(Counter.DROP_STALE);
            if (request) {
                answer(packet, source, BthOpcode.DC_REFUSE, packet.connectionId, NO_CONNECTION);
            }
        } else if (request) {
            session.onRequest(packet, buffer);
        } else if (packet.operation() == BthOpcode.DC_DISCONNECT) {
            qp.counters.increment(Counter.DC_DISCONNECTS);
            session.close("disconnected");
        } else {
            qp.counters.increment(Counter.DROP_WRONG_TYPE);
        }
    }

    private void onConnect(Packet packet, Peer source) {
        if (packet.accessKey != qp.accessKey) {
            qp.counters.increment(Counter.DC_KEY_VIOLATIONS);
            qp.raise(
                    AsyncEvent.Type.DCT_KEY_VIOLATION,
                    "QP " + Hex.of(packet.sourceQueuePair) + " at " + source + " gave " + qp + " a wrong access key");
            answer(packet, source, BthOpcode.DC_REFUSE, 0, WRONG_KEY);
            return;
        }
        int mtu = packet.setting >>> 16;
        if (mtu < 256
                || Integer.bitCount(mtu) != 1
                || mtu > qp.attributes().pathMtu().bytes()
                || (packet.setting & 0xFFFF) > qp.profile().limit(Limit.MAX_QP_RD_ATOM)) {
            answer(packet, source, BthOpcode.DC_REFUSE, 0, INCOMPATIBLE);
            return;
        }
        Session session = sessionFor(packet, source);
        if (session == null) {
            answer(packet, source, BthOpcode.DC_REFUSE, 0, BUSY);
        } else if (session.open && packet.attempt - session.attempt < 0) {
            qp.counters.increment(Counter.DROP_STALE);
        } else {
            if (!session.open || packet.attempt != session.attempt) {
                session.close("connected anew");
                session.open(packet, source);
            }
            answer(packet, source, BthOpcode.DC_ACCEPT, session.id, 0);
        }
    }

    /** Returns the initiator's session, or else a closed one, or null if the table is full. */
    private @Nullable Session sessionFor(Packet packet, Peer source) {
        Session closed = null;
        for (int slot = 0; slot < sessions.size(); slot++) {
            Session session = sessions.get(slot);
            if (session.isWith(source, packet)) {
                return session;
            }
            if (closed == null && !session.open) {
                closed = session;
            }
        }
        if (closed == null && sessions.size() < qp.profile().limit(Limit.MAX_DC_CONNECTIONS)) {
            closed = new Session(port, qp, sessions.size());
            sessions.add(closed);
        }
        return closed;
    }

    private void answer(Packet request, Peer source, int operation, long id, int reason) {
        Packet packet = port.transmitter.packet.start(BthOpcode.DC | operation, request.sourceQueuePair, request.psn);
        packet.connectionId = id;
        packet.sourceQueuePair = qp.number;
        packet.attempt = request.has(BthOpcode.DC_CONTROL) ? request.attempt : 0;
        packet.accessKey = 0;
        packet.setting = reason;
        packet.leaseMillis = 0;
        port.transmitter.send(qp.counters, source);
    }

    @Override
    public void stop() {
        port.forget(qp);
        for (Session session : sessions) {
            session.responder.stop();
            qp.engine().remove(session.lease);
        }
    }

    /** One slot of the table. */
    private static final class Session extends RoceConnection {
        final Responder responder = new Responder(this);
        final Timer lease = new Timer() {
            @Override
            protected void expire() {
                qp.counters.increment(Counter.DC_EVICTIONS);
                close("vanished");
            }
        };
        boolean open;
        long attempt;

        private final int slot;
        private int depth;
        private long leaseNanos;
        private boolean refused;

        Session(RocePort port, Qp qp, int slot) {
            super(port, qp, BthOpcode.DC);
            this.slot = slot;
        }

        boolean isWith(Peer source, Packet packet) {
            return open && remoteQueuePair == packet.sourceQueuePair && peer.equals(source);
        }

        void open(Packet connect, Peer source) {
            open = true;
            refused = false;
            attempt = connect.attempt;
            id = (port.nextDcSerial() << SLOT_BITS) | slot;
            peer = source;
            remoteQueuePair = connect.sourceQueuePair;
            mtu = connect.setting >>> 16;
            depth = connect.setting & 0xFFFF;
            long patience = Integer.toUnsignedLong(connect.leaseMillis) * 1_000_000;
            leaseNanos = Math.min(LONGEST_LEASE_NANOS, patience + LEASE_MARGIN_NANOS);
            responder.start(connect.psn);
            responder.inbound.receive.setSource(remoteQueuePair, source.lid());
            qp.engine().arm(lease, leaseNanos);
            qp.counters.increment(Counter.DC_CONNECTS);
        }

        void onRequest(Packet packet, ByteBuffer buffer) {
            qp.engine().arm(lease, leaseNanos);
            if (refused) {
                responder.repeatRefusal();
            } else {
                responder.onRequest(packet, buffer);
            }
        }

        @Override
        int responderResources() {
            return depth;
        }

        /** The target serves on. The slot stays until the initiator leaves, in case the NAK must be sent again. */
        @Override
        void onRefusal(AsyncEvent.@Nullable Type event, String reason) {
            if (event != null) {
                qp.raise(
                        event == AsyncEvent.Type.QP_ACCESS_ERR
                                ? AsyncEvent.Type.DCT_ACCESS_ERR
                                : AsyncEvent.Type.DCT_REQ_ERR,
                        reason);
            }
            refused = true;
            stopResponder("sent a request that was refused");
        }

        void close(String how) {
            if (open) {
                open = false;
                lease.disarm();
                stopResponder(how);
            }
        }

        private void stopResponder(String how) {
            ReceiveCursor receive = responder.inbound.receive;
            if (receive.isHeld()) {
                receive.fail(
                        CompletionStatus.REM_ABORT_ERR,
                        "the DC initiator " + describePeer() + " " + how + " in the middle of its message");
            }
            responder.stop();
        }
    }
}
