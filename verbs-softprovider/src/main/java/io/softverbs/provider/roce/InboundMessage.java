package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReceiveCursor;
import io.softverbs.provider.hca.ReceiveQueue;
import io.softverbs.provider.hca.Refusal;
import io.softverbs.provider.memory.RemoteRange;
import io.softverbs.provider.memory.Rights;
import java.nio.ByteBuffer;

/** Checks and places the packets of incoming SENDs and WRITEs, which arrive in order, for RC, XRC, DC and UC alike. */
final class InboundMessage {
    /** What became of a packet. For all but PLACED, {@link #reason} says why. */
    enum Verdict {
        PLACED,
        NO_RECEIVE,
        INVALID,
        FORBIDDEN,
        TOO_LONG,
        BAD_RECEIVE,
        BAD_INVALIDATION
    }

    final ReceiveCursor receive;

    private final Qp qp;
    private final RemoteRange target;
    // IS_SEND or IS_WRITE within a message, and 0 between messages.
    private int unfinished;
    private long placed;
    private String reason = "";

    InboundMessage(Qp qp) {
        this.qp = qp;
        receive = new ReceiveCursor(qp);
        target = receive.newWriteTarget();
    }

    boolean isWithinMessage() {
        return unfinished != 0;
    }

    /** Forgets the unfinished message; the next one reuses its receive. */
    void dropMessage() {
        unfinished = 0;
    }

    /** Explains the last verdict other than NO_RECEIVE. */
    String reason() {
        return reason;
    }

    Verdict place(Packet packet, ByteBuffer buffer, int mtu, ReceiveQueue queue, int domain) {
        int family = packet.traits & (BthOpcode.IS_SEND | BthOpcode.IS_WRITE);
        boolean starts = packet.has(BthOpcode.STARTS);
        boolean ends = packet.has(BthOpcode.ENDS);
        if (unfinished != (starts ? 0 : family)) {
            return refuse(Verdict.INVALID, qp + " got opcode " + Hex.of(packet.opcode) + " out of order");
        }
        int length = packet.payloadLength;
        if (ends ? length > mtu || (length == 0 && !starts) : length != mtu) {
            return refuse(
                    Verdict.INVALID,
                    qp + " has path MTU " + mtu + " but got a packet of " + length
                            + " bytes; both ends need the same MTU");
        }
        if (starts) {
            placed = 0;
        }
        Verdict verdict = family == BthOpcode.IS_SEND
                ? placeSend(packet, buffer, queue, domain)
                : placeWrite(packet, buffer, queue, domain);
        if (verdict == Verdict.PLACED) {
            placed += length;
            unfinished = ends ? 0 : family;
            if (ends && packet.has(BthOpcode.IS_SEND | BthOpcode.IMMEDIATE)) {
                receive.complete(packet.receiveKind(), placed, packet.immediate, packet.solicited);
            }
        }
        return verdict;
    }

    /** Places a run if {@link #place} would place all its packets, and they go to one buffer. Returns whether it did. */
    boolean placeRun(Packet run, ByteBuffer buffer, int packets, int mtu) {
        int length = run.payloadLength;
        if (!run.has(unfinished) || length != packets * mtu) {
            return false;
        }
        long end = placed + length;
        boolean written = unfinished == BthOpcode.IS_SEND
                ? receive.isHeld()
                        && end <= receive.capacity()
                        && receive.buffer().writeRun(placed, buffer, run.payloadIndex, length, packets)
                : qp.allows(Rights.REMOTE_WRITE)
                        && end < target.length()
                        && target.writeRun(placed, buffer, run.payloadIndex, length, packets);
        if (written) {
            placed = end;
        }
        return written;
    }

    private Verdict placeSend(Packet packet, ByteBuffer buffer, ReceiveQueue queue, int domain) {
        if (!receive.hold(queue)) {
            return Verdict.NO_RECEIVE;
        }
        long end = placed + packet.payloadLength;
        if (end > receive.capacity()) {
            return refuse(Verdict.TOO_LONG, receive.explainTooLong(end, packet.has(BthOpcode.ENDS)));
        }
        if (!receive.buffer().write(placed, buffer, packet.payloadIndex, packet.payloadLength, false)) {
            return refuse(Verdict.BAD_RECEIVE, receive.explainFault());
        }
        String problem = packet.has(BthOpcode.IETH) ? receive.invalidate(packet.immediate, domain) : null;
        return problem == null ? Verdict.PLACED : refuse(Verdict.BAD_INVALIDATION, problem);
    }

    private Verdict placeWrite(Packet packet, ByteBuffer buffer, ReceiveQueue queue, int domain) {
        if (!qp.allows(Rights.REMOTE_WRITE)) {
            return refuse(
                    Verdict.INVALID, Refusal.lackOf(qp, Rights.REMOTE_WRITE).reason());
        }
        boolean immediate = packet.has(BthOpcode.IMMEDIATE);
        if (immediate && !receive.isHeld() && !queue.hasReceive()) {
            return Verdict.NO_RECEIVE;
        }
        boolean starts = packet.has(BthOpcode.STARTS);
        boolean ends = packet.has(BthOpcode.ENDS);
        long total = starts ? packet.dmaLength : target.length();
        long end = placed + packet.payloadLength;
        if (total > Hca.MAX_MESSAGE || (ends ? end != total : end >= total)) {
            return refuse(
                    Verdict.INVALID,
                    qp + " got " + end + " bytes of a WRITE that announced " + total
                            + "; do both ends have the same MTU?");
        }
        if ((starts && !target.point(domain, packet.remoteKey, packet.address, total, Rights.REMOTE_WRITE))
                || !target.write(placed, buffer, packet.payloadIndex, packet.payloadLength, ends)) {
            return refuse(Verdict.FORBIDDEN, target.describeFault());
        }
        if (ends) {
            receive.onWriteEnd();
        }
        if (immediate) {
            receive.hold(queue);
        }
        return Verdict.PLACED;
    }

    private Verdict refuse(Verdict verdict, String why) {
        reason = why;
        return verdict;
    }
}
