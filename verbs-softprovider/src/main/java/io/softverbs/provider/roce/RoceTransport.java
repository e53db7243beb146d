package io.softverbs.provider.roce;

import io.softverbs.api.Gid;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.Transport;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;

/** A transport that takes RoCE packets. */
interface RoceTransport extends Transport {

    Qp queuePair();

    /** Returns the service bits of the opcodes that it takes. */
    int service();

    /** Takes a packet of its service; the payload is in the buffer. */
    void onPacket(Packet packet, ByteBuffer buffer, Peer source, Gid destination);

    /** The peer has seen congestion on the way from here. Only a requester has a window to shrink. */
    default void onCongestionNotification(Gid source) {}
}
