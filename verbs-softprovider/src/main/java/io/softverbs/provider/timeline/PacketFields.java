package io.softverbs.provider.timeline;

import io.softverbs.provider.WirePacket;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.iwarp.FrameSummary;
import io.softverbs.provider.iwarp.MpaFrame;
import io.softverbs.provider.roce.Aeth;
import io.softverbs.provider.roce.BthOpcode;
import io.softverbs.provider.roce.Packet;
import io.softverbs.provider.tap.CapturedPacket;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.CRC32C;

/** Puts a packet's name, headers and first bytes into its event. */
final class PacketFields {
    private static final int PAYLOAD_BYTES = 64;
    private static final int MAD_ATTRIBUTE = 16;
    private static final int FIRST_CM_ATTRIBUTE = 0x10;
    private static final List<String> CM_MESSAGES =
            List.of("REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP", "SIDR_REQ", "SIDR_REP");
    private static final List<String> NAKS =
            List.of("PSN sequence error", "invalid request", "remote access error", "remote operation error");
    private static final List<String> DC_MESSAGES = List.of("connect", "accept", "refuse", "disconnect");

    private PacketFields() {}

    static void describe(CapturedPacket captured, Fields fields) {
        byte[] data = captured.data();
        // The page finds the departure of an arrival by this checksum.
        CRC32C checksum = new CRC32C();
        checksum.update(data);
        fields.put("crc", checksum.getValue()).put("length", captured.payloadLength());
        Packet packet = new Packet();
        if (captured.headers().iwarp()) {
            describeFrame(captured, fields);
        } else if (packet.decode(ByteBuffer.wrap(data), 0, data.length)) {
            describeRoce(captured, packet, fields);
        } else {
            fields.put("name", "malformed packet");
            putData(fields, data, 0, data.length);
        }
    }

    private static void putData(Fields fields, byte[] data, int start, int length) {
        int end = Math.min(data.length, start + Math.min(length, PAYLOAD_BYTES));
        if (end > start) {
            fields.put("data", HexFormat.of().formatHex(data, start, end));
        }
    }

    private static void describeFrame(CapturedPacket captured, Fields fields) {
        byte[] data = captured.data();
        fields.flag("iwarp", true);
        if (captured.kind() == WirePacket.Kind.CONNECTION) {
            fields.put("name", MpaFrame.isRequest(data) ? "MPA request" : "MPA reply");
            putData(fields, data, MpaFrame.HEADER_BYTES, captured.payloadLength());
            return;
        }
        FrameSummary frame = FrameSummary.of(data);
        fields.put("name", frame.name()).put("headers", frame.headers()).flag("last", frame.last());
        if (frame.remoteLength() >= 0) {
            fields.hex("address", frame.address()).put("span", frame.remoteLength());
        }
        putData(fields, data, frame.payloadIndex(), captured.payloadLength());
    }

    private static void describeRoce(CapturedPacket captured, Packet packet, Fields fields) {
        fields.put("name", name(captured, packet))
                .put("toQp", packet.destination)
                .put("psn", packet.psn)
                .flag("last", packet.has(BthOpcode.ENDS))
                .put("headers", headers(packet));
        if (packet.has(BthOpcode.RETH | BthOpcode.ATOMIC_ETH)) {
            fields.hex("address", packet.address)
                    .put("span", packet.has(BthOpcode.RETH) ? packet.dmaLength : Long.BYTES);
        }
        putData(fields, captured.data(), packet.payloadIndex, packet.payloadLength);
    }

    private static String name(CapturedPacket captured, Packet packet) {
        return switch (captured.kind()) {
            case SEND, WRITE, READ_RESPONSE ->
                captured.kind().name().replace('_', ' ')
                        + place(packet)
                        + (packet.has(BthOpcode.IMMEDIATE) ? " with immediate" : "")
                        + (packet.has(BthOpcode.IETH) ? " with invalidate" : "");
            case READ_REQUEST -> "READ REQUEST";
            case ATOMIC_REQUEST -> packet.operation() == BthOpcode.FETCH_ADD ? "FETCH ADD" : "COMPARE SWAP";
            case ATOMIC_RESPONSE -> "ATOMIC ACK";
            case ACK -> "ACK";
            case RNR_NAK -> "RNR NAK: no receive";
            case NAK -> "NAK: " + pick(NAKS, packet.syndrome - Aeth.SEQUENCE_ERROR);
            case CONNECTION -> connectionMessage(captured.bytes(), packet);
            case OTHER ->
                packet.opcode == BthOpcode.CONGESTION_NOTIFICATION ? "CNP" : "opcode " + Hex.of(packet.opcode);
        };
    }

    private static String place(Packet packet) {
        if (packet.has(BthOpcode.STARTS)) {
            return packet.has(BthOpcode.ENDS) ? "" : " first";
        }
        return packet.has(BthOpcode.ENDS) ? " last" : " middle";
    }

    private static String connectionMessage(ByteBuffer bytes, Packet packet) {
        if (packet.has(BthOpcode.DC_CONTROL)) {
            return "DC " + pick(DC_MESSAGES, packet.operation() - BthOpcode.DC_CONNECT);
        }
        boolean hasAttribute = packet.payloadLength >= MAD_ATTRIBUTE + Character.BYTES;
        int attribute = hasAttribute ? bytes.getChar(packet.payloadIndex + MAD_ATTRIBUTE) : 0;
        return "CM " + pick(CM_MESSAGES, attribute - FIRST_CM_ATTRIBUTE);
    }

    private static String pick(List<String> names, int index) {
        return index >= 0 && index < names.size() ? names.get(index) : "unknown";
    }

    /** Returns a line for each header: its name, then its fields. */
    private static String headers(Packet packet) {
        StringBuilder text = new StringBuilder("BTH opcode " + Hex.of(packet.opcode) + ", to QP "
                + Hex.of(packet.destination) + ", PSN " + packet.psn + (packet.ackRequest ? ", ack requested" : "")
                + (packet.solicited ? ", solicited" : ""));
        if (packet.has(BthOpcode.DETH)) {
            text.append("\nDETH Q_Key " + Hex.of(packet.queueKey) + ", from QP " + Hex.of(packet.sourceQueuePair));
        }
        if (packet.has(BthOpcode.XRCETH)) {
            text.append("\nXRCETH SRQ " + Hex.of(packet.srqNumber));
        }
        if (packet.has(BthOpcode.DCETH)) {
            text.append("\nDCETH connection " + Hex.of(packet.connectionId) + ", from QP "
                    + Hex.of(packet.sourceQueuePair));
        }
        if (packet.has(BthOpcode.RETH | BthOpcode.ATOMIC_ETH)) {
            String target = "address " + Hex.of(packet.address) + ", rkey " + Hex.of(packet.remoteKey);
            text.append(
                    packet.has(BthOpcode.RETH)
                            ? "\nRETH " + target + ", length " + packet.dmaLength
                            : "\nAtomicETH " + target + ", swap or add " + packet.swapOrAdd + ", compare "
                                    + packet.compare);
        }
        if (packet.has(BthOpcode.AETH)) {
            text.append("\nAETH syndrome " + Hex.of(packet.syndrome) + ", MSN " + packet.msn);
        }
        if (packet.has(BthOpcode.ATOMIC_ACK_ETH)) {
            text.append("\nAtomicAckETH original value " + packet.original);
        }
        if (packet.has(BthOpcode.IMMEDIATE | BthOpcode.IETH)) {
            text.append((packet.has(BthOpcode.IETH) ? "\nIETH rkey " : "\nImmDt ") + Hex.of(packet.immediate));
        }
        return text.toString();
    }
}
