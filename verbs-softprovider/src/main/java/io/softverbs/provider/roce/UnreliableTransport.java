package io.softverbs.provider.roce;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.SendQueue;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;

/** A UC queue pair. Nothing is acknowledged, and a message that loses a packet or breaks a rule is dropped whole. */
final class UnreliableTransport extends RoceConnection implements RoceTransport {
    private final InboundMessage inbound;
    private int sendPsn;
    private int nextPart;
    private int expectedPsn;

    UnreliableTransport(RocePort port, Qp qp) {
        super(port, qp, BthOpcode.UC);
        readPeer();
        inbound = new InboundMessage(qp);
    }

    @Override
    public int service() {
        return service;
    }

    @Override
    public void onModified(QueuePairState previous) {
        readPeer();
        if (previous == QueuePairState.RTR) {
            sendPsn = qp.attributes().sendPsn();
        }
    }

    @Override
    public void transmit() {
        SendQueue queue = qp.sendQueue;
        for (int sent = 0; sent < PACKETS_PER_TURN && port.hasRoom(); sent++) {
            Message message = nextPart > 0 ? queue.at(queue.head()) : queue.fetch();
            if (message == null) {
                return;
            }
            if (!sendPart(message, nextPart++, sendPsn++, false)) {
                nextPart = 0;
                queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
                return;
            }
            if (nextPart == Psn.packets(message.length(), mtu)) {
                nextPart = 0;
                queue.complete();
            }
        }
        qp.wake();
    }

    @Override
    public void onPacket(Packet packet, ByteBuffer buffer, Peer source, Gid destination) {
        if (!admits(packet, source)) {
            return;
        }
        qp.onRequest();
        if (packet.has(BthOpcode.STARTS)) {
            inbound.dropMessage();
        } else if (packet.psn != expectedPsn || !inbound.isWithinMessage()) {
            inbound.dropMessage();
            qp.counters.increment(Counter.DROP_OUT_OF_SEQUENCE);
            return;
        }
        expectedPsn = packet.psn + 1 & Psn.MASK;
        InboundMessage.Verdict verdict = inbound.place(packet, buffer, mtu, qp.receiveQueue, qp.domain);
        if (verdict != InboundMessage.Verdict.PLACED) {
            inbound.dropMessage();
            onMisplaced(verdict);
        }
    }

    private void onMisplaced(InboundMessage.Verdict verdict) {
        String reason = inbound.reason();
        if (verdict == InboundMessage.Verdict.NO_RECEIVE) {
            qp.counters.increment(Counter.DROP_NO_RECEIVE);
        } else if (verdict == InboundMessage.Verdict.BAD_RECEIVE
                || verdict == InboundMessage.Verdict.BAD_INVALIDATION) {
            inbound.landing.fail(
                    verdict == InboundMessage.Verdict.BAD_RECEIVE
                            ? CompletionStatus.LOC_PROT_ERR
                            : CompletionStatus.MW_BIND_ERR,
                    reason);
            qp.fail(reason);
        } else {
            qp.counters.increment(
                    verdict == InboundMessage.Verdict.TOO_LONG ? Counter.DROP_RECEIVE_TOO_SMALL : Counter.DROP_REFUSED);
            qp.log().warn("UC " + qp + " dropped a message: " + reason);
        }
    }

    @Override
    public void stop() {
        inbound.landing.abandon();
    }
}
