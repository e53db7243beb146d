package io.softverbs.provider.cm;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Port;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The connection manager of one device: its channels and ids, whatever the transport. */
final class ConnectionManager {
    private static final int MAX_OBJECTS = 1 << 17;
    // The depths travel as single bytes.
    private static final int MAX_DEPTH = 255;

    final DeviceHandle device;
    final Hca hca;
    final Port port;
    final CmProtocol protocol;
    final Set<CmId> ids = new LinkedHashSet<>();
    final Set<EventChannelHandle> channels = new LinkedHashSet<>();

    private final NetworkAddresses addresses;
    private final InetAddress ownHost;

    ConnectionManager(DeviceHandle device, CmProtocol protocol, NetworkAddresses addresses) {
        this.device = device;
        hca = device.hca();
        port = device.port();
        this.protocol = protocol;
        this.addresses = addresses;
        ownHost = port.gid().toInetAddress();
    }

    /** Runs a verb under the engine's lock. */
    <T> T call(Supplier<T> verb) {
        hca.observer().onVerb();
        hca.engine().lock();
        try {
            return verb.get();
        } finally {
            hca.engine().unlock();
        }
    }

    void run(Runnable verb) {
        hca.observer().onVerb();
        hca.engine().lock();
        try {
            verb.run();
        } finally {
            hca.engine().unlock();
        }
    }

    EventChannelHandle createChannel() {
        requireRoom(channels, "event channels");
        EventChannelHandle channel = new EventChannelHandle(this);
        channels.add(channel);
        return channel;
    }

    CmId createId(EventChannelHandle channel, PortSpace space) {
        requireAlive();
        if (space == PortSpace.UDP) {
            device.require(Capability.UD, "the UDP port space");
        }
        requireRoom(ids, "ids");
        return new CmId(this, channel, space);
    }

    boolean hasRoomForId() {
        return ids.size() < MAX_OBJECTS;
    }

    private void requireRoom(Set<?> objects, String name) {
        if (objects.size() >= MAX_OBJECTS) {
            throw new VerbsException(Errno.ENOMEM, hca.name() + " has " + MAX_OBJECTS + " " + name + ", its limit");
        }
    }

    void requireAlive() {
        if (hca.isDead()) {
            throw new VerbsException(Errno.EIO, hca.name() + " was killed; all that is left to do is to close the id");
        }
    }

    int maxResponderResources() {
        return Math.min(MAX_DEPTH, hca.profile().limit(Limit.MAX_QP_RD_ATOM));
    }

    int maxInitiatorDepth() {
        return Math.min(MAX_DEPTH, hca.profile().limit(Limit.MAX_QP_INIT_RD_ATOM));
    }

    ServiceAddress addressOf(int portNumber) {
        return new ServiceAddress(ownHost, portNumber, port.lid());
    }

    /** Throws EADDRNOTAVAIL unless an address names this device. */
    void checkLocal(ServiceAddress address) {
        InetAddress host = address.host();
        boolean own = host.isAnyLocalAddress() || Gid.of(host).equals(port.gid()) || addresses.isAlias(host);
        if (!own || (address.lid() != 0 && address.lid() != port.lid())) {
            throw new VerbsException(
                    Errno.EADDRNOTAVAIL,
                    address + " is not on " + hca.name() + ", which binds only " + addressOf(address.port()));
        }
    }

    /** Returns the host that an address names: the wildcard stands for this device. Any thread may call it. */
    InetAddress hostOf(ServiceAddress address) {
        return address.host().isAnyLocalAddress() ? ownHost : address.host();
    }

    /** Returns whether the network has a way from this device to a host. Call it without the engine's lock. */
    boolean canReach(InetAddress host) {
        return addresses.canReach(ownHost, host);
    }

    /** Returns why nothing can be sent to a host, or null if it may be, given what {@link #canReach} said of it. */
    @Nullable
    String obstacleTo(InetAddress host, boolean reachable) {
        if (host.isMulticastAddress()) {
            return "it is a multicast group";
        }
        if (Gid.of(host).isIpv4() != port.gid().isIpv4()) {
            return "it is not of the same IP version as the device's address, " + ownHost.getHostAddress();
        }
        if (!reachable) {
            return "the device is bound to the loopback address " + ownHost.getHostAddress()
                    + "; open it on an address that routes there";
        }
        return null;
    }

    /** Returns the channels, and the ids other than requests that the application has yet to fetch. */
    List<AutoCloseable> openObjects() {
        List<AutoCloseable> open = new ArrayList<>(channels);
        ids.stream().filter(CmId::isHandedOut).forEach(id -> open.add(id.handle));
        return open;
    }

    void onDeviceKilled() {
        for (CmId id : List.copyOf(ids)) {
            id.onDeviceRemoved();
        }
        protocol.close();
    }

    /**
     * Closes every id and channel. Each id takes the lock anew, so that its DREQ or REJ leaves before the next is made.
     */
    void close() {
        List<CmId> all = call(() -> {
            List.copyOf(channels).forEach(EventChannelHandle::shut);
            return List.copyOf(ids);
        });
        for (CmId id : all) {
            run(id::close);
        }
        run(protocol::close);
    }
}
