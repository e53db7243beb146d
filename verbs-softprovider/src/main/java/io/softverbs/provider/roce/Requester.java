package io.softverbs.provider.roce;

import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.SendQueue;
import io.softverbs.provider.ring.WqeOpcode;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a reliable connection. It numbers packets, completes what is acknowledged, and goes back to the
 * oldest unacknowledged packet after a loss. PSNs count on in 32 bits here; packets carry the low 24.
 */
final class Requester {
    private static final int ACK_REQUEST_INTERVAL = 16;

    // The path's record of this requester.
    int charged;
    int epoch;
    boolean waiting;

    private final RoceConnection connection;
    private final Qp qp;
    private final SendQueue queue;
    private final Retries retries;
    private CongestionWindow path;
    private int unackedPsn;
    private int sendPsn;
    private int unsentPsn;
    private int unassignedPsn;
    // The message that sendPsn belongs to.
    private int cursor;
    // Read requests and atomics between unackedPsn and sendPsn.
    private int readsOutstanding;
    private boolean askedForAck = true;
    private boolean stopped;

    Requester(RoceConnection connection) {
        this.connection = connection;
        qp = connection.qp;
        queue = qp.sendQueue;
        retries = new Retries(connection, this);
        path = connection.port.acquirePath(connection.peer);
        unackedPsn = qp.attributes().sendPsn();
        sendPsn = unackedPsn;
        unsentPsn = unackedPsn;
        unassignedPsn = unackedPsn;
        cursor = queue.tail();
    }

    Retries retries() {
        return retries;
    }

    LossHistory losses() {
        return path.losses;
    }

    int unackedPsn() {
        return unackedPsn;
    }

    /** Returns whether a PSN was sent and not acknowledged. */
    boolean isOutstanding(int psn) {
        int ahead = Psn.ahead(psn, unackedPsn);
        return ahead >= 0 && ahead < unsentPsn - unackedPsn;
    }

    /** Follows a change of the connection's peer, which has nothing outstanding. */
    void changePath() {
        CongestionWindow next = connection.port.acquirePath(connection.peer);
        leavePath();
        path = next;
    }

    private void leavePath() {
        path.release(this, Integer.MAX_VALUE, false);
        path.endTurn(this, false, false);
        connection.port.releasePath(path);
        charged = 0;
    }

    void wake() {
        qp.wake();
    }

    void transmit() {
        boolean blocked = false;
        int sent = 0;
        for (Message message = next(); message != null; message = next()) {
            if (sent == RoceTransport.PACKETS_PER_TURN || !connection.port.hasRoom()) {
                wake();
                break;
            }
            int index = sendPsn - message.sequence().first;
            int packets = message.operation().fetchesData ? pieceEnd(message, index) - index : 1;
            int cost = cost(message, index, packets);
            // Without a request for an ACK, the packets already sent might never give their charge back.
            if (askedForAck && !path.admits(this, cost)) {
                blocked = true;
                break;
            }
            if (!send(message, index, packets, cost)) {
                break;
            }
            sent++;
        }
        if (!stopped) {
            path.endTurn(this, blocked, sent > 0);
        }
    }

    /** Returns the message that the next packet belongs to, or null if no packet may go now. */
    private @Nullable Message next() {
        if (stopped || retries.holdsBack(sendPsn != unackedPsn)) {
            return null;
        }
        if (cursor == queue.tail()) {
            Message fetched = queue.fetch();
            // Local operations take numbers too.
            cursor = fetched == null ? queue.tail() : queue.tail() - 1;
            if (fetched == null) {
                return null;
            }
            fetched.sequence().first = unassignedPsn;
            fetched.sequence().count = Psn.packets(fetched.length(), connection.mtu);
            unassignedPsn += fetched.sequence().count;
        }
        Message message = queue.at(cursor);
        if (message.operation().fetchesData && readsOutstanding >= qp.initiatorDepth()) {
            return null;
        }
        return connection.isReadyFor(message, cursor == queue.head()) ? message : null;
    }

    /** A read's response has no window, so it is asked for in pieces, whose bounds stay the same when it is resent. */
    private int pieceEnd(Message message, int index) {
        int piece = connection.mtu == 4096 ? 16 : 32;
        return Math.min(message.sequence().count, (index / piece + 1) * piece);
    }

    private long bytes(Message message, int index, int packets) {
        return Math.min((long) packets * connection.mtu, message.length() - (long) index * connection.mtu);
    }

    private int cost(Message message, int index, int packets) {
        return CongestionWindow.cost(packets, bytes(message, index, packets));
    }

    private boolean send(Message message, int index, int packets, int cost) {
        boolean ends = index + packets == message.sequence().count;
        boolean resent = sendPsn - unsentPsn < 0;
        boolean ask = true;
        if (message.operation().fetchesData) {
            sendRequest(message, index, packets);
        } else {
            ask = ends
                    || (index + 1) % ACK_REQUEST_INTERVAL == 0
                    || (resent && sendPsn == unackedPsn)
                    || !path.admits(this, 2 * cost);
            if (!connection.sendPart(message, index, sendPsn, ask)) {
                // Earlier requests finish first; each acknowledgement leads back here.
                if (cursor == queue.head()) {
                    queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
                }
                return false;
            }
        }
        askedForAck = ask;
        path.charge(this, cost);
        retries.onSent();
        sendPsn += packets;
        if (resent) {
            qp.counters.increment(Counter.RETRANSMITS);
        }
        if (sendPsn - unsentPsn > 0) {
            unsentPsn = sendPsn;
        }
        cursor += ends ? 1 : 0;
        return true;
    }

    private void sendRequest(Message message, int index, int packets) {
        int operation = message.operation() == WqeOpcode.READ
                ? BthOpcode.READ_REQUEST
                : message.operation() == WqeOpcode.CMP_SWAP ? BthOpcode.COMPARE_SWAP : BthOpcode.FETCH_ADD;
        Packet packet = connection.packet(operation, sendPsn);
        packet.ackRequest = true;
        packet.srqNumber = message.srqNumber();
        packet.address = message.remoteAddress() + (long) index * connection.mtu;
        packet.remoteKey = message.remoteKey();
        packet.dmaLength = bytes(message, index, packets);
        packet.swapOrAdd = message.swapOrAdd();
        packet.compare = message.compare();
        connection.send(packet);
        readsOutstanding++;
    }

    void onResponse(Packet packet, ByteBuffer buffer) {
        if (!isOutstanding(packet.psn)) {
            qp.counters.increment(Counter.DROP_STALE);
            retries.onStrayResponse(packet.psn);
            connection.port.strayAnswer.record(packet, connection.peer);
            return;
        }
        boolean plain = packet.operation() == BthOpcode.ACKNOWLEDGE;
        boolean ack = plain && Aeth.isAck(packet.syndrome);
        int psn = unackedPsn + Psn.ahead(packet.psn, unackedPsn);
        if (!acknowledgeBefore(ack ? psn + 1 : psn)) {
            retries.onGap(Counter.IMPLIED_NAKS);
        } else if (!plain) {
            onAnswer(packet, buffer);
        } else if (!ack) {
            retries.onNak(packet.syndrome, queue.at(queue.head()));
        }
    }

    /** Acknowledges the SENDs and WRITEs before a PSN, and returns false if it meets an unanswered read or atomic. */
    private boolean acknowledgeBefore(int psn) {
        int before = unackedPsn;
        long cost = 0;
        while (unackedPsn != psn) {
            Message message = queue.at(queue.head());
            if (message.operation().fetchesData) {
                break;
            }
            int index = unackedPsn - message.sequence().first;
            int packets = Math.min(psn - unackedPsn, message.sequence().count - index);
            cost += cost(message, index, packets);
            unackedPsn += packets;
            if (index + packets == message.sequence().count) {
                queue.complete();
            }
        }
        if (unackedPsn != before) {
            onProgress((int) Math.min(cost, Integer.MAX_VALUE));
        }
        return unackedPsn == psn;
    }

    private void onAnswer(Packet packet, ByteBuffer buffer) {
        Message message = queue.at(queue.head());
        int index = unackedPsn - message.sequence().first;
        boolean atomic = packet.has(BthOpcode.ATOMIC_ACK_ETH);
        int length = (int) bytes(message, index, 1);
        if (message.operation().kind != (atomic ? WqeOpcode.Kind.ATOMIC : WqeOpcode.Kind.READ)
                || (!atomic && packet.payloadLength != length)
                || (packet.has(BthOpcode.AETH) && !Aeth.isAck(packet.syndrome))) {
            queue.fail(
                    CompletionStatus.BAD_RESP_ERR,
                    connection.describePeer() + " answered the " + message + " with opcode " + Hex.of(packet.opcode)
                            + " and " + packet.payloadLength + " bytes; do both ends have path MTU " + connection.mtu
                            + "?");
            return;
        }
        boolean ends = index + 1 == message.sequence().count;
        boolean written = atomic
                ? message.payload().writeWord(packet.original)
                : message.payload().write((long) index * connection.mtu, buffer, packet.payloadIndex, length, false);
        if (!written) {
            queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
            return;
        }
        if (index + 1 == pieceEnd(message, index) && unackedPsn != sendPsn) {
            readsOutstanding--;
        }
        unackedPsn++;
        if (ends) {
            queue.complete();
        }
        onProgress(CongestionWindow.cost(1, length));
    }

    private void onProgress(int cost) {
        boolean caughtUp = sendPsn - unackedPsn <= 0;
        if (caughtUp) {
            restartAtOldest();
        }
        path.release(this, caughtUp ? Integer.MAX_VALUE : cost, true);
        retries.onProgress(!caughtUp);
        if (cursor != queue.tail() || queue.hasUnfetched()) {
            wake();
        }
        if (queue.head() == queue.tail()) {
            connection.onIdle();
        }
    }

    private void restartAtOldest() {
        sendPsn = unackedPsn;
        cursor = queue.head();
        readsOutstanding = 0;
        askedForAck = true;
    }

    /** Takes all that is unacknowledged as not sent. */
    void goBack(boolean lost) {
        restartAtOldest();
        if (lost) {
            path.onLoss();
        }
        path.release(this, Integer.MAX_VALUE, false);
        wake();
    }

    void stop() {
        stopped = true;
        qp.engine().remove(retries);
        leavePath();
    }
}
