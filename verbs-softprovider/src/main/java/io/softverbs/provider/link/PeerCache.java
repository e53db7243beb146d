package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import org.jspecify.annotations.Nullable;

/** Turns addresses into {@link Peer}s without allocating for those in use. */
public final class PeerCache {
    private static final int SETS = 256;
    private static final int WAYS = 4;

    private final @Nullable Peer[] peers = new Peer[SETS * WAYS];
    private int nextVictim;

    public Peer get(long gidHigh, long gidLow, int lid) {
        int first = (((Long.hashCode(gidHigh ^ gidLow) * 31 + lid) * 0x9E3779B9) >>> 24) * WAYS;
        int vacant = first + (nextVictim++ & (WAYS - 1));
        for (int slot = first; slot < first + WAYS; slot++) {
            Peer peer = peers[slot];
            if (peer == null) {
                vacant = slot;
            } else if (peer.gid().low() == gidLow
                    && peer.gid().high() == gidHigh
                    && peer.port() == (lid == 0 ? Peer.ROCE_PORT : lid)) {
                return peer;
            }
        }
        Peer peer = Peer.ofLid(new Gid(gidHigh, gidLow), lid);
        peers[vacant] = peer;
        return peer;
    }
}
