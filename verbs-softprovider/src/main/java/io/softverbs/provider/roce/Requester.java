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
 * oldest unacknowledged packet after a loss (go-back-N, as InfiniBand's reliable service demands).
 */
final class Requester implements Sender {
    private static final int ACK_REQUEST_INTERVAL = 16;

    private final RoceConnection connection;
    private final Qp qp;
    private final SendQueue queue;
    private final Transmitter transmitter;
    private final Transmitter.Place place = new Transmitter.Place();
    private final Retries retries;
    private final RequesterFailures failures;
    private CongestionWindow.Share share;

    // Four marks, always in this order: the oldest packet that is not acknowledged; the next to send, which is behind
    // the third while it resends; the first that was never sent; and the first that no fetched message has taken.
    // They count on in 32 bits, and packets carry the low 24.
    private int unackedPsn;
    private int sendPsn;
    private int unsentPsn;
    private int unassignedPsn;

    /** The number of the message that {@link #sendPsn} belongs to. */
    private int cursor;

    /** The read requests and atomics between {@link #unackedPsn} and {@link #sendPsn}; max_rd_atomic limits them. */
    private int readsOutstanding;

    private boolean stopped;

    Requester(RoceConnection connection) {
        this.connection = connection;
        qp = connection.qp;
        queue = qp.sendQueue;
        failures = new RequesterFailures(connection, this);
        retries = new Retries(connection, this, failures);
        transmitter = connection.port.transmitter;
        share = connection.port.windows.join(connection.peer, qp);
        unackedPsn = qp.attributes().sendPsn();
        sendPsn = unackedPsn;
        unsentPsn = unackedPsn;
        unassignedPsn = unackedPsn;
        cursor = queue.tail();
    }

    Retries retries() {
        return retries;
    }

    RequesterFailures failures() {
        return failures;
    }

    LossHistory losses() {
        return share.window().losses;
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
    void changePeer() {
        CongestionWindow.Share next = connection.port.windows.join(connection.peer, qp);
        connection.port.windows.leave(share);
        share = next;
    }

    void onCongestionNotification() {
        share.window().onCongestion();
    }

    @Override
    public Transmitter.Place place() {
        return place;
    }

    @Override
    public void takeTurn() {
        Message message = qp.transport() == null ? null : next();
        if (message == null) {
            pause(false);
            return;
        }
        int allowance = transmitter.admit(this, connection.peer);
        if (allowance == 0) {
            // It keeps its place in the window's line while it waits for the link.
            return;
        }
        for (; message != null; message = next()) {
            if (allowance <= 0) {
                share.pauseForLink();
                qp.wake();
                return;
            }
            int index = sendPsn - message.sequence().first;
            int packets = message.operation().fetchesData ? pieceEnd(message, index) - index : 1;
            int cost = cost(message, index, packets);
            if (!share.admits(cost)) {
                pause(true);
                return;
            }
            if (!send(message, index, packets, cost, allowance <= connection.mtu + Packet.MOST_OVERHEAD)) {
                break;
            }
            allowance -= transmitter.sentBytes();
            if (index + 2 < message.sequence().count
                    && !message.operation().fetchesData
                    && sendPsn == unsentPsn
                    && !retries.holdsBack(sendPsn != unackedPsn)) {
                allowance -= sendMiddlePackets(message, cost, allowance);
            }
        }
        pause(false);
    }

    /**
     * Sends the message's next middle packets together, since bulk data mostly consists of them, and returns how much of
     * the allowance they used. A packet that may ask for an ACK, or whose memory is refused, is left to {@link #send}.
     */
    private int sendMiddlePackets(Message message, int cost, int allowance) {
        int index = sendPsn - message.sequence().first;
        int nextAckRequest = (index / ACK_REQUEST_INTERVAL + 1) * ACK_REQUEST_INTERVAL - 1;
        int end = Math.min(message.sequence().count - 1, nextAckRequest);
        connection.startPart(message, index, sendPsn);
        int bytesEach = transmitter.sentBytes();
        int beforeTurnEnds = (allowance - connection.mtu - Packet.MOST_OVERHEAD + bytesEach - 1) / bytesEach;
        int packets = Math.min(end - index, Math.min(beforeTurnEnds, share.packetsBeforeLast(cost)));
        int sent = transmitter.sendMiddle(
                qp.counters, connection.peer, message.payload(), (long) index * connection.mtu, packets);
        share.charge(sent * cost);
        sendPsn += sent;
        unsentPsn = sendPsn;
        return sent * bytesEach;
    }

    private void pause(boolean stoppedByWindow) {
        if (!stopped) {
            share.pause(stoppedByWindow);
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

    private boolean send(Message message, int index, int packets, int cost, boolean mayEndTurn) {
        boolean ends = index + packets == message.sequence().count;
        boolean resent = sendPsn - unsentPsn < 0;
        if (message.operation().fetchesData) {
            sendRequest(message, index, packets);
        } else {
            if (resent) {
                message.payload().dropCopy();
            }
            // The last packet before any pause asks for an ACK, or the window and the timer would wait for none.
            boolean ask = ends
                    || mayEndTurn
                    || (index + 1) % ACK_REQUEST_INTERVAL == 0
                    || (resent && sendPsn == unackedPsn)
                    || !share.admitsTwo(cost);
            if (!connection.sendPart(message, index, sendPsn, ask)) {
                // Earlier requests finish first; each acknowledgement leads back here.
                if (cursor == queue.head()) {
                    queue.fail(CompletionStatus.LOC_PROT_ERR, message.explainFault());
                }
                return false;
            }
        }
        share.charge(cost);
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
        connection.send();
        readsOutstanding++;
    }

    /** A response acknowledges every request before its own, so one that skips a read or atomic shows a loss. */
    void onResponse(Packet packet, ByteBuffer buffer) {
        if (!isOutstanding(packet.psn)) {
            qp.counters.increment(Counter.DROP_STALE);
            failures.onStrayResponse(packet.psn);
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
        share.onAcknowledged(cost, caughtUp);
        retries.onProgress(!caughtUp);
        if (cursor != queue.tail() || queue.hasUnfetched()) {
            qp.wake();
        }
        if (queue.head() == queue.tail()) {
            connection.onIdle();
        }
    }

    private void restartAtOldest() {
        sendPsn = unackedPsn;
        cursor = queue.head();
        readsOutstanding = 0;
    }

    /** Takes all that is unacknowledged as not sent. */
    void goBack(boolean lost) {
        restartAtOldest();
        if (lost) {
            share.window().onCongestion();
        }
        share.releaseAll();
        qp.wake();
    }

    void stop() {
        stopped = true;
        qp.engine().remove(retries);
        connection.port.windows.leave(share);
    }
}
