package io.softverbs.provider.cm;

import io.softverbs.provider.link.Peer;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** What IP addresses mean on the network of a device. The devices of one network share it, from any thread. */
public interface NetworkAddresses {
    /** Returns whether a host is only another name for a device, as "localhost" is where there are no sockets. */
    boolean isAlias(InetAddress host);

    /**
     * Returns whether a device with the address {@code own} can send to a host. It may ask the operating system, so
     * call it without the engine's lock.
     */
    boolean canReach(InetAddress own, InetAddress host);

    /** Notes that a RoCE device listens for a service, so that an alias can lead to it. */
    default void addListener(long serviceId, Peer device) {}

    default void removeListener(long serviceId, Peer device) {}

    /** Returns the device that has listened for a service the longest, or null if none is known. */
    default @Nullable Peer findListener(long serviceId) {
        return null;
    }
}
