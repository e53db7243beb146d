package io.softverbs.provider.hca;

import io.softverbs.api.Gid;

/** What a port adds that sends packets to any GID, as RoCE does: the application can then name its peers itself. */
public interface DatagramPort extends Port {
    /** Throws unless packets can go to this GID. */
    void checkDestination(Gid gid);

    /** Returns the transport of a queue pair that is entering RTR. */
    Transport open(Qp qp);

    void attach(Gid group, Qp qp);

    void detach(Gid group, Qp qp);

    @Override
    default DatagramPort requireDatagrams(Object subject) {
        return this;
    }
}
