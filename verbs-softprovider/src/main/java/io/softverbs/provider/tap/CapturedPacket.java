package io.softverbs.provider.tap;

import io.softverbs.api.Gid;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.iwarp.Fpdu;
import io.softverbs.provider.iwarp.MpaFrame;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.Aeth;
import io.softverbs.provider.roce.BthOpcode;
import io.softverbs.provider.roce.Packet;
import java.nio.ByteBuffer;
import java.util.Locale;

/** A copy of a RoCE packet without its ICRC, or of an MPA frame, and what its headers say. */
public record CapturedPacket(
        long timeNanos, Peer from, Peer to, boolean isOutgoing, Headers headers, WirePacket.Fate fate, byte[] data)
        implements WirePacket {
    private static final int MANAGEMENT_QP = 1;
    // By RDMAP opcode.
    private static final Kind[] RDMAP_KINDS = {
        Kind.WRITE, Kind.READ_REQUEST, Kind.READ_RESPONSE, Kind.SEND, Kind.SEND, Kind.SEND, Kind.SEND, Kind.NAK,
        Kind.SEND, Kind.SEND, Kind.ATOMIC_REQUEST, Kind.ATOMIC_RESPONSE, Kind.OTHER, Kind.OTHER, Kind.OTHER, Kind.OTHER
    };

    /** The fields that RoCE and iWARP have in common. */
    public record Headers(boolean iwarp, Kind kind, int opcode, int queuePair, int psn, int payloadLength) {}

    /** Takes over the bytes of a RoCE packet. */
    public static CapturedPacket ofRoce(long now, Peer from, Peer to, boolean outgoing, byte[] data) {
        Packet packet = new Packet();
        Headers headers = packet.decode(ByteBuffer.wrap(data), 0, data.length)
                ? new Headers(
                        false, kindOf(packet), packet.opcode, packet.destination, packet.psn, packet.payloadLength)
                : new Headers(false, Kind.OTHER, -1, 0, 0, data.length);
        return new CapturedPacket(now, from, to, outgoing, headers, Fate.PASSED, data);
    }

    private static Kind kindOf(Packet packet) {
        if (packet.destination == MANAGEMENT_QP || packet.has(BthOpcode.DC_CONTROL)) {
            return Kind.CONNECTION;
        }
        if (packet.has(BthOpcode.IS_SEND | BthOpcode.IS_WRITE)) {
            return packet.has(BthOpcode.IS_SEND) ? Kind.SEND : Kind.WRITE;
        }
        if (packet.has(BthOpcode.ATOMIC_ETH | BthOpcode.ATOMIC_ACK_ETH)) {
            return packet.has(BthOpcode.ATOMIC_ETH) ? Kind.ATOMIC_REQUEST : Kind.ATOMIC_RESPONSE;
        }
        if (!packet.has(BthOpcode.IS_RESPONSE)) {
            return packet.has(BthOpcode.IS_READ) ? Kind.READ_REQUEST : Kind.OTHER;
        }
        if (packet.operation() != BthOpcode.ACKNOWLEDGE) {
            return Kind.READ_RESPONSE;
        }
        return Aeth.isAck(packet.syndrome) ? Kind.ACK : Aeth.isRnr(packet.syndrome) ? Kind.RNR_NAK : Kind.NAK;
    }

    /** Takes over a whole MPA request or reply, or a whole FPDU. */
    static CapturedPacket ofIwarp(long now, Peer from, Peer to, boolean outgoing, byte[] data, boolean handshake) {
        Headers headers = handshake
                ? new Headers(true, Kind.CONNECTION, -1, 0, 0, data.length - MpaFrame.HEADER_BYTES)
                : headersOfFpdu(ByteBuffer.wrap(data));
        return new CapturedPacket(now, from, to, outgoing, headers, Fate.PASSED, data);
    }

    private static Headers headersOfFpdu(ByteBuffer fpdu) {
        Fpdu header = new Fpdu();
        boolean hasHeader = fpdu.limit() >= Fpdu.UNTAGGED_HEADER_BYTES;
        if (hasHeader) {
            header.decode(fpdu, 0);
        }
        if (!hasHeader || header.payloadLength < 0) {
            return new Headers(true, Kind.OTHER, -1, 0, 0, fpdu.getChar(0));
        }
        int sequence = header.tagged ? 0 : header.sequence;
        return new Headers(true, RDMAP_KINDS[header.opcode], header.opcode, 0, sequence, header.payloadLength);
    }

    boolean isMpaRequest() {
        return headers.iwarp && kind() == Kind.CONNECTION && MpaFrame.isRequest(data);
    }

    public CapturedPacket with(Fate newFate) {
        return newFate == fate ? this : new CapturedPacket(timeNanos, from, to, isOutgoing, headers, newFate, data);
    }

    @Override
    public Gid source() {
        return from.gid();
    }

    @Override
    public Gid destination() {
        return to.gid();
    }

    @Override
    public Kind kind() {
        return headers.kind;
    }

    @Override
    public int opcode() {
        return headers.opcode;
    }

    @Override
    public int queuePair() {
        return headers.queuePair;
    }

    @Override
    public int psn() {
        return headers.psn;
    }

    @Override
    public int payloadLength() {
        return headers.payloadLength;
    }

    @Override
    public ByteBuffer bytes() {
        return ByteBuffer.wrap(data).asReadOnlyBuffer();
    }

    @Override
    public String toString() {
        StringBuilder text =
                new StringBuilder(String.format(Locale.ROOT, "%.6f s %s > %s %s", timeNanos / 1e9, from, to, kind()));
        if (opcode() >= 0) {
            text.append(" opcode ").append(Hex.of(opcode()));
            text.append(headers.iwarp ? " MSN " + psn() : " QP " + Hex.of(queuePair()) + " PSN " + Hex.of(psn()));
        }
        text.append(", ").append(payloadLength()).append(" bytes");
        return (fate == Fate.PASSED ? text : text.append(", ").append(fate)).toString();
    }
}
