package io.softverbs.provider.roce;

import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An RC queue pair, or one of the two halves that XRC splits it into. */
final class ReliableTransport extends RoceConnection implements RoceTransport {
    private final @Nullable Responder responder;
    private @Nullable Requester requester;

    ReliableTransport(RocePort port, Qp qp) {
        super(port, qp, qp.type == QueuePairType.RC ? BthOpcode.RC : BthOpcode.XRC);
        readPeer();
        if (qp.type == QueuePairType.XRC_SEND) {
            responder = null;
        } else {
            responder = new Responder(this);
            responder.start(qp.attributes().receivePsn());
        }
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
        if (previous == QueuePairState.RTR && qp.type != QueuePairType.XRC_RECEIVE) {
            requester = new Requester(this);
        } else if (previous == QueuePairState.SQD) {
            readPeer();
            if (requester != null) {
                requester.retries().readAttributes();
                requester.changePeer();
            }
        }
    }

    @Override
    public void transmit() {
        if (requester != null) {
            requester.takeTurn();
        }
    }

    @Override
    public void onPacket(Packet packet, ByteBuffer buffer, Peer source, Gid destination) {
        if (!admits(packet, source)) {
            return;
        }
        if (packet.has(BthOpcode.IS_RESPONSE) && requester != null) {
            requester.onResponse(packet, buffer);
        } else if (!packet.has(BthOpcode.IS_RESPONSE) && responder != null) {
            qp.onRequest();
            responder.onRequest(packet, buffer);
        } else if (port.drop(qp.counters, Counter.DROP_WRONG_TYPE, packet, source)) {
            port.report(source, packet, qp + " is an XRC_SEND queue pair, which takes no requests");
        }
    }

    /** Places a whole run, or returns false if its packets have to be taken one by one. */
    boolean placeRun(Packet run, ByteBuffer buffer, int packets, Peer source) {
        if (responder == null
                || qp.transport() == null
                || run.service() != service
                || !isPeer(source)
                || !responder.placeRun(run, buffer, packets)) {
            return false;
        }
        qp.counters.add(Counter.PACKETS_RECEIVED, packets);
        return true;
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
            requester.stop();
        }
        if (responder != null) {
            responder.stop();
        }
    }
}
