package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import java.nio.ByteBuffer;

/** Takes the packets of a {@link PacketLink}. */
public interface PacketReceiver {
    /**
     * Takes one packet, without its ICRC. The buffer is big-endian, for absolute reads, and valid only during the call.
     *
     * @param destination the link's own address, or a multicast group
     */
    void onPacket(ByteBuffer buffer, int offset, int length, Peer source, Gid destination);

    /** Takes a {@linkplain PacketLink#roomForRun run} of that many packets in the same way, but may overwrite it. */
    void onRun(ByteBuffer buffer, int offset, int length, int packets, Peer source, Gid destination);

    /** The link may have room again, after {@link PacketLink#room} said that it had none. */
    void onRoom();
}
