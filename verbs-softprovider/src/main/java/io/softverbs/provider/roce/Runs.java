package io.softverbs.provider.roce;

import io.softverbs.api.Gid;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.link.PacketReceiver;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;

/** Turns a run back into the packets that it stands for. */
public final class Runs {

    private Runs() {}

    /** Hands a receiver the packets of a run one by one. Each gets its headers by overwriting the end of the one before. */
    public static void split(
            ByteBuffer buffer,
            int offset,
            int length,
            int packets,
            Peer source,
            Gid destination,
            PacketReceiver receiver) {
        int headerBytes = BthOpcode.headerBytes(Byte.toUnsignedInt(buffer.get(offset)));
        int payloadBytes = (length - headerBytes) / packets;
        int firstPsn = buffer.getInt(offset + Packet.BTH_PSN);
        for (int i = 0; i < packets; i++) {
            int at = offset + i * payloadBytes;
            if (i > 0) {
                buffer.put(at, buffer, offset, headerBytes);
                // The PSN has its word to itself, since no packet of a run asks for an ACK.
                buffer.putInt(at + Packet.BTH_PSN, Uint24.of(firstPsn + i));
            }
            receiver.onPacket(buffer, at, headerBytes + payloadBytes, source, destination);
        }
    }
}
