package io.softverbs.provider.netty;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketOption;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import org.jspecify.annotations.Nullable;

/** UDP on the JDK's sockets: one packet a call. */
final class NioUdpSocket implements UdpSocket {
    private static final String SYSTEM = System.getProperty("os.name", "");

    // Linux doubles the size that it is asked for, and the JDK halves what Linux reports.
    private static final int KERNEL_FACTOR = SYSTEM.equals("Linux") ? 2 : 1;

    private static final String EPOLL =
            "put io.netty:netty-transport-native-epoll on the class path (Linux) and leave out io=nio";

    private final DatagramChannel channel;
    private final Datagram inbox;
    private final NioHandle handle;
    private final int port;
    private final int receiveCapacity;
    private final String limitation;

    NioUdpSocket(NettyIo io, Settings settings, Datagram inbox, SocketOwner owner) throws IOException {
        this.inbox = inbox;
        channel = DatagramChannel.open(Sockets.familyOf(settings.address().getAddress()));
        try {
            channel.setOption(StandardSocketOptions.SO_RCVBUF, settings.receiveBuffer() / KERNEL_FACTOR);
            channel.setOption(StandardSocketOptions.SO_SNDBUF, USEFUL_BUFFER_BYTES / KERNEL_FACTOR);
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, settings.isGroup());
            limitation = describeLimitation(settings.isIpv4(), forbidFragments(channel));
            // Windows refuses to bind a group's address, but gives a socket only the groups that it has joined.
            channel.bind(
                    settings.isGroup() && SYSTEM.startsWith("Windows")
                            ? new InetSocketAddress(settings.address().getPort())
                            : settings.address());
            channel.setOption(StandardSocketOptions.IP_MULTICAST_IF, settings.link());
            if (settings.isGroup()) {
                channel.join(settings.address().getAddress(), settings.link());
            }
            port = ((InetSocketAddress) channel.getLocalAddress()).getPort();
            receiveCapacity = channel.getOption(StandardSocketOptions.SO_RCVBUF) * KERNEL_FACTOR;
            handle = new NioHandle(io, channel, owner);
        } catch (IOException e) {
            Sockets.discard(channel);
            throw e;
        }
        handle.watch(SelectionKey.OP_READ, true);
    }

    /** Sets IP_DONTFRAGMENT, and returns false on a JDK that lacks it. */
    @SuppressWarnings("unchecked") // that option is a Boolean
    private static boolean forbidFragments(DatagramChannel channel) throws IOException {
        for (SocketOption<?> option : channel.supportedOptions()) {
            if (option.name().equals("IP_DONTFRAGMENT")) {
                channel.setOption((SocketOption<Boolean>) option, true);
                return true;
            }
        }
        return false;
    }

    private static String describeLimitation(boolean ipv4, boolean unfragmented) {
        String only = "this device reaches only other softverbs devices, because ";
        if (!SYSTEM.equals("Linux")) {
            return ipv4
                    ? "this device may reach only other softverbs devices, because the ICRC covers the IPv4"
                            + " identification, which is known to be predictable only on Linux"
                    : only + "Linux's rxe sends IPv6 without a UDP checksum, and NIO cannot receive that";
        }
        if (!ipv4) {
            return only + "Linux's rxe sends IPv6 without a UDP checksum, and NIO cannot receive that; " + EPOLL;
        }
        return unfragmented
                ? ""
                : only + "the ICRC covers the IPv4 identification, which NIO cannot fix on JDK "
                        + Runtime.version().feature() + "; run on JDK 25, or " + EPOLL;
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public int receiveCapacity() {
        return receiveCapacity;
    }

    @Override
    public int maxSegments() {
        return 1;
    }

    @Override
    public void mark(int trafficClass, int multicastHops) throws IOException {
        channel.setOption(StandardSocketOptions.IP_TOS, trafficClass);
        channel.setOption(StandardSocketOptions.IP_MULTICAST_TTL, multicastHops);
    }

    @Override
    public String limitation() {
        return limitation;
    }

    @Override
    public @Nullable InetSocketAddress receive() throws IOException {
        InetSocketAddress sender = (InetSocketAddress) channel.receive(inbox.buffer.clear());
        inbox.length = inbox.buffer.position();
        inbox.segmentSize = inbox.length;
        return sender;
    }

    @Override
    public boolean send(ByteBuffer buffer, int from, int to, int segmentSize, InetSocketAddress destination)
            throws IOException {
        try {
            return channel.send(buffer.limit(to).position(from), destination) > 0;
        } finally {
            buffer.clear();
        }
    }

    @Override
    public void suspendSelecting() {
        handle.suspendReading();
    }

    @Override
    public void close() {
        handle.closeNow();
    }
}
