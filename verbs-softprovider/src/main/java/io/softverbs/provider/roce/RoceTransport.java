package io.softverbs.provider.roce;

import io.softverbs.api.Gid;
import io.softverbs.provider.hca.Transport;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;

/** A transport that takes RoCE packets. */
interface RoceTransport extends Transport {
    /** How many packets a queue pair sends before others get a turn. */
    int PACKETS_PER_TURN = 256;

    /** Returns the service bits of the opcodes that it takes. */
    int service();

    /** Takes a packet of its service; the payload is in the buffer. */
    void onPacket(Packet packet, ByteBuffer buffer, Peer source, Gid destination);
}
