package io.softverbs.provider.cm;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Errno;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.Packet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Either side of a service lookup: SIDR_REQ, answered by SIDR_REP. */
final class Lookup extends Exchange {
    static final int NO_SERVICE = 1;
    static final int REFUSED = 2;
    private static final int FOUND = 0;

    // Kept by the passive side until it has answered.
    private @Nullable Mad request;

    private Lookup(IbCmProtocol carrier, Peer peer) {
        super(carrier, peer);
    }

    static Lookup ask(IbCmProtocol carrier, Peer peer, CmId id, Offer offer) {
        Lookup lookup = new Lookup(carrier, peer);
        lookup.owner = id;
        carrier.register(lookup);
        lookup.sendUntilAnswered(
                new Mad(Mad.Kind.SIDR_REQ, lookup.transaction)
                        .set(Field.LOCAL_ID, lookup.localId)
                        .set(Field.SIDR_REQ_PARTITION_KEY, Packet.DEFAULT_PARTITION)
                        .set(
                                Field.SIDR_REQ_SERVICE_ID,
                                IbCmProtocol.serviceId(id.space, id.remote().port()))
                        .addressing(carrier.addressing(id, peer))
                        .privateData(offer.privateData()),
                offer.timeoutNanos());
        return lookup;
    }

    static void receive(IbCmProtocol carrier, Peer peer, Mad request, CmId listener, ServiceAddress source) {
        Lookup lookup = new Lookup(carrier, peer);
        lookup.request = request;
        carrier.register(lookup, request);
        lookup.owner =
                listener.onRequest(source, new ConnectionParameters().privateData(request.privateData()), lookup);
        lookup.waitFor(DECISION_NANOS);
    }

    static Mad answer(Mad request, int status) {
        return new Mad(Mad.Kind.SIDR_REP, request.transaction())
                .set(Field.LOCAL_ID, request.get(Field.LOCAL_ID))
                .set(Field.SIDR_REP_STATUS, status)
                .set(Field.SIDR_REP_SERVICE_ID, request.getLong(Field.SIDR_REQ_SERVICE_ID));
    }

    @Override
    public void accept(Offer offer) {
        finishWith(answer(Objects.requireNonNull(request), FOUND)
                .set(Field.SIDR_REP_QUEUE_PAIR, offer.queuePairNumber())
                .set(Field.SIDR_REP_QUEUE_KEY, ManagedQueuePair.QUEUE_KEY)
                .privateData(offer.privateData()));
    }

    @Override
    public void reject(byte[] privateData) {
        finishWith(answer(Objects.requireNonNull(request), REFUSED).privateData(privateData));
    }

    private void finishWith(Mad answer) {
        request = null;
        carrier.send(peer, answer);
        carrier.finish(this, answer);
    }

    @Override
    public void close() {
        if (request != null) {
            reject(new byte[0]);
        } else {
            carrier.finish(this, null);
        }
    }

    @Override
    void onRepeatedRequest() {
        // The answer will follow when the application has given one.
    }

    @Override
    void onMessage(Mad mad) {
        if (mad.kind != Mad.Kind.SIDR_REP || request != null) {
            carrier.hca.counters().increment(Counter.DROP_STALE);
            return;
        }
        carrier.finish(this, null);
        int status = mad.get(Field.SIDR_REP_STATUS);
        if (status == FOUND) {
            DatagramTarget target = new DatagramTarget(
                    AddressVector.of(peer.gid(), peer.lid()),
                    mad.get(Field.SIDR_REP_QUEUE_PAIR),
                    mad.get(Field.SIDR_REP_QUEUE_KEY));
            id().onFound(new ConnectionParameters().privateData(mad.privateData()), target);
        } else {
            id().onRejected(
                            status,
                            mad.privateData(),
                            (status == NO_SERVICE ? Reason.NO_LISTENER : Reason.REFUSED).text);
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
