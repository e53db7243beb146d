package io.softverbs.provider.netty;

import io.softverbs.api.Gid;
import io.softverbs.provider.engine.BoundedMap;
import io.softverbs.provider.link.Peer;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.Map;

/** Translates between peers and socket addresses. It remembers recent ones, so that packets allocate nothing. */
final class Routes {
    private static final int REMEMBERED = 4096;

    private final NetworkInterface link;
    private final Map<Peer, Route> outgoing = new BoundedMap<>(REMEMBERED);
    private final Map<InetSocketAddress, Peer> incoming = new BoundedMap<>(REMEMBERED);

    /** A peer, and the same as a socket takes it. */
    static final class Route {
        private final Peer peer;
        private final InetSocketAddress address;
        private final boolean loopback;
        private boolean takesTrailingAck;
        private boolean takesUnsignaledHint;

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

        /** See {@link UnsignaledHint}. */
        boolean takesUnsignaledHint() {
            return takesUnsignaledHint;
        }

        void setTakesUnsignaledHint(boolean takes) {
            takesUnsignaledHint = takes && loopback;
        }
    }

    Routes(NetworkInterface link) {
        this.link = link;
    }

    /** Returns the way to a peer. A group's members have ports of their own, so groups always use the standard one. */
    Route to(Peer peer) {
        Route route = outgoing.get(peer);
        if (route == null) {
            Peer target = peer.gid().isMulticast() ? Peer.ofLid(peer.gid(), 0) : peer;
            route = new Route(
                    target, new InetSocketAddress(Sockets.scoped(target.gid().toInetAddress(), link), target.port()));
            outgoing.put(peer, route);
        }
        return route;
    }

    Peer from(InetSocketAddress sender) {
        Peer peer = incoming.get(sender);
        if (peer == null) {
            peer = new Peer(Gid.of(sender.getAddress()), sender.getPort());
            incoming.put(sender, peer);
        }
        return peer;
    }
}
