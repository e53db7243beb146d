package io.softverbs.provider.hca;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.TransportType;
import io.softverbs.api.rules.Transitions;
import io.softverbs.provider.link.LinkTraits;
import org.jspecify.annotations.Nullable;

/** The protocol behind a device's port. */
public interface Port {
    TransportType type();

    Gid gid();

    int lid();

    Mtu mtu();

    LinkTraits traits();

    /** Returns why the protocol lacks a capability and how to get it if there is a way, or null if it has it. */
    @Nullable
    String lacks(Capability capability);

    /**
     * Returns this port, or throws EOPNOTSUPP if only the connection manager can give its queue pairs a peer.
     *
     * @param subject the queue pair or GID that needs it, for the explanation
     */
    DatagramPort requireDatagrams(Object subject);

    /** Returns the GID of a vector that it can follow, or throws EINVAL. */
    default Gid checkVector(AddressVector vector) {
        Gid gid = Transitions.requireGid(vector);
        Transitions.checkVector(vector);
        requireDatagrams(gid).checkDestination(gid);
        return gid;
    }

    /** Returns what keeps it from talking to other stacks and how to mend that, or an empty string. */
    default String limitation() {
        return "";
    }

    /** The port has come up again. */
    default void onUp() {}

    void close();
}
