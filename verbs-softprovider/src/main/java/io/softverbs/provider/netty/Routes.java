package io.softverbs.provider.netty;

import io.softverbs.api.Gid;
import io.softverbs.provider.link.Peer;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import org.jspecify.annotations.Nullable;

/** Translates between peers and socket addresses. It remembers recent ones in fixed tables, so that packets allocate nothing. */
final class Routes {
    private static final int SLOTS = 1024;

    private final NetworkInterface link;
    private final @Nullable Route[] outgoing = new Route[SLOTS];
    private final @Nullable Route[] incoming = new Route[SLOTS];

    /** A peer, and the same as a socket takes it. */
    static final class Route {
        private final Peer peer;
        private final InetSocketAddress address;
        private final boolean loopback;
        private boolean takesTrailingAck;

        Route(Peer peer, InetSocketAddress address) {
            this.peer = peer;
            this.address = address;
            loopback = address.getAddress().isLoopbackAddress();
        }

        Peer peer() {
            return peer;
        }

        InetSocketAddress address() {
            return address;
        }

        boolean isLoopback() {
            return loopback;
        }

        /** See {@link TrailingAck}. */
        boolean takesTrailingAck() {
            return takesTrailingAck;
        }

        void setTakesTrailingAck(boolean takes) {
            takesTrailingAck = takes && loopback;
        }
    }

    Routes(NetworkInterface link) {
        this.link = link;
    }

    /** Returns the way to a peer. A group's members have ports of their own, so groups always use the standard one. */
    Route to(Peer peer) {
        Gid gid = peer.gid();
        int port = gid.isMulticast() ? Peer.ROCE_PORT : peer.port();
        int slot = (31 * gid.hashCode() + port) & (SLOTS - 1);
        Route route = outgoing[slot];
        if (route == null || route.peer.port() != port || !route.peer.gid().equals(gid)) {
            route = new Route(
                    new Peer(gid, port), new InetSocketAddress(Sockets.scoped(gid.toInetAddress(), link), port));
            outgoing[slot] = route;
        }
        return route;
    }

    Peer from(InetSocketAddress sender) {
        int slot = sender.hashCode() & (SLOTS - 1);
        Route route = incoming[slot];
        if (route == null || !route.address.equals(sender)) {
            route = new Route(new Peer(Gid.of(sender.getAddress()), sender.getPort()), sender);
            incoming[slot] = route;
        }
        return route.peer;
    }
}
