package io.softverbs.provider.iwarp;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.StreamNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.function.Function;

/**
 * Makes the connections of an iWARP port, for the connection manager. Every call, and every call back, is made under
 * the engine's lock, and no call back comes during a call to this interface or to a {@link Session}.
 */
public interface Mpa {
    /** The most private data in a request or a reply: what Linux takes, less the read depths. */
    int MAX_PRIVATE_DATA = 251;

    /** Returns the address that the device binds. */
    InetAddress address();

    /**
     * Listens on a TCP port, or on any free one given 0. Only a whole, valid request reaches {@code requests}, which
     * returns the observer of that session. Sessions that are silent, or not yet answered, are bounded in number and
     * time. Closing the listener ends the silent ones and leaves the rest.
     *
     * @throws VerbsException such as EADDRINUSE
     */
    StreamNetwork.Listener listen(int port, int backlog, Function<Request, Observer> requests);

    /**
     * Starts to connect a queue pair that is in RESET or INIT, from a local port or from any given 0. If it fails or
     * is rejected, the queue pair enters ERR.
     */
    Session connect(
            int localPort,
            InetSocketAddress remote,
            Qp qp,
            Parameters parameters,
            long timeoutNanos,
            Observer observer);

    /**
     * What one end tells the other. The depths are those of the end that sends them.
     *
     * @param responderResources the IRD: how many reads and atomics it serves at a time
     * @param initiatorDepth the ORD: how many it has outstanding
     */
    record Parameters(byte[] privateData, int responderResources, int initiatorDepth) {}

    /** One TCP connection, from its MPA request on. */
    interface Session {
        /** Returns the local address, which an initiator knows once it is established. */
        InetSocketAddress localAddress();

        InetSocketAddress remoteAddress();

        /** Returns what the peer's request or reply held. Revision 1 has no depths, and gives the device's limits. */
        Parameters peerParameters();

        /** Gives the packets that follow an IP traffic class; 0 leaves them as they are. */
        void setTrafficClass(int trafficClass);

        /**
         * Ends it at any stage, after the messages that have completed, and moves its queue pair to ERR. No call back
         * follows, and calling it again is harmless.
         */
        void close();
    }

    /** A session that a listener has taken, and that waits for an answer. */
    interface Request extends Session {
        /** Accepts it, and moves a queue pair from RESET or INIT to RTS. It does nothing once ended. */
        void accept(Qp qp, Parameters parameters);

        /** Refuses it and closes. No call back follows. */
        void reject(byte[] privateData);
    }

    /** What becomes of a session. Nothing follows any call but {@link #onEstablished}. */
    interface Observer {
        /** The queue pair is in RTS. Both ends are told. */
        void onEstablished();

        /** The peer refused the request; its private data is in {@link Session#peerParameters}. */
        void onRejected();

        /** It ended before it was established: ECONNREFUSED, EHOSTUNREACH, ETIMEDOUT or ECONNRESET. */
        void onFailed(Errno errno, String reason);

        /**
         * It ended after it was established: the peer closed or terminated, or the queue pair failed, was reset or
         * was closed. The queue pair has been flushed already.
         */
        void onDisconnected(String reason);
    }
}
