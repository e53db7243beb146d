package io.softverbs.provider.netty;

import io.netty.channel.IoEvent;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoEvent;
import io.netty.channel.nio.NioIoHandle;
import io.netty.channel.nio.NioIoOps;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;

/** Puts one of the JDK's channels on Netty's selector. Being non-blocking, the channel survives an interrupt. */
final class NioHandle implements NioIoHandle, LockOwnedLoop.Suspendable {
    private final NettyIo io;
    private final SelectableChannel channel;
    private final SocketOwner owner;
    private final IoRegistration registration;
    private int interest;

    NioHandle(NettyIo io, SelectableChannel channel, SocketOwner owner) throws IOException {
        this.io = io;
        this.channel = channel;
        this.owner = owner;
        channel.configureBlocking(false);
        Future<IoRegistration> registered = io.loop.register(this);
        io.loop.complete(registered);
        registration = registered.getNow();
    }

    /** Starts or stops watching for one of {@link SelectionKey}'s operations. */
    void watch(int operation, boolean wanted) {
        int next = wanted ? interest | operation : interest & ~operation;
        if (next != interest) {
            interest = next;
            io.loop.lockSelector();
            try {
                registration.submit(NioIoOps.valueOf(next));
            } finally {
                io.loop.unlockSelector();
            }
        }
    }

    /** Stops watching it until the background thread next sleeps. It must be watched for reading alone. */
    void suspendReading() {
        io.loop.suspend(this);
        // The JDK tells the kernel only at the next selection.
        io.loop.selectNow();
    }

    @Override
    public void leaveSelector() {
        registration.submit(NioIoOps.NONE);
    }

    @Override
    public void rejoinSelector() {
        if (registration.isValid()) {
            registration.submit(NioIoOps.READ);
        }
    }

    @Override
    public SelectableChannel selectableChannel() {
        return channel;
    }

    @Override
    public void handle(IoRegistration unused, IoEvent event) {
        int ready = ((NioIoEvent) event).ops().value();
        if ((ready & SelectionKey.OP_READ) != 0) {
            io.onSelected(owner, SocketOwner.READABLE);
        }
        if ((ready & ~SelectionKey.OP_READ) != 0) {
            io.onSelected(owner, SocketOwner.OTHERWISE_READY);
        }
    }

    /** Closes the channel. The JDK keeps its descriptor, and so its port, until the next selection. */
    @Override
    public void close() {
        io.loop.lockSelector();
        try {
            registration.cancel();
            Sockets.discard(channel);
        } finally {
            io.loop.unlockSelector();
        }
    }

    /** Closes the channel, and frees its port before returning. */
    void closeNow() {
        close();
        io.loop.selectNow();
    }
}
