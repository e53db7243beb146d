package io.softverbs.provider.cm;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Errno;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.Packet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Either side of a service lookup: SIDR_REQ, answered by SIDR_REP. */
final class ServiceLookup extends IbCmSession {
    static final int NO_SERVICE = 1;
    static final int REFUSED = 2;
    private static final int FOUND = 0;

    // Kept by the passive side until it has answered.
    private @Nullable Mad request;

    private ServiceLookup(IbCmProtocol protocol, Peer peer) {
        super(protocol, peer);
    }

    static ServiceLookup initiate(IbCmProtocol protocol, Peer peer, CmId id, LocalParameters parameters) {
        ServiceLookup lookup = new ServiceLookup(protocol, peer);
        lookup.owner = id;
        lookup.trafficClass = parameters.trafficClass();
        protocol.register(lookup);
        lookup.sendUntilAnswered(
                new Mad(Mad.Kind.SIDR_REQ, lookup.transaction)
                        .set(MadField.LOCAL_ID, lookup.localId)
                        .set(MadField.SIDR_REQ_PARTITION_KEY, Packet.DEFAULT_PARTITION)
                        .set(
                                MadField.SIDR_REQ_SERVICE_ID,
                                IbCmProtocol.serviceId(id.space, id.remote().port()))
                        .ipHeader(protocol.ipHeader(id, peer))
                        .privateData(parameters.privateData()),
                parameters.timeoutNanos());
        return lookup;
    }

    static void respond(IbCmProtocol protocol, Peer peer, Mad request, CmId listener, ServiceAddress source) {
        ServiceLookup lookup = new ServiceLookup(protocol, peer);
        lookup.request = request;
        protocol.register(lookup, request);
        lookup.owner =
                listener.onRequest(source, new ConnectionParameters().privateData(request.privateData()), lookup);
        lookup.waitFor(DECISION_NANOS);
    }

    static Mad answer(Mad request, int status) {
        return new Mad(Mad.Kind.SIDR_REP, request.transaction())
                .set(MadField.LOCAL_ID, request.get(MadField.LOCAL_ID))
                .set(MadField.SIDR_REP_STATUS, status)
                .set(MadField.SIDR_REP_SERVICE_ID, request.getLong(MadField.SIDR_REQ_SERVICE_ID));
    }

    @Override
    public void accept(LocalParameters parameters) {
        trafficClass = parameters.trafficClass();
        finishWith(answer(Objects.requireNonNull(request), FOUND)
                .set(MadField.SIDR_REP_QUEUE_PAIR, parameters.queuePairNumber())
                .set(MadField.SIDR_REP_QUEUE_KEY, IdChecks.QUEUE_KEY)
                .privateData(parameters.privateData()));
    }

    @Override
    public void reject(byte[] privateData) {
        finishWith(answer(Objects.requireNonNull(request), REFUSED).privateData(privateData));
    }

    private void finishWith(Mad answer) {
        request = null;
        send(answer);
        protocol.finish(this, answer);
    }

    @Override
    public void close() {
        if (request != null) {
            reject(new byte[0]);
        } else {
            protocol.finish(this, null);
        }
    }

    @Override
    void onRepeatedRequest() {
        // The answer will follow when the application has given one.
    }

    @Override
    void onMessage(Mad mad) {
        if (mad.kind != Mad.Kind.SIDR_REP || request != null) {
            protocol.hca.counters().increment(Counter.DROP_STALE);
            return;
        }
        protocol.finish(this, null);
        int status = mad.get(MadField.SIDR_REP_STATUS);
        if (status == FOUND) {
            DatagramTarget target = new DatagramTarget(
                    new AddressVector(peer.gid(), peer.lid(), ConnectionTerms.HOP_LIMIT, trafficClass),
                    mad.get(MadField.SIDR_REP_QUEUE_PAIR),
                    mad.get(MadField.SIDR_REP_QUEUE_KEY));
            id().onFound(new ConnectionParameters().privateData(mad.privateData()), target);
        } else {
            id().onRejected(
                            status,
                            mad.privateData(),
                            (status == NO_SERVICE ? RejectReason.NO_LISTENER : RejectReason.REFUSED).text);
        }
    }

    @Override
    void onTimeout() {
        boolean passive = request != null;
        close();
        if (passive) {
            id().onError(Errno.ETIMEDOUT, "the application left the request unanswered for a minute");
        } else {
            id().onUnreachable(Errno.ETIMEDOUT, describeSilence());
        }
    }
}
