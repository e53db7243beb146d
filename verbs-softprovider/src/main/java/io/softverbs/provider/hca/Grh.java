package io.softverbs.provider.hca;

import io.softverbs.api.Gid;
import io.softverbs.provider.link.InternetChecksum;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The 40 bytes before a received datagram: its IPv6 header, or 20 zeros and its IPv4 header. */
public final class Grh {
    public static final int BYTES = 40;

    private static final int UDP = 17;
    private static final int UDP_AND_ICRC_BYTES = 12;

    private Grh() {}

    /** Writes the header of a datagram whose RoCE packet has this length. */
    public static void write(
            ByteBuffer header, Gid source, Gid destination, int packetLength, int trafficClass, int hopLimit) {
        int udpLength = packetLength + UDP_AND_ICRC_BYTES;
        if (!source.isIpv4()) {
            header.putInt(0, (6 << 28) | (trafficClass << 20)).putInt(4, (udpLength << 16) | (UDP << 8) | hopLimit);
            header.putLong(8, source.high()).putLong(16, source.low());
            header.putLong(24, destination.high()).putLong(32, destination.low());
            return;
        }
        header.putLong(0, 0).putLong(8, 0).putInt(16, 0);
        header.putInt(20, (0x45 << 24) | (trafficClass << 16) | (20 + udpLength))
                .putInt(24, 0x4000)
                .putInt(28, (hopLimit << 24) | (UDP << 16));
        header.putInt(32, (int) source.low()).putInt(36, (int) destination.low());
        header.putChar(30, InternetChecksum.of(InternetChecksum.sum(header, 20, BYTES)));
    }

    /** Returns the sender that a header names, or null if these bytes are no header. */
    public static @Nullable Gid source(ByteBuffer header) {
        if ((header.get(0) >> 4) == 6) {
            return new Gid(header.getLong(8), header.getLong(16));
        }
        return header.get(20) == 0x45 ? new Gid(0, (0xFFFFL << 32) | Integer.toUnsignedLong(header.getInt(32))) : null;
    }
}
