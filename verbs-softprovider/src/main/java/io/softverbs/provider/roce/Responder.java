package io.softverbs.provider.roce;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReceiveQueue;
import io.softverbs.provider.hca.Refusal;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The receiving half of a reliable connection. It runs each request once and in order, as it arrives. As a task it
 * sends the responses, also in order: an acknowledgement never passes the answer to an earlier read or atomic.
 */
final class Responder extends Task implements Sender {
    private static final int NOTHING = -1;
    // No window of ours or of Linux's is this wide, so such a gap is a mistake and not a loss.
    private static final int IMPLAUSIBLE_GAP = 1 << 14;

    final InboundMessage inbound;

    private final RoceConnection connection;
    private final Qp qp;
    private final ResponderResources replies;
    private final Transmitter transmitter;
    private final Transmitter.Place place = new Transmitter.Place();
    private final ReceiveWait receiveWait = new ReceiveWait();
    private int expectedPsn;
    private int lastPlacedPsn;

    /** The message sequence number: how many messages it has completed. */
    private int msn;

    private int srqNumber;

    /** Whether a request with the expected PSN has ever come. */
    private boolean used;

    // After a NAK nothing is answered until the expected packet comes.
    private boolean silent;

    // The ACK or NAK that it has yet to send. A later one replaces it, since acknowledgements are cumulative.
    private int owedSyndrome = NOTHING;
    private int owedPsn;
    private boolean stopped;
    private @Nullable String refusal;
    private int refusalSyndrome;
    private AsyncEvent.@Nullable Type refusalEvent;

    Responder(RoceConnection connection) {
        this.connection = connection;
        qp = connection.qp;
        transmitter = connection.port.transmitter;
        inbound = new InboundMessage(qp);
        replies = new ResponderResources(connection, this);
    }

    void start(int psn) {
        expectedPsn = psn;
        lastPlacedPsn = psn - 1;
        msn = 0;
        used = false;
        silent = false;
        owedSyndrome = NOTHING;
        stopped = false;
        refusal = null;
        inbound.dropMessage();
        replies.clear();
        receiveWait.clear();
    }

    /**
     * InfiniBand's rule for a responder: it runs the request with the expected PSN, answers the first later one with a
     * sequence NAK, and answers an earlier one again without running it twice.
     */
    void onRequest(Packet packet, ByteBuffer buffer) {
        int ahead = Psn.ahead(packet.psn, expectedPsn);
        if (refusal != null) {
            qp.counters.increment(Counter.DROP_QP_NOT_READY);
        } else if (ahead == 0) {
            silent = false;
            used = true;
            if (owedSyndrome != NOTHING && owedSyndrome != Aeth.ACK) {
                owe(Aeth.ACK, lastPlacedPsn);
            }
            execute(packet, buffer);
        } else if (ahead > 0) {
            onGap(packet, ahead);
        } else {
            onDuplicate(packet);
        }
    }

    private void onGap(Packet packet, int ahead) {
        qp.counters.increment(Counter.DROP_OUT_OF_SEQUENCE);
        if (!silent) {
            silent = true;
            owe(Aeth.SEQUENCE_ERROR, expectedPsn);
            qp.engine().schedule(this);
            if (!used && (ahead >= IMPLAUSIBLE_GAP || connection.port.isInProcess(connection.peer))) {
                reportFirstPsn(packet, "out of sequence");
            }
        }
    }

    private void onDuplicate(Packet packet) {
        qp.counters.increment(Counter.DUPLICATE_REQUESTS);
        if (!used) {
            reportFirstPsn(packet, "a duplicate");
        }
        if (!packet.has(BthOpcode.IS_READ | BthOpcode.ATOMIC_ETH)) {
            if (owedSyndrome == NOTHING) {
                owe(Aeth.ACK, lastPlacedPsn);
            }
        } else if (replies.replay(packet)) {
            qp.counters.increment(packet.has(BthOpcode.IS_READ) ? Counter.READ_REPLAYS : Counter.ATOMIC_REPLAYS);
        } else {
            qp.counters.increment(Counter.DROP_STALE);
        }
        qp.engine().schedule(this);
    }

    private void reportFirstPsn(Packet packet, String treatment) {
        connection.port.report(
                connection.peer,
                packet,
                qp + " expects " + Psn.show(expectedPsn) + " first, so it dropped " + Psn.show(packet.psn) + " as "
                        + treatment + "; unless packets were lost, its RQ_PSN must be the sender's SQ_PSN");
    }

    private void execute(Packet packet, ByteBuffer buffer) {
        ReceiveQueue queue = qp.receiveQueue;
        int domain = qp.domain;
        if (packet.has(BthOpcode.XRCETH)) {
            queue = qp.findXrcQueue(packet.srqNumber);
            if (queue == null) {
                refuseAsInvalid(packet, "the XRC domain of " + qp + " has no SRQ " + Hex.of(packet.srqNumber));
                return;
            }
            if (inbound.isWithinMessage() && packet.srqNumber != srqNumber) {
                refuseAsInvalid(
                        packet,
                        qp + " got a packet for SRQ " + Hex.of(packet.srqNumber) + " within a message for SRQ "
                                + Hex.of(srqNumber));
                return;
            }
            srqNumber = packet.srqNumber;
            domain = queue.domain;
            inbound.receive.setSource(packet.srqNumber, 0);
        }
        if (packet.has(BthOpcode.IS_SEND | BthOpcode.IS_WRITE)) {
            place(packet, buffer, queue, domain);
        } else if (packet.has(BthOpcode.IS_UNSUPPORTED) || inbound.isWithinMessage()) {
            refuseAsInvalid(packet, qp + " cannot take opcode " + Hex.of(packet.opcode) + " at this point");
        } else {
            serve(packet, domain);
        }
    }

    private void place(Packet packet, ByteBuffer buffer, ReceiveQueue queue, int domain) {
        InboundMessage.Verdict verdict = inbound.place(packet, buffer, connection.mtu, queue, domain);
        if (verdict == InboundMessage.Verdict.PLACED) {
            onPlaced(packet, 1);
        } else {
            onMisplaced(packet, verdict, queue);
        }
    }

    /** Places a run that simply continues the present message. For any other it changes nothing and returns false. */
    boolean placeRun(Packet run, ByteBuffer buffer, int packets) {
        if (refusal != null
                || silent
                || run.psn != expectedPsn
                || run.has(BthOpcode.XRCETH)
                || !inbound.placeRun(run, buffer, packets, connection.mtu)) {
            return false;
        }
        onPlaced(run, packets);
        return true;
    }

    private void onPlaced(Packet packet, int packets) {
        lastPlacedPsn = expectedPsn + packets - 1;
        advance(packets);
        msn += packet.has(BthOpcode.ENDS) ? 1 : 0;
        if (packet.ackRequest || owedSyndrome == Aeth.ACK) {
            owe(Aeth.ACK, lastPlacedPsn);
            transmitter.acknowledgeSoon(this);
        }
    }

    private void onMisplaced(Packet packet, InboundMessage.Verdict verdict, ReceiveQueue queue) {
        String reason = inbound.reason();
        switch (verdict) {
            case NO_RECEIVE -> {
                long waited = receiveWait.onNak(
                        ((long) msn << 32) | expectedPsn, qp.engine().now(), qp.minRnrTimer());
                if (waited != ReceiveWait.NO_WARNING) {
                    qp.log()
                            .warn(qp + queue.explainEmpty() + " for " + waited + " ms, while a message from "
                                    + connection.describePeer() + " waits for one");
                }
                silent = true;
                owe(Aeth.RNR | qp.minRnrTimer(), expectedPsn);
                qp.engine().schedule(this);
            }
            case FORBIDDEN -> {
                // Only the last packet of a WRITE shows that it has an immediate, and so that it uses a receive.
                if (packet.has(BthOpcode.IMMEDIATE) && inbound.receive.hold(queue)) {
                    inbound.receive.fail(CompletionStatus.LOC_ACCESS_ERR, reason);
                }
                refuse(packet.psn, Aeth.ACCESS_ERROR, AsyncEvent.Type.QP_ACCESS_ERR, reason);
            }
            case TOO_LONG -> failReceive(packet, CompletionStatus.LOC_LEN_ERR, Aeth.INVALID_REQUEST, reason);
            case BAD_RECEIVE -> failReceive(packet, CompletionStatus.LOC_PROT_ERR, Aeth.OPERATION_ERROR, reason);
            // The protocol has no NAK for this.
            case BAD_INVALIDATION -> failReceive(packet, CompletionStatus.MW_BIND_ERR, NOTHING, reason);
            default -> refuseAsInvalid(packet, reason);
        }
    }

    private void serve(Packet packet, int domain) {
        // Linux's drivers round a requester's depth up to a power of two, and adapters then use all of it.
        int agreed = connection.responderResources();
        int depth = agreed <= 1 ? agreed : Integer.highestOneBit(agreed - 1) << 1;
        ResponderResources.Reply reply = replies.claim(depth);
        if (reply == null) {
            refuseAsInvalid(packet, Refusal.tooManyReads(qp, agreed).reason());
            return;
        }
        boolean swaps = packet.operation() == BthOpcode.COMPARE_SWAP;
        Refusal refused = packet.has(BthOpcode.ATOMIC_ETH)
                ? reply.runAtomic(domain, packet.remoteKey, packet.address, swaps, packet.swapOrAdd, packet.compare)
                : reply.acceptRead(domain, packet.remoteKey, packet.address, packet.dmaLength);
        if (refused != null && refused.kind() == Refusal.Kind.ACCESS_FAULT) {
            refuse(packet.psn, Aeth.ACCESS_ERROR, AsyncEvent.Type.QP_ACCESS_ERR, refused.reason());
        } else if (refused != null) {
            refuseAsInvalid(packet, refused.reason());
        } else {
            replies.add(reply, packet, ++msn);
            advance(reply.packets);
            // The answer acknowledges all before it.
            owedSyndrome = NOTHING;
            qp.engine().schedule(this);
        }
    }

    private void advance(int packets) {
        int next = expectedPsn + packets;
        if (next > Uint24.MAX) {
            qp.counters.increment(Counter.PSN_WRAPS);
        }
        expectedPsn = next & Uint24.MAX;
    }

    private void owe(int syndrome, int psn) {
        owedSyndrome = syndrome;
        owedPsn = psn;
    }

    private void refuseAsInvalid(Packet packet, String reason) {
        refuse(packet.psn, Aeth.INVALID_REQUEST, AsyncEvent.Type.QP_REQ_ERR, reason);
    }

    private void failReceive(Packet packet, CompletionStatus status, int syndrome, String reason) {
        inbound.receive.fail(status, reason);
        refuse(packet.psn, syndrome, null, reason);
    }

    /** Ends the connection, once the reads before the faulty request have been answered. */
    private void refuse(int psn, int syndrome, AsyncEvent.@Nullable Type event, String reason) {
        refusal = reason;
        refusalEvent = event;
        refusalSyndrome = syndrome;
        if (syndrome != NOTHING) {
            owe(syndrome, psn);
        }
        connection.port.report(connection.peer, qp.number, psn, reason);
        takeTurn();
    }

    @Override
    public Transmitter.Place place() {
        return place;
    }

    @Override
    protected void run() {
        takeTurn();
    }

    /** A queue pair that has lost a completion has no transport any more, and must not acknowledge that message. */
    private boolean isLive() {
        return !stopped && qp.transport() != null;
    }

    /** Sends the acknowledgement that it owes, unless that has to follow answers, which have a turn of their own. */
    void sendAck() {
        if (isLive()
                && owedSyndrome != NOTHING
                && replies.pending() == null
                && transmitter.admitAck(this, connection.peer)) {
            sendOwed();
        }
    }

    @Override
    public void takeTurn() {
        if (!isLive()) {
            return;
        }
        ResponderResources.Reply reply = replies.pending();
        if (reply == null && refusal == null) {
            sendAck();
            return;
        }
        if (reply != null && !reply.isReady()) {
            return;
        }
        int allowance = reply == null ? 0 : transmitter.admit(this, connection.peer);
        if (reply != null && allowance == 0) {
            return;
        }
        for (; reply != null; reply = replies.pending()) {
            if (!reply.isReady()) {
                return;
            }
            if (allowance <= 0) {
                qp.engine().schedule(this);
                return;
            }
            if (replies.sendNext(reply)) {
                allowance -= transmitter.sentBytes();
                continue;
            }
            if (reply.answered) {
                refuseDuplicate(reply);
            } else {
                replies.clear();
                refuse(
                        reply.psn + reply.next,
                        Aeth.ACCESS_ERROR,
                        AsyncEvent.Type.QP_ACCESS_ERR,
                        reply.range().describeFault());
                return;
            }
        }
        sendOwed();
        if (refusal != null) {
            connection.onRefusal(refusalEvent, refusal);
        }
    }

    /**
     * Refuses to answer a read again, and serves on: the duplicate may come long after the read completed and its key
     * was rightly revoked. Then the requester ignores the NAK.
     */
    private void refuseDuplicate(ResponderResources.Reply reply) {
        connection.port.report(
                connection.peer,
                qp.number,
                reply.psn + reply.next,
                reply.range().describeFault());
        acknowledge(Aeth.ACCESS_ERROR, reply.psn + reply.next);
        reply.next = reply.end;
    }

    private void sendOwed() {
        if (owedSyndrome != NOTHING) {
            acknowledge(owedSyndrome, owedPsn);
            owedSyndrome = NOTHING;
        }
    }

    private void acknowledge(int syndrome, int psn) {
        Packet packet = connection.packet(BthOpcode.ACKNOWLEDGE, psn);
        packet.syndrome = syndrome;
        packet.msn = msn;
        connection.send();
        qp.counters.increment(
                syndrome == Aeth.ACK
                        ? Counter.ACKS_SENT
                        : Aeth.isRnr(syndrome)
                                ? Counter.RNR_NAKS_SENT
                                : syndrome == Aeth.SEQUENCE_ERROR
                                        ? Counter.SEQUENCE_NAKS_SENT
                                        : Counter.ERROR_NAKS_SENT);
    }

    /** Sends the NAK that ended the connection again. */
    void repeatRefusal() {
        owedSyndrome = refusalSyndrome;
        sendOwed();
    }

    /** Sends an acknowledgement that was put off, since the application has seen what it is for, and falls silent. */
    void stop() {
        if (!stopped && replies.pending() == null && !qp.hasLostCompletion()) {
            sendOwed();
        }
        stopped = true;
        inbound.receive.abandon();
        transmitter.forgetAcknowledged();
    }
}
