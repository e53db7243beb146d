package io.softverbs.provider.link;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/** The TCP of one device. Every call, and every call back, is made under the engine's lock. */
public interface StreamNetwork {
    /** Returns the address that it binds. */
    InetAddress address();

    default LinkTraits traits() {
        return LinkTraits.LOSSLESS;
    }

    /** Returns how many bytes of a stream one TCP segment carries. A network that is not IP has no such limit. */
    default int maxSegmentBytes() {
        return Integer.MAX_VALUE;
    }

    /**
     * Listens on a port, or on any free one given 0.
     *
     * @param acceptor takes each new stream, and must {@linkplain ByteStream#start start} or close it
     * @throws VerbsException such as EADDRINUSE
     */
    Listener listen(int port, int backlog, Consumer<ByteStream> acceptor);

    /** Starts to connect from a local port, or from any given 0. The stream's handler is told the outcome. */
    ByteStream connect(int localPort, InetSocketAddress remote);

    /** Closes every listener and stream. */
    void close();

    /** A listening port. */
    interface Listener {
        int port();

        void close();
    }
}
