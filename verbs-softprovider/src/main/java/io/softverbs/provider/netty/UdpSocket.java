package io.softverbs.provider.netty;

import io.softverbs.provider.link.PacketLink;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A bound, unconnected, non-blocking UDP socket. Only an unconnected one has an IPv4 identification that can be known. */
interface UdpSocket {
    /** What to ask for by default. The host caps it. */
    int USEFUL_BUFFER_BYTES = 8 << 20;

    /**
     * How to open a socket.
     *
     * @param address what to bind; a multicast group is joined too, and shares its port
     * @param link the interface for multicast
     * @param receiveBuffer as the kernel reports it
     */
    record Settings(InetSocketAddress address, NetworkInterface link, int receiveBuffer) {
        boolean isGroup() {
            return address.getAddress().isMulticastAddress();
        }

        boolean isIpv4() {
            return address.getAddress() instanceof Inet4Address;
        }
    }

    int port();

    /** Returns the size of the receive buffer, as the kernel reports it. */
    int receiveCapacity();

    /** Returns how many packets one {@link #send} can take. */
    int maxSegments();

    /** Returns whether one {@link #receive} can bring all the packets of one send (GRO). */
    default boolean receivesRuns() {
        return false;
    }

    /** Sets these fields of the IP header for what is sent from now on. */
    void mark(int trafficClass, int multicastHops) throws IOException;

    /** See {@link PacketLink#limitation}. */
    String limitation();

    /** Reads into the {@link Datagram} that it was opened with, and returns the sender, or null if nothing has arrived. */
    @Nullable
    InetSocketAddress receive() throws IOException;

    /**
     * Sends a range of a direct buffer, cut into packets of {@code segmentSize}; packet i has IPv4 identification i.
     *
     * @return false if the socket has no room, and took none of it
     */
    boolean send(ByteBuffer buffer, int from, int to, int segmentSize, InetSocketAddress destination)
            throws IOException;

    /**
     * Lets the selector ignore it until the background thread next sleeps. A socket that is watched costs both its ends a
     * wake-up call for each packet, even if no thread waits.
     */
    default void suspendSelecting() {}

    void close();
}
