package io.softverbs.provider.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.epoll.EpollIoEvent;
import io.netty.channel.epoll.EpollIoHandle;
import io.netty.channel.epoll.EpollIoOps;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.unix.FileDescriptor;
import io.netty.util.UncheckedBooleanSupplier;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads an epoll datagram channel on demand, into one buffer. Netty tells the size of GRO segments only through a
 * channel's pipeline, so this stands between the selector and the channel, and tells the channel to read when it likes.
 */
final class EpollReader extends ChannelInboundHandlerAdapter implements LockOwnedLoop.Suspendable {
    private static final EpollIoEvent READABLE = () -> EpollIoOps.EPOLLIN;

    private final NettyIo io;
    private final Datagram inbox;
    private final EpollDatagramChannel channel;
    private @Nullable StandIn standIn;

    /** The stand-in's place in the selector. At first that is known only once it has been selected. */
    private @Nullable IoRegistration registration;

    private @Nullable IoHandle channelHandle;
    private @Nullable InetSocketAddress sender;
    private @Nullable Throwable failure;

    /** Registers the channel with the driver's loop. */
    EpollReader(NettyIo io, EpollDatagramChannel channel, Datagram inbox, SocketOwner owner) throws IOException {
        this.io = io;
        this.channel = channel;
        this.inbox = inbox;
        channel.config().setRecvByteBufAllocator(new OneBuffer(new GroBuffer(inbox)));
        channel.pipeline().addLast(this);
        io.loop.register(channel, handle -> {
            channelHandle = handle;
            standIn = new StandIn((EpollIoHandle) handle, owner);
            return standIn;
        });
    }

    /** See {@link UdpSocket#receive}. */
    @Nullable
    InetSocketAddress receive() throws IOException {
        sender = null;
        failure = null;
        inbox.length = 0;
        inbox.segmentSize = 0;
        Objects.requireNonNull(channelHandle).handle(null, READABLE);
        if (failure instanceof OutOfMemoryError) {
            // Netty allocates for each read. While the heap is full that loses packets, which the protocol resends.
            return null;
        }
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
        return sender;
    }

    /** Netty cannot make a registration watch again once it has watched nothing, so this cancels it. */
    @Override
    public void leaveSelector() {
        if (registration != null) {
            registration.cancel();
        }
    }

    @Override
    public void rejoinSelector() {
        if (registration != null && channel.isOpen()) {
            registration.cancel();
            registration = io.loop
                    .register(Objects.requireNonNull(standIn))
                    .syncUninterruptibly()
                    .getNow();
            registration.submit(EpollIoOps.EPOLLIN);
        }
    }

    /** Takes one or more segments. Those of one read lie in the buffer in order. */
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        DatagramPacket packet = (DatagramPacket) message;
        int length = packet.content().readableBytes();
        if (sender == null) {
            sender = packet.sender();
        }
        if (inbox.segmentSize == 0) {
            inbox.segmentSize = length;
        }
        inbox.length += length;
        packet.release();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        failure = cause;
    }

    /** What the selector sees in place of the channel. */
    @SuppressWarnings("try") // the signature of close is Netty's
    private final class StandIn implements EpollIoHandle {

        private final EpollIoHandle handle;
        private final SocketOwner owner;

        StandIn(EpollIoHandle handle, SocketOwner owner) {
            this.handle = handle;
            this.owner = owner;
        }

        @Override
        public FileDescriptor fd() {
            return handle.fd();
        }

        @Override
        public void handle(IoRegistration selected, IoEvent event) {
            registration = selected;
            io.onSelected(owner, SocketOwner.READABLE);
        }

        @Override
        public void close() throws Exception {
            handle.close();
        }
    }

    /** Gives each read the same buffer, and allows one read at a time. */
    private static final class OneBuffer extends DefaultMaxMessagesRecvByteBufAllocator {
        private final ByteBuf buffer;

        OneBuffer(ByteBuf buffer) {
            super(1);
            this.buffer = buffer;
        }

        @Override
        public RecvByteBufAllocator.ExtendedHandle newHandle() {
            return new MaxMessageHandle() {
                @Override
                public ByteBuf allocate(ByteBufAllocator unused) {
                    return buffer.clear().retain();
                }

                @Override
                public int guess() {
                    return buffer.capacity();
                }

                @Override
                public boolean continueReading(UncheckedBooleanSupplier maybeMore) {
                    return false;
                }
            };
        }
    }
}
