package io.softverbs.provider.netty;

/**
 * The owner of a socket. The selector only notes that the socket is ready, and {@link NettyIo} calls the owner
 * afterwards, so the protocols never run inside Netty and may open and close sockets as they like.
 */
abstract class SocketOwner {
    static final int READABLE = 1;

    /** Writable, connected, or with a connection to accept. */
    static final int OTHERWISE_READY = 2;

    /** What it has yet to be told. It is in the driver's queue while this is not 0. */
    int pending;

    boolean closed;

    /** Reads a bounded amount, and returns how many things there were. It is also called when there may be none. */
    int read() {
        return 0;
    }

    void onReady() {}
}
