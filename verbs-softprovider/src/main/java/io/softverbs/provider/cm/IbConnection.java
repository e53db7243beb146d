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
final class IbConnection extends Exchange {
    private static final int ABOUT_REQ = 0;
    private static final int ABOUT_REP = 1;
    private static final int ABOUT_OTHER = 2;
    // A timeout t stands for 4.096 microseconds times 2 to the t. An MRA asks for 69 seconds, and gets no more.
    private static final long TIMEOUT_UNIT_NANOS = 4096;
    private static final int BUSY_TIMEOUT = 24;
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

    record FarEnd(Peer peer, int queuePair) {}

    private final ConnectionTerms terms;
    private Phase phase;
    private @Nullable Offer offer;

    private IbConnection(IbCmProtocol carrier, Peer peer, Manager manager, Phase phase) {
        super(carrier, peer);
        this.phase = phase;
        terms = new ConnectionTerms(manager, peer);
    }

    static IbConnection ask(IbCmProtocol carrier, Peer peer, CmId id, Offer offer) {
        IbConnection connection = new IbConnection(carrier, peer, id.manager, Phase.REQ_SENT);
        connection.owner = id;
        connection.offer = offer;
        connection.sendRequest();
        return connection;
    }

    static void receive(IbCmProtocol carrier, Peer peer, Mad request, CmId listener, ServiceAddress source) {
        IbConnection connection = new IbConnection(carrier, peer, listener.manager, Phase.REQ_RECEIVED);
        carrier.register(connection, request);
        connection.owner = listener.onRequest(source, connection.terms.readRequest(request), connection);
        connection.waitFor(DECISION_NANOS);
    }

    /** Returns the refusal of a REQ or a REP that belongs to no connection. */
    static Mad rejection(Mad refused, Reason reason) {
        boolean isRequest = refused.kind == Mad.Kind.REQ;
        return new Mad(Mad.Kind.REJ, refused.transaction())
                .set(Field.LOCAL_ID, isRequest ? 0 : refused.get(Field.REMOTE_ID))
                .set(Field.REMOTE_ID, refused.get(Field.LOCAL_ID))
                .set(Field.REJ_MESSAGE, isRequest ? ABOUT_REQ : ABOUT_REP)
                .set(Field.REJ_REASON, reason.code);
    }

    static Mad farewell(Mad disconnectRequest) {
        return new Mad(Mad.Kind.DREP, disconnectRequest.transaction())
                .set(Field.LOCAL_ID, disconnectRequest.get(Field.REMOTE_ID))
                .set(Field.REMOTE_ID, disconnectRequest.get(Field.LOCAL_ID));
    }

    private Offer offer() {
        return Objects.requireNonNull(offer);
    }

    private Mad message(Mad.Kind kind) {
        return new Mad(kind, transaction).set(Field.LOCAL_ID, localId).set(Field.REMOTE_ID, remoteId);
    }

    private void sendRequest() {
        carrier.register(this);
        Mad request = message(Mad.Kind.REQ)
                .set(
                        Field.REQ_SERVICE_ID,
                        IbCmProtocol.serviceId(PortSpace.TCP, id().remote().port()))
                .addressing(carrier.addressing(id(), peer));
        sendUntilAnswered(terms.offerIn(request, offer()), offer().timeoutNanos());
    }

    @Override
    public void accept(Offer accepted) {
        offer = accepted;
        Mad reply = terms.acceptIn(message(Mad.Kind.REP), accepted);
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
            refuse(Reason.NO_RESOURCES, new byte[0]);
            id().onError(e.errno(), e.explanation());
            return false;
        }
    }

    @Override
    public void reject(byte[] privateData) {
        refuse(Reason.REFUSED, privateData);
    }

    private void refuse(Reason reason, byte[] privateData) {
        Mad rejection = rejection(reason).privateData(privateData);
        carrier.send(peer, rejection);
        finish(rejection);
    }

    private Mad rejection(Reason reason) {
        int about = phase == Phase.REQ_RECEIVED ? ABOUT_REQ : phase == Phase.REP_RECEIVED ? ABOUT_REP : ABOUT_OTHER;
        Mad rejection = message(Mad.Kind.REJ).set(Field.REJ_MESSAGE, about).set(Field.REJ_REASON, reason.code);
        // A peer whose number is not known yet finds the connection by the GUID.
        return reason == Reason.TIMEOUT
                ? rejection.set(Field.REJ_INFO_LENGTH, Long.BYTES).set(Field.REJ_GUID, carrier.hca.guid())
                : rejection;
    }

    private void finish(Mad answerToRepeatedRequest) {
        phase = Phase.OVER;
        carrier.established.remove(farEnd(), this);
        carrier.finish(this, answerToRepeatedRequest);
    }

    private void finish() {
        finish(rejection(Reason.STALE));
    }

    @Override
    public QueuePairAttributes attributesFor(QueuePairState state) {
        return terms.attributesFor(state);
    }

    @Override
    public void establish() {
        if (phase != Phase.REP_SENT) {
            carrier.send(peer, message(Mad.Kind.RTU));
        }
        phase = Phase.ESTABLISHED;
        stopWaiting();
        IbConnection stale = carrier.established.put(farEnd(), this);
        if (stale != null && stale.phase == Phase.ESTABLISHED) {
            // Its packets would now reach a queue pair that belongs to another connection.
            String reason = "the peer has connected its QP " + Hex.of(terms.remoteQueuePair) + " anew";
            stale.id().queuePair.fail(reason);
            stale.end(0, reason);
        }
    }

    private FarEnd farEnd() {
        return new FarEnd(peer, terms.remoteQueuePair);
    }

    @Override
    public void disconnect() {
        phase = Phase.DREQ_SENT;
        Mad request = message(Mad.Kind.DREQ).set(Field.DREQ_QUEUE_PAIR, terms.remoteQueuePair);
        sendUntilAnswered(request, offer().timeoutNanos());
    }

    /** A DREQ outlives its id, so that the peer hears of the end in spite of loss. */
    @Override
    public void close() {
        owner = null;
        switch (phase) {
            case REQ_SENT -> refuse(Reason.TIMEOUT, new byte[0]);
            case REQ_RECEIVED, REP_RECEIVED -> reject(new byte[0]);
            case REP_SENT, ESTABLISHED -> disconnect();
            case TIMEWAIT -> finish();
            case DREQ_SENT, OVER -> {}
        }
        if (phase == Phase.DREQ_SENT) {
            carrier.established.remove(farEnd(), this);
            carrier.adoptOrphan(this);
        }
    }

    @Override
    void onRepeatedRequest() {
        if (phase == Phase.REQ_RECEIVED) {
            sayBusy(ABOUT_REQ);
        } else if (phase == Phase.REP_SENT) {
            resend();
        } else if (phase != Phase.ESTABLISHED) {
            carrier.send(peer, rejection(Reason.STALE));
        }
    }

    private void sayBusy(int about) {
        carrier.send(
                peer, message(Mad.Kind.MRA).set(Field.MRA_MESSAGE, about).set(Field.MRA_SERVICE_TIMEOUT, BUSY_TIMEOUT));
    }

    @Override
    void onMessage(Mad mad) {
        int sender = mad.get(Field.LOCAL_ID);
        if (phase != Phase.REQ_SENT && sender != remoteId) {
            carrier.onStray(peer, mad);
            return;
        }
        switch (mad.kind) {
            case MRA -> onBusy(mad);
            case REJ -> onRejection(mad);
            case REP -> onReply(mad);
            case RTU -> onReady();
            case DREQ -> onDisconnectRequest(mad);
            case DREP -> onDisconnectReply();
            default -> carrier.onStray(peer, mad);
        }
    }

    private void onBusy(Mad mad) {
        if ((phase == Phase.REQ_SENT || phase == Phase.REP_SENT) && offer().extendable()) {
            extendTo(TIMEOUT_UNIT_NANOS << Math.min(BUSY_TIMEOUT, mad.get(Field.MRA_SERVICE_TIMEOUT)));
        }
    }

    private void onRejection(Mad mad) {
        int reason = mad.get(Field.REJ_REASON);
        if (phase == Phase.REQ_SENT && reason == Reason.BAD_MTU.code && terms.mtu != Mtu.MTU_256) {
            // The new request has a new number, so that a late copy of this REJ cannot lower the MTU again.
            carrier.finish(this, null);
            terms.mtu = Mtu.ofBytes(terms.mtu.bytes() / 2);
            sendRequest();
        } else if (phase == Phase.ESTABLISHED || phase == Phase.DREQ_SENT) {
            end(0, "the peer rejected it late: " + Reason.describe(reason));
        } else if (phase != Phase.TIMEWAIT) {
            finish();
            id().onRejected(reason, mad.privateData(), Reason.describe(reason));
        }
    }

    private void onReply(Mad reply) {
        if (phase != Phase.REQ_SENT) {
            carrier.hca.counters().increment(Counter.CM_DUPLICATES);
            if (phase == Phase.ESTABLISHED) {
                carrier.send(peer, message(Mad.Kind.RTU));
            } else if (phase == Phase.REP_RECEIVED) {
                sayBusy(ABOUT_REP);
            }
            return;
        }
        remoteId = reply.get(Field.LOCAL_ID);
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

    private void onReady() {
        if (phase == Phase.REP_SENT) {
            establish();
            id().onEstablished(new ConnectionParameters());
        }
    }

    private void onDisconnectRequest(Mad request) {
        if (phase == Phase.REQ_SENT) {
            // The REP was lost. The peer learns the rest from the REQ that is resent.
            carrier.send(peer, farewell(request));
            return;
        }
        if (phase == Phase.REQ_RECEIVED || request.get(Field.DREQ_QUEUE_PAIR) != terms.localQueuePair) {
            carrier.hca.counters().increment(Counter.DROP_STALE);
            return;
        }
        carrier.send(peer, farewell(request));
        // Only a peer that has the REP can send this, so it stands in for a lost RTU.
        onReady();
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
            refuse(Reason.TIMEOUT, new byte[0]);
            id().onUnreachable(Errno.ETIMEDOUT, describeSilence());
        } else {
            refuse(Reason.TIMEOUT, new byte[0]);
            id().onError(Errno.ETIMEDOUT, "the application left it unanswered for a minute");
        }
    }
}
