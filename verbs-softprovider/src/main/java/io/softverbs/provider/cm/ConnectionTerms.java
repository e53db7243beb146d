package io.softverbs.provider.cm;

import io.softverbs.api.Access;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.Packet;
import java.util.Set;

/** What the two sides of an RC connection agree on, how REQ and REP carry it, and the attributes that it leads to. */
final class ConnectionTerms {
    static final int RC = 0;

    // What Linux asks for: about four seconds for an answer, fifteen times over.
    private static final int ANSWER_TIMEOUT = 20;
    private static final int MAX_RESENDS = 15;
    private static final int ACK_DELAY = 15;
    private static final int PERMISSIVE_LID = 0xFFFF;

    private final Manager manager;
    private final Peer peer;
    private final int receivePsn;

    Mtu mtu;
    int localQueuePair;
    int remoteQueuePair;
    private int sendPsn;
    private int responderResources;
    private int initiatorDepth;
    private int retryCount;
    private int rnrRetry;
    private int ackTimeout;

    ConnectionTerms(Manager manager, Peer peer) {
        this.manager = manager;
        this.peer = peer;
        mtu = manager.port.mtu();
        receivePsn = Uint24.of(manager.hca.random().nextInt());
    }

    /** Fills in a REQ. */
    Mad offerIn(Mad request, Offer offer) {
        localQueuePair = offer.queuePairNumber();
        initiatorDepth = offer.initiatorDepth();
        retryCount = offer.retryCount();
        ackTimeout = offer.ackTimeout();
        Gid own = manager.port.gid();
        return request.set(Field.REQ_GUID, manager.hca.guid())
                .set(Field.REQ_QUEUE_PAIR, localQueuePair)
                .set(Field.REQ_RESPONDER_RESOURCES, offer.responderResources())
                .set(Field.REQ_INITIATOR_DEPTH, initiatorDepth)
                .set(Field.REQ_REMOTE_TIMEOUT, ANSWER_TIMEOUT)
                .set(Field.REQ_TRANSPORT, RC)
                .set(Field.REQ_PSN, receivePsn)
                .set(Field.REQ_LOCAL_TIMEOUT, ANSWER_TIMEOUT)
                .set(Field.REQ_RETRY_COUNT, retryCount)
                .set(Field.REQ_PARTITION_KEY, Packet.DEFAULT_PARTITION)
                .set(Field.REQ_MTU, mtu.value())
                .set(Field.REQ_RNR_RETRY, offer.rnrRetry())
                .set(Field.REQ_MAX_RESENDS, MAX_RESENDS)
                .set(Field.REQ_SRQ, sharedQueueFlag())
                .set(Field.REQ_LOCAL_LID, PERMISSIVE_LID)
                .set(Field.REQ_REMOTE_LID, PERMISSIVE_LID)
                .set(Field.REQ_LOCAL_GID_HIGH, own.high())
                .set(Field.REQ_LOCAL_GID_LOW, own.low())
                .set(Field.REQ_REMOTE_GID_HIGH, peer.gid().high())
                .set(Field.REQ_REMOTE_GID_LOW, peer.gid().low())
                .set(Field.REQ_HOP_LIMIT, vector().hopLimit())
                .set(Field.REQ_ACK_TIMEOUT, ackTimeout)
                .privateData(offer.privateData());
    }

    /** Adopts a REQ that has passed its checks, and returns what the application is told. */
    ConnectionParameters readRequest(Mad request) {
        mtu = Mtu.values()[request.get(Field.REQ_MTU) - 1];
        remoteQueuePair = request.get(Field.REQ_QUEUE_PAIR);
        sendPsn = request.get(Field.REQ_PSN);
        retryCount = request.get(Field.REQ_RETRY_COUNT);
        rnrRetry = request.get(Field.REQ_RNR_RETRY);
        ackTimeout = request.get(Field.REQ_ACK_TIMEOUT);
        initiatorDepth = manager.maxInitiatorDepth();
        return readDepths(request, Field.REQ_RESPONDER_RESOURCES, Field.REQ_INITIATOR_DEPTH);
    }

    /** Fills in a REP. */
    Mad acceptIn(Mad reply, Offer offer) {
        localQueuePair = offer.queuePairNumber();
        responderResources = offer.responderResources();
        initiatorDepth = Math.min(initiatorDepth, offer.initiatorDepth());
        return reply.set(Field.REP_QUEUE_PAIR, localQueuePair)
                .set(Field.REP_PSN, receivePsn)
                .set(Field.REP_RESPONDER_RESOURCES, responderResources)
                .set(Field.REP_INITIATOR_DEPTH, initiatorDepth)
                .set(Field.REP_ACK_DELAY, ACK_DELAY)
                .set(Field.REP_RNR_RETRY, offer.rnrRetry())
                .set(Field.REP_SRQ, sharedQueueFlag())
                .set(Field.REP_GUID, manager.hca.guid())
                .privateData(offer.privateData());
    }

    /** Adopts a REP, and returns what the application is told. */
    ConnectionParameters readReply(Mad reply) {
        remoteQueuePair = reply.get(Field.REP_QUEUE_PAIR);
        sendPsn = reply.get(Field.REP_PSN);
        rnrRetry = reply.get(Field.REP_RNR_RETRY);
        return readDepths(reply, Field.REP_RESPONDER_RESOURCES, Field.REP_INITIATOR_DEPTH);
    }

    private ConnectionParameters readDepths(Mad mad, Field peerResources, Field peerDepth) {
        initiatorDepth = Math.min(initiatorDepth, mad.get(peerResources));
        responderResources = Math.min(manager.maxResponderResources(), mad.get(peerDepth));
        return new ConnectionParameters()
                .privateData(mad.privateData())
                .responderResources(mad.get(peerDepth))
                .initiatorDepth(mad.get(peerResources))
                .retryCount(retryCount)
                .rnrRetry(rnrRetry)
                .ackTimeout(ackTimeout)
                .queuePairNumber(remoteQueuePair);
    }

    private int sharedQueueFlag() {
        Qp qp = manager.hca.findQueuePair(localQueuePair);
        return qp != null && qp.receiveQueue.isShared() ? 1 : 0;
    }

    private AddressVector vector() {
        return AddressVector.of(peer.gid(), peer.lid());
    }

    QueuePairAttributes attributesFor(QueuePairState state) {
        QueuePairAttributes attributes = new QueuePairAttributes().state(state);
        if (state == QueuePairState.RTS) {
            return attributes
                    .sendPsn(sendPsn)
                    .timeout(ackTimeout)
                    .retryCount(retryCount)
                    .rnrRetry(rnrRetry)
                    .initiatorDepth(initiatorDepth);
        }
        return attributes
                .addressVector(vector())
                .pathMtu(mtu)
                .remoteQueuePair(remoteQueuePair)
                .receivePsn(receivePsn)
                .responderResources(responderResources)
                .minRnrTimer(0)
                .access(
                        responderResources == 0
                                ? Set.of(Access.REMOTE_WRITE)
                                : Set.of(Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC));
    }
}
