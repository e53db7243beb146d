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

/**
 * What the two sides of an RC connection agree on, how REQ and REP carry it, and the attributes that it leads to.
 *
 * <p>The CM's rules: the starting PSN of a message is the one that its sender expects to receive. Its RNR retry count
 * is for the queue pair of its receiver. The MTU, retry count, ACK timeout and traffic class of the REQ serve both
 * sides.
 */
final class ConnectionTerms {
    static final int RC = 0;
    static final int HOP_LIMIT = 64;

    // What Linux asks for: about four seconds for an answer, fifteen times over.
    private static final int ANSWER_TIMEOUT = 20;
    private static final int MAX_RESENDS = 15;
    private static final int ACK_DELAY = 15;
    private static final int PERMISSIVE_LID = 0xFFFF;

    private final ConnectionManager manager;
    private final Peer peer;
    private final int receivePsn;

    Mtu mtu;
    int localQueuePair;
    int remoteQueuePair;
    int trafficClass;
    private int minRnrTimer;
    private int sendPsn;
    private int responderResources;
    private int initiatorDepth;
    private int requestedDepth;
    private int retryCount;
    private int rnrRetry;
    private int ackTimeout;

    ConnectionTerms(ConnectionManager manager, Peer peer) {
        this.manager = manager;
        this.peer = peer;
        mtu = manager.port.mtu();
        receivePsn = Uint24.of(manager.hca.random().nextInt());
    }

    /** Fills in a REQ. */
    Mad fillRequest(Mad request, LocalParameters parameters) {
        localQueuePair = parameters.queuePairNumber();
        initiatorDepth = parameters.initiatorDepth();
        retryCount = parameters.retryCount();
        ackTimeout = parameters.ackTimeout();
        minRnrTimer = parameters.minRnrTimer();
        trafficClass = parameters.trafficClass();
        Gid own = manager.port.gid();
        return request.set(MadField.REQ_GUID, manager.hca.guid())
                .set(MadField.REQ_QUEUE_PAIR, localQueuePair)
                .set(MadField.REQ_RESPONDER_RESOURCES, parameters.responderResources())
                .set(MadField.REQ_INITIATOR_DEPTH, initiatorDepth)
                .set(MadField.REQ_REMOTE_TIMEOUT, ANSWER_TIMEOUT)
                .set(MadField.REQ_TRANSPORT, RC)
                .set(MadField.REQ_PSN, receivePsn)
                .set(MadField.REQ_LOCAL_TIMEOUT, ANSWER_TIMEOUT)
                .set(MadField.REQ_RETRY_COUNT, retryCount)
                .set(MadField.REQ_PARTITION_KEY, Packet.DEFAULT_PARTITION)
                .set(MadField.REQ_MTU, mtu.value())
                .set(MadField.REQ_RNR_RETRY, parameters.rnrRetry())
                .set(MadField.REQ_MAX_RESENDS, MAX_RESENDS)
                .set(MadField.REQ_SRQ, sharedQueueFlag())
                .set(MadField.REQ_LOCAL_LID, PERMISSIVE_LID)
                .set(MadField.REQ_REMOTE_LID, PERMISSIVE_LID)
                .set(MadField.REQ_LOCAL_GID_HIGH, own.high())
                .set(MadField.REQ_LOCAL_GID_LOW, own.low())
                .set(MadField.REQ_REMOTE_GID_HIGH, peer.gid().high())
                .set(MadField.REQ_REMOTE_GID_LOW, peer.gid().low())
                .set(MadField.REQ_TRAFFIC_CLASS, trafficClass)
                .set(MadField.REQ_HOP_LIMIT, HOP_LIMIT)
                .set(MadField.REQ_ACK_TIMEOUT, ackTimeout)
                .privateData(parameters.privateData());
    }

    /** Adopts a REQ that has passed its checks, and returns what the application is told. */
    ConnectionParameters readRequest(Mad request) {
        mtu = Mtu.values()[request.get(MadField.REQ_MTU) - 1];
        remoteQueuePair = request.get(MadField.REQ_QUEUE_PAIR);
        sendPsn = request.get(MadField.REQ_PSN);
        retryCount = request.get(MadField.REQ_RETRY_COUNT);
        rnrRetry = request.get(MadField.REQ_RNR_RETRY);
        ackTimeout = request.get(MadField.REQ_ACK_TIMEOUT);
        trafficClass = request.get(MadField.REQ_TRAFFIC_CLASS);
        requestedDepth = request.get(MadField.REQ_INITIATOR_DEPTH);
        initiatorDepth = manager.maxInitiatorDepth();
        return readDepths(request, MadField.REQ_RESPONDER_RESOURCES, MadField.REQ_INITIATOR_DEPTH);
    }

    /** Fills in a REP. */
    Mad fillReply(Mad reply, LocalParameters parameters) {
        localQueuePair = parameters.queuePairNumber();
        responderResources = parameters.responderResources();
        initiatorDepth = Math.min(initiatorDepth, parameters.initiatorDepth());
        minRnrTimer = parameters.minRnrTimer();
        if (parameters.trafficClass() != 0) {
            trafficClass = parameters.trafficClass();
        }
        // A Linux client takes the REP's responder resources as its own depth, and fails if its adapter has fewer.
        int promisedResources = Math.min(responderResources, requestedDepth);
        return reply.set(MadField.REP_QUEUE_PAIR, localQueuePair)
                .set(MadField.REP_PSN, receivePsn)
                .set(MadField.REP_RESPONDER_RESOURCES, promisedResources)
                .set(MadField.REP_INITIATOR_DEPTH, initiatorDepth)
                .set(MadField.REP_ACK_DELAY, ACK_DELAY)
                .set(MadField.REP_RNR_RETRY, parameters.rnrRetry())
                .set(MadField.REP_SRQ, sharedQueueFlag())
                .set(MadField.REP_GUID, manager.hca.guid())
                .privateData(parameters.privateData());
    }

    /** Adopts a REP, and returns what the application is told. */
    ConnectionParameters readReply(Mad reply) {
        remoteQueuePair = reply.get(MadField.REP_QUEUE_PAIR);
        sendPsn = reply.get(MadField.REP_PSN);
        rnrRetry = reply.get(MadField.REP_RNR_RETRY);
        return readDepths(reply, MadField.REP_RESPONDER_RESOURCES, MadField.REP_INITIATOR_DEPTH);
    }

    private ConnectionParameters readDepths(Mad mad, MadField peerResources, MadField peerDepth) {
        initiatorDepth = Math.min(initiatorDepth, mad.get(peerResources));
        responderResources = Math.min(manager.maxResponderResources(), mad.get(peerDepth));
        return new ConnectionParameters()
                .privateData(mad.privateData())
                .responderResources(mad.get(peerDepth))
                .initiatorDepth(mad.get(peerResources))
                .retryCount(retryCount)
                .rnrRetry(rnrRetry)
                .ackTimeout(ackTimeout)
                .trafficClass(trafficClass)
                .queuePairNumber(remoteQueuePair);
    }

    private int sharedQueueFlag() {
        Qp qp = manager.hca.findQueuePair(localQueuePair);
        return qp != null && qp.receiveQueue.isShared() ? 1 : 0;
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
                .addressVector(new AddressVector(peer.gid(), peer.lid(), HOP_LIMIT, trafficClass))
                .pathMtu(mtu)
                .remoteQueuePair(remoteQueuePair)
                .receivePsn(receivePsn)
                .responderResources(responderResources)
                .minRnrTimer(minRnrTimer)
                .access(
                        responderResources == 0
                                ? Set.of(Access.REMOTE_WRITE)
                                : Set.of(Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC));
    }
}
