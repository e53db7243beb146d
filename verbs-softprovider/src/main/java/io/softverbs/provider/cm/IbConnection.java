package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.link.Peer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Either side of an RC connection in CM messages: REQ, REP and RTU make it, REJ refuses it, DREQ and DREP end it. */
final class IbConnection extends IbCmSession {
    // Which message a REJ or an MRA is about.
    private static final int ABOUT_REQ = 0;
    private static final int ABOUT_REP = 1;
    private static final int ABOUT_OTHER = 2;
    // A timeout t stands for 4.096 microseconds times 2 to the t. An MRA asks for 69 seconds, and gets no more.
    private static final long TIMEOUT_UNIT_NANOS = 4096;
    private static final int MRA_TIMEOUT = 24;
    private static final long TIMEWAIT_NANOS = TIMEOUT_UNIT_NANOS << 17;

    private enum Phase {
        REQ_SENT,
        REQ_RECEIVED,
        REP_SENT,
        REP_RECEIVED,
        ESTABLISHED,
        DREQ_SENT,
        TIMEWAIT,
        OVER
    }

    record RemoteQueuePair(Peer peer, int queuePair) {}

    private final ConnectionTerms terms;
    private Phase phase;
    private @Nullable LocalParameters local;

    private IbConnection(IbCmProtocol protocol, Peer peer, ConnectionManager manager, Phase phase) {
        super(protocol, peer);
        this.phase = phase;
        terms = new ConnectionTerms(manager, peer);
    }

    static IbConnection initiate(IbCmProtocol protocol, Peer peer, CmId id, LocalParameters local) {
        IbConnection connection = new IbConnection(protocol, peer, id.manager, Phase.REQ_SENT);
        connection.owner = id;
        connection.local = local;
        connection.trafficClass = local.trafficClass();
        connection.sendRequest();
        return connection;
    }

    static void respond(IbCmProtocol protocol, Peer peer, Mad request, CmId listener, ServiceAddress source) {
        IbConnection connection = new IbConnection(protocol, peer, listener.manager, Phase.REQ_RECEIVED);
        protocol.register(connection, request);
        connection.trafficClass = request.get(MadField.REQ_TRAFFIC_CLASS);
        connection.owner = listener.onRequest(source, connection.terms.readRequest(request), connection);
        connection.waitFor(DECISION_NANOS);
    }

    /** Returns the refusal of a REQ or a REP that belongs to no connection. */
    static Mad rejection(Mad refused, RejectReason reason) {
        boolean isRequest = refused.kind == Mad.Kind.REQ;
        return new Mad(Mad.Kind.REJ, refused.transaction())
                .set(MadField.LOCAL_ID, isRequest ? 0 : refused.get(MadField.REMOTE_ID))
                .set(MadField.REMOTE_ID, refused.get(MadField.LOCAL_ID))
                .set(MadField.REJ_MESSAGE, isRequest ? ABOUT_REQ : ABOUT_REP)
                .set(MadField.REJ_REASON, reason.code);
    }

    static Mad disconnectReply(Mad disconnectRequest) {
        return new Mad(Mad.Kind.DREP, disconnectRequest.transaction())
                .set(MadField.LOCAL_ID, disconnectRequest.get(MadField.REMOTE_ID))
                .set(MadField.REMOTE_ID, disconnectRequest.get(MadField.LOCAL_ID));
    }

    private LocalParameters local() {
        return Objects.requireNonNull(local);
    }

    private Mad message(Mad.Kind kind) {
        return new Mad(kind, transaction).set(MadField.LOCAL_ID, localId).set(MadField.REMOTE_ID, remoteId);
    }

    private void sendRequest() {
        protocol.register(this);
        Mad request = message(Mad.Kind.REQ)
                .set(
                        MadField.REQ_SERVICE_ID,
                        IbCmProtocol.serviceId(PortSpace.TCP, id().remote().port()))
                .ipHeader(protocol.ipHeader(id(), peer));
        sendUntilAnswered(terms.fillRequest(request, local()), local().timeoutNanos());
    }

    @Override
    public void accept(LocalParameters accepted) {
        local = accepted;
        Mad reply = terms.fillReply(message(Mad.Kind.REP), accepted);
        trafficClass = terms.trafficClass;
        // The passive side is in RTS before its REP leaves, because data can overtake the RTU.
        if (!id().queuePair.exists() || connectQueuePair()) {
            phase = Phase.REP_SENT;
            sendUntilAnswered(reply, accepted.timeoutNanos());
        }
    }

    private boolean connectQueuePair() {
        try {
            id().queuePair.connect(attributesFor(QueuePairState.RTR), attributesFor(QueuePairState.RTS));
            return true;
        } catch (VerbsException e) {
            refuse(RejectReason.NO_RESOURCES, new byte[0]);
            id().onError(e.errno(), e.explanation());
            return false;
        }
    }

    @Override
    public void reject(byte[] privateData) {
        refuse(RejectReason.REFUSED, privateData);
    }

    private void refuse(RejectReason reason, byte[] privateData) {
        Mad rejection = rejection(reason).privateData(privateData);
        send(rejection);
        finish(rejection);
    }

    private Mad rejection(RejectReason reason) {
        int about = phase == Phase.REQ_RECEIVED ? ABOUT_REQ : phase == Phase.REP_RECEIVED ? ABOUT_REP : ABOUT_OTHER;
        Mad rejection = message(Mad.Kind.REJ).set(MadField.REJ_MESSAGE, about).set(MadField.REJ_REASON, reason.code);
        // A REJ for a timeout carries the GUID, by which Linux finds a connection whose ID this side never learned.
        return reason == RejectReason.TIMEOUT
                ? rejection.set(MadField.REJ_INFO_LENGTH, Long.BYTES).set(MadField.REJ_GUID, protocol.hca.guid())
                : rejection;
    }

    private void finish(Mad answerToRepeatedRequest) {
        phase = Phase.OVER;
        protocol.established.remove(remoteQueuePair(), this);
        protocol.finish(this, answerToRepeatedRequest);
    }

    private void finish() {
        finish(rejection(RejectReason.STALE));
    }

    @Override
    public QueuePairAttributes attributesFor(QueuePairState state) {
        return terms.attributesFor(state);
    }

    @Override
    public void establish() {
        if (phase != Phase.REP_SENT) {
            send(message(Mad.Kind.RTU));
        }
        phase = Phase.ESTABLISHED;
        stopWaiting();
        IbConnection stale = protocol.established.put(remoteQueuePair(), this);
        if (stale != null && stale.phase == Phase.ESTABLISHED) {
            // The CM's rule for stale connections: a remote queue pair has one connection at a time. The old one's
            // packets would now reach a queue pair that belongs to the new one.
            String reason = "the peer has connected its QP " + Hex.of(terms.remoteQueuePair) + " anew";
            stale.id().queuePair.fail(reason);
            stale.end(0, reason);
        }
    }

    private RemoteQueuePair remoteQueuePair() {
        return new RemoteQueuePair(peer, terms.remoteQueuePair);
    }

    @Override
    public void disconnect() {
        phase = Phase.DREQ_SENT;
        Mad request = message(Mad.Kind.DREQ).set(MadField.DREQ_QUEUE_PAIR, terms.remoteQueuePair);
        sendUntilAnswered(request, local().timeoutNanos());
    }

    /** A DREQ outlives its id, so that the peer hears of the end in spite of loss. */
    @Override
    public void close() {
        owner = null;
        switch (phase) {
            case REQ_SENT -> refuse(RejectReason.TIMEOUT, new byte[0]);
            case REQ_RECEIVED, REP_RECEIVED -> reject(new byte[0]);
            case REP_SENT, ESTABLISHED -> disconnect();
            case TIMEWAIT -> finish();
            case DREQ_SENT, OVER -> {}
        }
        if (phase == Phase.DREQ_SENT) {
            protocol.established.remove(remoteQueuePair(), this);
            protocol.keepAfterClose(this);
        }
    }

    /** The CM answers a repeated REQ with an MRA while the application decides, and then with the REP again. */
    @Override
    void onRepeatedRequest() {
        if (phase == Phase.REQ_RECEIVED) {
            sendMra(ABOUT_REQ);
        } else if (phase == Phase.REP_SENT) {
            resend();
        } else if (phase != Phase.ESTABLISHED) {
            send(rejection(RejectReason.STALE));
        }
    }

    private void sendMra(int about) {
        send(message(Mad.Kind.MRA).set(MadField.MRA_MESSAGE, about).set(MadField.MRA_SERVICE_TIMEOUT, MRA_TIMEOUT));
    }

    @Override
    void onMessage(Mad mad) {
        int sender = mad.get(MadField.LOCAL_ID);
        if (phase != Phase.REQ_SENT && sender != remoteId) {
            protocol.onUnmatched(peer, mad);
            return;
        }
        switch (mad.kind) {
            case MRA -> onMra(mad);
            case REJ -> onRejection(mad);
            case REP -> onReply(mad);
            case RTU -> onReadyToUse();
            case DREQ -> onDisconnectRequest(mad);
            case DREP -> onDisconnectReply();
            default -> protocol.onUnmatched(peer, mad);
        }
    }

    private void onMra(Mad mad) {
        if ((phase == Phase.REQ_SENT || phase == Phase.REP_SENT) && local().extendable()) {
            extendTo(TIMEOUT_UNIT_NANOS << Math.min(MRA_TIMEOUT, mad.get(MadField.MRA_SERVICE_TIMEOUT)));
        }
    }

    private void onRejection(Mad mad) {
        int reason = mad.get(MadField.REJ_REASON);
        if (phase == Phase.REQ_SENT && reason == RejectReason.BAD_MTU.code && terms.mtu != Mtu.MTU_256) {
            // The new request has a new communication ID, so that a late copy of this REJ cannot lower the MTU again.
            protocol.finish(this, null);
            terms.mtu = Mtu.ofBytes(terms.mtu.bytes() / 2);
            sendRequest();
        } else if (phase == Phase.ESTABLISHED || phase == Phase.DREQ_SENT) {
            end(0, "the peer rejected it late: " + RejectReason.describe(reason));
        } else if (phase != Phase.TIMEWAIT) {
            // The socket can be to blame only if the peer may be another stack, and has waited for a reply that was
            // sent.
            boolean unheard =
                    reason == RejectReason.TIMEOUT.code && phase == Phase.REP_SENT && peer.port() == Peer.ROCE_PORT;
            String hint = unheard ? protocol.describeLimitation() : "";
            finish();
            id().onRejected(reason, mad.privateData(), RejectReason.describe(reason) + hint);
        }
    }

    private void onReply(Mad reply) {
        if (phase != Phase.REQ_SENT) {
            protocol.hca.counters().increment(Counter.CM_DUPLICATES);
            if (phase == Phase.ESTABLISHED) {
                send(message(Mad.Kind.RTU));
            } else if (phase == Phase.REP_RECEIVED) {
                sendMra(ABOUT_REP);
            }
            return;
        }
        remoteId = reply.get(MadField.LOCAL_ID);
        phase = Phase.REP_RECEIVED;
        ConnectionParameters parameters = terms.readReply(reply);
        if (!id().queuePair.exists()) {
            waitFor(DECISION_NANOS);
            id().onResponse(parameters);
        } else if (connectQueuePair()) {
            establish();
            id().onEstablished(parameters);
        }
    }

    private void onReadyToUse() {
        if (phase == Phase.REP_SENT) {
            establish();
            id().onEstablished(new ConnectionParameters());
        }
    }

    private void onDisconnectRequest(Mad request) {
        if (phase == Phase.REQ_SENT) {
            // The REP was lost. The peer learns the rest from the REQ that is resent.
            send(disconnectReply(request));
            return;
        }
        if (phase == Phase.REQ_RECEIVED || request.get(MadField.DREQ_QUEUE_PAIR) != terms.localQueuePair) {
            protocol.hca.counters().increment(Counter.DROP_STALE);
            return;
        }
        send(disconnectReply(request));
        // Only a peer that has the REP can send this, so it stands in for a lost RTU.
        onReadyToUse();
        if (phase == Phase.REP_RECEIVED) {
            finish();
            id().onError(Errno.ECONNRESET, "the peer disconnected first");
        } else if (phase != Phase.TIMEWAIT) {
            end(0, "the peer disconnected");
        }
    }

    private void onDisconnectReply() {
        if (phase == Phase.DREQ_SENT) {
            end(0, "this side disconnected");
        }
    }

    private void end(int status, String reason) {
        if (owner == null) {
            finish();
            return;
        }
        phase = Phase.TIMEWAIT;
        waitFor(TIMEWAIT_NANOS);
        owner.onDisconnected(status, reason);
    }

    @Override
    void onTimeout() {
        if (phase == Phase.DREQ_SENT) {
            end(-Errno.ETIMEDOUT.value(), "this side disconnected, and " + describeSilence());
        } else if (phase == Phase.TIMEWAIT) {
            finish();
            id().onTimewaitExit();
        } else if (phase == Phase.REQ_SENT || phase == Phase.REP_SENT) {
            refuse(RejectReason.TIMEOUT, new byte[0]);
            id().onUnreachable(Errno.ETIMEDOUT, describeSilence());
        } else {
            refuse(RejectReason.TIMEOUT, new byte[0]);
            id().onError(Errno.ETIMEDOUT, "the application left it unanswered for a minute");
        }
    }
}
