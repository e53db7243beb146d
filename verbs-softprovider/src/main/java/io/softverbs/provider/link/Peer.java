package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import org.jspecify.annotations.Nullable;

/** The address and UDP port of a RoCE device, or of a multicast group. */
public record Peer(Gid gid, int port) {
    public static final int ROCE_PORT = 4791;

    /** Returns the peer that a GID and LID name: a LID is a UDP port, and 0 is the standard one. */
    public static Peer ofLid(Gid gid, int lid) {
        return new Peer(gid, lid == 0 ? ROCE_PORT : lid);
    }

    public int lid() {
        return port == ROCE_PORT ? 0 : port;
    }

    // Written out because the generated forms cost a fresh JVM tens of milliseconds to link.
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Peer peer && port == peer.port && gid.equals(peer.gid);
    }

    @Override
    public int hashCode() {
        return 31 * gid.hashCode() + port;
    }

    @Override
    public String toString() {
        String host = gid.toInetAddress().getHostAddress();
        return (gid.isIpv4() ? host : "[" + host + "]") + ":" + port;
    }
}
