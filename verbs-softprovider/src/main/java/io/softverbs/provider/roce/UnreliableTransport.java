package io.softverbs.provider.roce;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.SendQueue;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A UC queue pair. Nothing is acknowledged, and a message that loses a packet or breaks a rule is dropped whole. */
final class UnreliableTransport extends RoceConnection implements RoceTransport, Sender {
    private final InboundMessage inbound;
    private final Transmitter.Place place = new Transmitter.Place();
    private boolean stopped;
    private int sendPsn;
    private int nextPart;
    private int expectedPsn;

    UnreliableTransport(RocePort port, Qp qp) {
        super(port, qp, BthOpcode.UC);
        readPeer();
        inbound = new InboundMessage(qp);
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
        readPeer();
        if (previous == QueuePairState.RTR) {
            sendPsn = qp.attributes().sendPsn();
        }
    }

    @Override
    public Transmitter.Place place() {
        return place;
    }

    @Override
    public void transmit() {
        takeTurn();
    }

    @Override
    public void takeTurn() {
        SendQueue queue = qp.sendQueue;
        Message message = next();
        int allowance = message == null ? 0 : port.transmitter.admit(this, peer);
        for (; message != null && allowance > 0; message = next()) {
            if (!sendPart(message, nextPart++, sendPsn++, false)) {
                nextPart = 0;
                queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
                return;
            }
            allowance -= port.transmitter.sentBytes();
            if (nextPart == Psn.packets(message.length(), mtu)) {
                nextPart = 0;
                queue.complete();
            }
            if (allowance <= 0) {
                qp.wake();
                return;
            }
        }
    }

    private @Nullable Message next() {
        if (stopped || qp.transport() == null) {
            return null;
        }
        SendQueue queue = qp.sendQueue;
        return queue.oldestOrFetch();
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
        expectedPsn = Uint24.of(packet.psn + 1);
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
            if (qp.isFirst(Qp.Warning.NO_RECEIVE)) {
                qp.log().warn(qp + qp.receiveQueue.explainEmpty() + ", so it dropped a message from " + describePeer());
            }
        } else if (verdict == InboundMessage.Verdict.BAD_RECEIVE
                || verdict == InboundMessage.Verdict.BAD_INVALIDATION) {
            inbound.receive.fail(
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
        stopped = true;
        port.forget(qp);
        inbound.receive.abandon();
    }
}
