package io.softverbs.provider.roce;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Grh;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReceiveCursor;
import io.softverbs.provider.hca.SendQueue;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.memory.DmaRange;
import io.softverbs.provider.ring.Cqe;
import java.nio.ByteBuffer;

/** A UD queue pair: each message is one packet, to the destination that its request names. */
final class DatagramTransport implements RoceTransport, Sender {
    /** Traffic class 0 and hop limit 64, for a link that does not show the real ones. */
    private static final int USUAL_MARKING = 64;

    private final RocePort port;
    private final Qp qp;
    private final ReceiveCursor cursor;
    private final ByteBuffer grh = ByteBuffer.allocate(Grh.BYTES);
    private final Transmitter.Place place = new Transmitter.Place();
    private boolean stopped;
    private int queueKey;
    private int sendPsn;

    DatagramTransport(RocePort port, Qp qp) {
        this.port = port;
        this.qp = qp;
        cursor = new ReceiveCursor(qp);
        queueKey = qp.attributes().queueKey();
    }

    @Override
    public Qp queuePair() {
        return qp;
    }

    @Override
    public int service() {
        return BthOpcode.UD;
    }

    @Override
    public void onModified(QueuePairState previous) {
        queueKey = qp.attributes().queueKey();
        if (previous == QueuePairState.RTR) {
            sendPsn = qp.attributes().sendPsn();
        }
    }

    @Override
    public void transmit() {
        takeTurn();
    }

    @Override
    public Transmitter.Place place() {
        return place;
    }

    @Override
    public void takeTurn() {
        SendQueue queue = qp.sendQueue;
        for (int sent = 0; sent < Transmitter.QUANTUM; sent += port.transmitter.sentBytes()) {
            if (stopped || qp.transport() == null) {
                return;
            }
            // A datagram that found no room stays in flight until the next turn.
            Message message = queue.oldestOrFetch();
            if (message == null) {
                return;
            }
            if (message.length() > port.mtu().bytes()) {
                queue.fail(
                        CompletionStatus.LOC_LEN_ERR,
                        "a datagram of " + message.length() + " bytes is longer than the port's MTU of "
                                + port.mtu().bytes());
                return;
            }
            Peer destination = port.destinationOf(message);
            if (port.transmitter.admit(this, destination) == 0) {
                return;
            }
            if (!send(message, destination)) {
                queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
                return;
            }
            queue.complete();
        }
        qp.wake();
    }

    private boolean send(Message message, Peer destination) {
        Packet packet = port.startDatagram(
                BthOpcode.of(message.operation(), true, true),
                message.destination().queuePair(),
                sendPsn++);
        packet.solicited = message.isSolicited();
        packet.queueKey = (int) message.destination().key() < 0
                ? queueKey
                : (int) message.destination().key();
        packet.sourceQueuePair = qp.number;
        packet.immediate = message.immediate();
        packet.payloadLength = (int) message.length();
        packet.marking = (message.destination().trafficClass() << 8)
                | message.destination().hopLimit();
        return port.transmitter.send(qp.counters, destination, message.payload(), 0);
    }

    @Override
    public void onPacket(Packet packet, ByteBuffer buffer, Peer source, Gid destination) {
        int length = packet.payloadLength;
        if (packet.queueKey != queueKey) {
            qp.counters.increment(Counter.DROP_BAD_QKEY);
            if (qp.log().admits()) {
                qp.log()
                        .warn(qp + " has Q_Key " + Hex.of(queueKey) + ", so it dropped a datagram with Q_Key "
                                + Hex.of(packet.queueKey) + " from " + source);
            }
        } else if (!cursor.peek(qp.receiveQueue)) {
            qp.counters.increment(Counter.DROP_NO_RECEIVE);
            // A member of a group gets its own datagrams too, and may well want none.
            if (!destination.isMulticast() && qp.isFirst(Qp.Warning.NO_RECEIVE)) {
                qp.log().warn(qp + qp.receiveQueue.explainEmpty() + ", so it dropped a datagram from " + source);
            }
        } else if (cursor.capacity() < (long) Grh.BYTES + length) {
            qp.counters.increment(Counter.DROP_RECEIVE_TOO_SMALL);
            if (qp.isFirst(Qp.Warning.RECEIVE_TOO_SMALL)) {
                qp.log()
                        .warn(qp + " dropped a datagram of " + length + " bytes: its receive has " + cursor.capacity()
                                + " bytes, but " + length + " + 40 = " + (length + Grh.BYTES)
                                + " bytes are needed, as the routing header (GRH) comes first");
            }
        } else {
            cursor.take();
            int marking = port.transmitter.link().receivedMarking();
            marking = marking == PacketLink.UNKNOWN_MARKING ? USUAL_MARKING : marking;
            Grh.write(grh, source.gid(), destination, packet.length(), marking >>> 8, marking & 0xFF);
            deliver(packet, buffer, packet.fromOwnPort ? source.lid() : 0);
        }
    }

    private void deliver(Packet packet, ByteBuffer buffer, int sourceLid) {
        DmaRange receive = cursor.buffer();
        if (receive.write(0, grh, 0, Grh.BYTES, false)
                && receive.write(Grh.BYTES, buffer, packet.payloadIndex, packet.payloadLength, false)) {
            cursor.setSource(packet.sourceQueuePair | Cqe.SOURCE_HAS_GRH, sourceLid);
            cursor.complete(
                    packet.receiveKind(), (long) Grh.BYTES + packet.payloadLength, packet.immediate, packet.solicited);
        } else {
            String reason = cursor.explainFault();
            cursor.fail(CompletionStatus.LOC_PROT_ERR, reason);
            qp.fail(reason);
        }
    }

    @Override
    public void stop() {
        stopped = true;
        port.forget(qp);
    }
}
