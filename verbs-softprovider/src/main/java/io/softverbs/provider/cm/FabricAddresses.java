package io.softverbs.provider.cm;

import io.softverbs.api.Gid;
import io.softverbs.provider.link.Peer;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The addresses of a loopback fabric or a simulation. Its devices have made-up addresses that a program cannot know in
 * advance, so "localhost" stands for whichever of them listens on the port.
 */
public final class FabricAddresses implements NetworkAddresses {
    private static final long IPV4_LOCALHOST = 0xFFFF_7F00_0001L;

    private final Map<Long, Set<Peer>> listeners = new HashMap<>();

    /** Of IPv4's loopback addresses only 127.0.0.1 is an alias, since {@code loop} devices have others of them. */
    @Override
    public boolean isAlias(InetAddress host) {
        Gid gid = Gid.of(host);
        return gid.isIpv4() ? gid.low() == IPV4_LOCALHOST : host.isLoopbackAddress();
    }

    @Override
    public boolean canReach(InetAddress own, InetAddress host) {
        return true;
    }

    @Override
    public synchronized void addListener(long serviceId, Peer device) {
        listeners.computeIfAbsent(serviceId, id -> new LinkedHashSet<>()).add(device);
    }

    @Override
    public synchronized void removeListener(long serviceId, Peer device) {
        Set<Peer> devices = listeners.get(serviceId);
        if (devices != null && devices.remove(device) && devices.isEmpty()) {
            listeners.remove(serviceId);
        }
    }

    @Override
    public synchronized @Nullable Peer findListener(long serviceId) {
        Set<Peer> devices = listeners.get(serviceId);
        return devices == null ? null : devices.iterator().next();
    }
}
