package io.softverbs.provider.link;

import io.softverbs.api.Errno;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/**
 * One TCP connection, as a non-blocking socket. It keeps no reference to a caller's buffer and queues nothing of its
 * own, so payload can move straight between the kernel and a region.
 */
public interface ByteStream {
    /** Starts the calls back. They never come during a call to this stream. */
    void start(Handler handler);

    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    /**
     * Fills the first {@code count} buffers, heap or direct, in turn from position to limit, and advances them.
     *
     * @return the bytes read; 0 if none have arrived; -1 once the peer has closed
     * @throws IOException if the connection was reset
     */
    long read(ByteBuffer[] targets, int count) throws IOException;

    /**
     * Takes what it can of the first {@code count} buffers, and advances them. If it takes less than all,
     * {@link Handler#onWritable} follows.
     *
     * @throws IOException if the connection was reset
     */
    long write(ByteBuffer[] sources, int count) throws IOException;

    /** Stops or resumes {@link Handler#onReadable}, for a reader that has no room. */
    void setReading(boolean reading);

    /** Asks for an IP traffic class on the packets that follow, where there are packets. */
    default void setTrafficClass(int trafficClass) {}

    /** Closes, after the bytes that it has taken. No call back follows. */
    void close();

    /** What a stream tells its owner. */
    interface Handler {
        /** A stream from {@link StreamNetwork#connect} is ready. */
        void onConnected();

        /** Such a stream could not connect, and is closed: ECONNREFUSED, EHOSTUNREACH or ETIMEDOUT. */
        void onConnectFailed(Errno errno, String reason);

        /**
         * There may be something to read; this repeats in each cycle for as long as there is.
         *
         * @return whether there was
         */
        boolean onReadable();

        void onWritable();
    }
}
