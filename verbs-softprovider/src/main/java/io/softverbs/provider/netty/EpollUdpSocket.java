package io.softverbs.provider.netty;

import io.netty.channel.ChannelException;
import io.netty.channel.DefaultSelectStrategyFactory;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.unix.Socket;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * UDP on Netty's epoll transport, with GSO and GRO. It sends on the channel's socket itself, which spares each send an
 * envelope, a promise and a queue entry. Only this class and {@link EpollReader} need the optional epoll classes.
 */
final class EpollUdpSocket implements UdpSocket {
    private static final int SOL_IP = 0;
    private static final int IP_TOS = 1;
    private static final int IP_MTU_DISCOVER = 10;
    private static final int IP_MULTICAST_TTL = 33;
    private static final int IP_MULTICAST_ALL = 49;
    private static final int SOL_IPV6 = 41;
    private static final int IPV6_MULTICAST_HOPS = 18;
    private static final int IPV6_MTU_DISCOVER = 23;
    private static final int IPV6_TCLASS = 67;
    private static final int PMTUDISC_DO = 2;
    private static final int SOL_UDP = 17;
    private static final int UDP_NO_CHECK6_RX = 102;
    private static final int UDP_SEGMENT = 103;
    private static final int UDP_GRO = 104;

    // Every kernel that has GSO takes this many.
    private static final int MAX_SEGMENTS = 64;

    private final NettyIo io;
    private final EpollDatagramChannel channel;
    private final Socket socket;
    private final EpollReader reader;
    private final boolean ipv4;
    private final int port;
    private final int receiveCapacity;
    private final int maxSegments;
    private final boolean receivesRuns;

    /** The socket's UDP_SEGMENT: what is longer gets cut, and 0 cuts nothing. */
    private int cutAt;

    private EpollUdpSocket(
            NettyIo io, EpollDatagramChannel channel, Settings settings, Datagram inbox, SocketOwner owner)
            throws IOException {
        this.io = io;
        this.channel = channel;
        ipv4 = settings.isIpv4();
        socket = (Socket) channel.fd();
        configure(socket, settings);
        maxSegments = trySet(socket, UDP_SEGMENT, 0) ? MAX_SEGMENTS : 1;
        receivesRuns = trySet(socket, UDP_GRO, 1);
        if (receivesRuns) {
            channel.config().setUdpGro(true);
        }
        reader = new EpollReader(io, channel, inbox, owner);
        io.loop.complete(channel.bind(settings.address()));
        channel.config().setNetworkInterface(settings.link());
        if (settings.isGroup()) {
            io.loop.complete(channel.joinGroup(settings.address(), settings.link()));
        }
        port = channel.localAddress().getPort();
        receiveCapacity = socket.getReceiveBufferSize();
    }

    static IoHandlerFactory handlerFactory() {
        return EpollIoHandler.newFactory(64, DefaultSelectStrategyFactory.INSTANCE);
    }

    static UdpSocket open(NettyIo io, Settings settings, Datagram inbox, SocketOwner owner) throws IOException {
        EpollDatagramChannel channel = null;
        io.loop.lockSelector();
        try {
            channel = new EpollDatagramChannel(
                    settings.isIpv4() ? SocketProtocolFamily.INET : SocketProtocolFamily.INET6);
            return new EpollUdpSocket(io, channel, settings, inbox, owner);
        } catch (IOException | ChannelException e) {
            if (channel != null) {
                close(io, channel);
            }
            throw e instanceof IOException cause ? cause : new IOException(e.getMessage(), e);
        } finally {
            io.loop.unlockSelector();
        }
    }

    private static void configure(Socket socket, Settings settings) throws IOException {
        // Linux doubles these.
        socket.setReceiveBufferSize(settings.receiveBuffer() / 2);
        socket.setSendBufferSize(USEFUL_BUFFER_BYTES / 2);
        socket.setReuseAddress(settings.isGroup());
        if (settings.isIpv4()) {
            // With DF always set, an unconnected socket numbers the packets of each send from 0.
            socket.setIntOpt(SOL_IP, IP_MTU_DISCOVER, PMTUDISC_DO);
            if (settings.isGroup()) {
                socket.setIntOpt(SOL_IP, IP_MULTICAST_ALL, 0);
            }
        } else {
            socket.setIntOpt(SOL_IPV6, IPV6_MTU_DISCOVER, PMTUDISC_DO);
            // RoCE stacks leave the UDP checksum out, since the ICRC covers the same bytes.
            socket.setIntOpt(SOL_UDP, UDP_NO_CHECK6_RX, 1);
        }
    }

    /** Sets a UDP option, and returns false on a kernel that lacks it. */
    private static boolean trySet(Socket socket, int option, int value) {
        try {
            socket.setIntOpt(SOL_UDP, option, value);
            return true;
        } catch (IOException | ChannelException e) {
            return false;
        }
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
        return maxSegments;
    }

    @Override
    public boolean receivesRuns() {
        return receivesRuns;
    }

    @Override
    public void mark(int trafficClass, int multicastHops) throws IOException {
        socket.setIntOpt(ipv4 ? SOL_IP : SOL_IPV6, ipv4 ? IP_TOS : IPV6_TCLASS, trafficClass);
        socket.setIntOpt(ipv4 ? SOL_IP : SOL_IPV6, ipv4 ? IP_MULTICAST_TTL : IPV6_MULTICAST_HOPS, multicastHops);
    }

    @Override
    public String limitation() {
        return "";
    }

    @Override
    public @Nullable InetSocketAddress receive() throws IOException {
        return reader.receive();
    }

    @Override
    public boolean send(ByteBuffer buffer, int from, int to, int segmentSize, InetSocketAddress destination)
            throws IOException {
        boolean several = to - from > segmentSize;
        if (several ? cutAt != segmentSize : cutAt != 0 && cutAt < segmentSize) {
            setCut(several ? segmentSize : 0);
        }
        try {
            return socket.sendTo(buffer, from, to, destination.getAddress(), destination.getPort()) > 0;
        } catch (IOException e) {
            // A route that cannot do GSO refuses even single packets while the option is set.
            if (cutAt != 0) {
                setCut(0);
            }
            throw e;
        }
    }

    @Override
    public void suspendSelecting() {
        io.loop.suspend(reader);
    }

    private void setCut(int bytes) throws IOException {
        socket.setIntOpt(SOL_UDP, UDP_SEGMENT, bytes);
        cutAt = bytes;
    }

    @Override
    public void close() {
        io.loop.lockSelector();
        try {
            reader.leaveSelector();
            close(io, channel);
        } finally {
            io.loop.unlockSelector();
        }
    }

    private static void close(NettyIo io, EpollDatagramChannel channel) {
        if (channel.isRegistered()) {
            io.loop.lockSelector();
            try {
                channel.unsafe().close(channel.voidPromise());
                io.loop.runTasks();
            } finally {
                io.loop.unlockSelector();
            }
        } else {
            channel.unsafe().closeForcibly();
        }
    }
}
