package io.softverbs.provider.netty;

import io.netty.channel.epoll.Epoll;
import io.softverbs.api.Gid;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.List;

/** A Netty transport on a loopback address. */
record SocketKind(String io, String host) {
    static List<SocketKind> available() throws IOException {
        List<SocketKind> kinds = new ArrayList<>();
        for (String io : transports()) {
            kinds.add(new SocketKind(io, "127.0.0.1"));
            if (NetworkInterface.getByInetAddress(Gid.parse("::1").toInetAddress()) != null) {
                kinds.add(new SocketKind(io, "::1"));
            }
        }
        return kinds;
    }

    static List<String> transports() {
        return Epoll.isAvailable() ? List.of("nio", "epoll") : List.of("nio");
    }

    static SocketKind ipv4(String io) {
        return new SocketKind(io, "127.0.0.1");
    }

    Gid gid() {
        return Gid.parse(host);
    }

    String spec(int port) {
        return "roce:" + new Peer(gid(), port) + "?io=" + io;
    }

    /** Returns a rig whose devices are of this kind, with more options such as {@code "&mtu=1024"}. */
    Rig rig(String options) {
        return new Rig(TransportKind.ROCE).options(unused -> DeviceOptions.parse(spec(0) + options));
    }

    Rig rig() {
        return rig("");
    }
}
