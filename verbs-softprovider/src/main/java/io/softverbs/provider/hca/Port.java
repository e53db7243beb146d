package io.softverbs.provider.hca;

import io.softverbs.api.Capability;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.TransportType;
import org.jspecify.annotations.Nullable;

/** The protocol behind a device's port. */
public interface Port {
    TransportType type();

    Gid gid();

    int lid();

    Mtu mtu();

    /** Returns why the protocol lacks a capability and how to get it if there is a way, or null if it has it. */
    @Nullable
    String lacks(Capability capability);

    /** Throws unless packets can go to this GID. */
    void checkDestination(Gid gid);

    /** Throws unless the application may move a queue pair to this state itself. */
    void checkMove(Qp qp, QueuePairState target);

    /** Returns the transport of a queue pair that is entering RTR. */
    Transport open(Qp qp);

    void attach(Gid group, Qp qp);

    void detach(Gid group, Qp qp);

    /** Returns what keeps it from talking to other stacks and how to mend that, or an empty string. */
    String limitation();

    /** The port has come up again. */
    default void onUp() {}

    void close();
}
