package io.softverbs.provider.iwarp;

import io.softverbs.api.Gid;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.Peer;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a timeline shows of an FPDU.
 *
 * @param headers a line for each header: its name, then its fields
 * @param remoteLength how many bytes at the address a Write, Read Request or atomic names, and otherwise -1
 */
public record FrameSummary(
        String name, String headers, boolean last, long address, long remoteLength, int payloadIndex) {

    /** Reads a whole frame, and trusts none of it. */
    public static FrameSummary of(byte[] frame) {
        ByteBuffer bytes = ByteBuffer.wrap(frame);
        Fpdu header = new Fpdu();
        if (frame.length >= Fpdu.UNTAGGED_HEADER_BYTES) {
            header.decode(bytes, 0);
        }
        if (frame.length < Fpdu.UNTAGGED_HEADER_BYTES || header.payloadLength < Fpdu.bodyBytes(header.opcode)) {
            return new FrameSummary("malformed frame", "", false, 0, -1, 0);
        }
        int body = header.tagged ? Fpdu.TAGGED_HEADER_BYTES : Fpdu.UNTAGGED_HEADER_BYTES;
        header.decodeBody(bytes, body);
        String headers = "DDP " + placement(header) + (header.last ? ", last" : "") + "\nRDMAP " + operation(header);
        boolean writes = header.opcode == Fpdu.WRITE;
        long remoteLength = switch (header.opcode) {
            case Fpdu.WRITE -> header.payloadLength;
            case Fpdu.READ_REQUEST -> header.readLength;
            case Fpdu.ATOMIC_REQUEST -> Long.BYTES;
            default -> -1;
        };
        return new FrameSummary(
                header.name(), headers, header.last, writes ? header.offset : header.sourceAddress, remoteLength, body);
    }

    private static String placement(Fpdu header) {
        return header.tagged
                ? "tagged, " + target(header.key, header.offset)
                : "untagged, queue " + header.queue + ", MSN " + header.sequence + ", offset " + header.offset;
    }

    private static String operation(Fpdu header) {
        return header.name()
                + switch (header.opcode) {
                    case Fpdu.READ_REQUEST ->
                        " of " + header.readLength + " bytes, from " + target(header.sourceKey, header.sourceAddress)
                                + " to " + target(header.sinkKey, header.sinkAddress);
                    case Fpdu.ATOMIC_REQUEST ->
                        " at " + target(header.sourceKey, header.sourceAddress) + ", swap or add " + header.value
                                + ", compare " + header.compare;
                    case Fpdu.ATOMIC_RESPONSE -> ", original value " + header.value;
                    default -> "";
                };
    }

    private static String target(int key, long offset) {
        return "STag " + Hex.of(key) + " offset " + Hex.of(offset);
    }

    /** Returns the local and then the remote end of a queue pair's TCP connection, or null if it has none. */
    public static @Nullable String streamOf(Qp qp) {
        return qp.transport() instanceof IwarpTransport transport
                ? peer(transport.handshake.localAddress()) + " " + peer(transport.handshake.remoteAddress())
                : null;
    }

    private static Peer peer(InetSocketAddress end) {
        return new Peer(Gid.of(end.getAddress()), end.getPort());
    }
}
