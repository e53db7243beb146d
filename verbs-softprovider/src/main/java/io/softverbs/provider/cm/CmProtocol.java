package io.softverbs.provider.cm;

import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;

/** The protocol that makes a manager's connections. Every call is made under the engine's lock. */
public interface CmProtocol {
    /** The messages that can hold private data. */
    enum Step {
        CONNECT,
        ACCEPT,
        REJECT
    }

    int privateDataLimit(PortSpace space, Step step);

    /** Takes a port for an id, or any free one given 0, and returns it. */
    int bind(CmId id, int port);

    /** Returns a port for an id that is about to connect, or 0 if connecting will pick one. */
    int bindToConnect(CmId id);

    /** An id has begun to listen on its port. */
    default void onListening(CmId id) {}

    /** Frees whatever port an id has taken. */
    void unbind(CmId id);

    /** Returns the address at which a peer is really to be found. */
    ServiceAddress locate(PortSpace space, ServiceAddress remote);

    /** Starts to connect. The outcome reaches the id later, never during this call. */
    CmSession connect(CmId id, LocalParameters parameters);

    /** Drops what remains of the connections of closed ids. */
    void close();
}
