package io.softverbs.ibverbs;

import io.softverbs.api.LinkLayer;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import java.net.Inet6Address;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** Says why a peer could not be reached or connected. */
final class FailedConnections {
    private static final int LOOKUP_NO_LISTENER = 1;

    private FailedConnections() {}

    /** Returns why an address is out of reach whatever the network does, or null. */
    static @Nullable String obstacleTo(IbvConnectionId id, InetAddress own, InetAddress host, int lid) {
        if (host.isMulticastAddress() && id.portSpace() == PortSpace.TCP) {
            return "it is a multicast group";
        }
        if (host instanceof Inet6Address != own instanceof Inet6Address) {
            return "it is of another IP version than " + own.getHostAddress();
        }
        return lid != 0 && id.device().linkLayer() == LinkLayer.ETHERNET
                ? "an adapter sends only to the standard port, not to an emulated device on UDP port " + lid
                : null;
    }

    static String unreachable(IbvConnectionId id, String reason) {
        return id.progress.remote + " is unreachable from " + id.device() + ": " + reason;
    }

    static String notSetUp(IbvConnectionId id, String reason) {
        return "the connection with " + id.progress.remote + " could not be set up: " + reason;
    }

    /** Explains REJECTED, UNREACHABLE or CONNECT_ERROR, whose status is an errno negated or the peer's reason. */
    static String ofEvent(IbvConnectionId id, ConnectionEvent.Type type, int status) {
        ServiceAddress remote = id.progress.remote;
        String said = status < 0 ? SystemErrors.describe(-status) : "reason " + status;
        if (type == ConnectionEvent.Type.REJECTED) {
            return remote + " rejected the connection: "
                    + switch (status) {
                        case ConnectionEvent.NO_LISTENER -> "nothing listens there";
                        case ConnectionEvent.REFUSED -> "its application or its full backlog refused";
                        default -> said;
                    };
        }
        if (id.portSpace() == PortSpace.UDP && status > 0) {
            return status == LOOKUP_NO_LISTENER
                    ? unreachable(id, "nothing listens there")
                    : remote + " refused the lookup";
        }
        return type == ConnectionEvent.Type.UNREACHABLE ? unreachable(id, said) : notSetUp(id, said);
    }
}
