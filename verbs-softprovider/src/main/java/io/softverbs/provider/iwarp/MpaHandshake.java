package io.softverbs.provider.iwarp;

import io.softverbs.api.Access;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.ByteStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What both ends do to set a connection up (RFC 5044, section 7.1): read the peer's MPA frame, hand the stream to a
 * queue pair, and tell the connection manager what becomes of it.
 */
abstract sealed class MpaHandshake implements Mpa.Session, FrameStream.Handler permits MpaInitiator, MpaResponder {
    final IwarpPort port;
    final FrameStream stream;

    private final InetSocketAddress remote;
    private final boolean awaitsReply;
    private final Timer timer = new Timer() {
        @Override
        protected void expire() {
            onTimeout();
        }
    };
    private InetSocketAddress local;
    private Mpa.@Nullable Observer observer;
    // Null until TCP has connected.
    private @Nullable PeerNotes notes;
    private @Nullable ByteBuffer incoming;
    private @Nullable MpaFrame peersFrame;
    private @Nullable Qp qp;
    private @Nullable IwarpTransport transport;
    private long timeoutNanos;
    private boolean reportedEstablished;
    private boolean ended;

    MpaHandshake(IwarpPort port, ByteStream socket, InetSocketAddress remote, boolean awaitsReply) {
        this.port = port;
        this.remote = remote;
        this.awaitsReply = awaitsReply;
        local = new InetSocketAddress(port.address(), 0);
        stream = new FrameStream(port, socket, this);
        port.onHandshakeStarted(this);
    }

    /** Takes the peer's whole request or reply. */
    abstract void onPeersFrame(MpaFrame frame);

    /** The first FPDU has arrived. */
    abstract void onFirstFpdu();

    /** The time given to {@link #startTimer} has passed. */
    abstract void onTimeout();

    @Override
    public final InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public final InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public final Mpa.Parameters peerParameters() {
        MpaFrame frame = peersFrame();
        return new Mpa.Parameters(
                frame.privateData(),
                frame.ird(port.hca.profile().limit(Limit.MAX_QP_INIT_RD_ATOM)),
                frame.ord(port.hca.profile().limit(Limit.MAX_QP_RD_ATOM)));
    }

    @Override
    public final void setTrafficClass(int trafficClass) {
        if (trafficClass != 0 && !ended) {
            stream.socket.setTrafficClass(trafficClass);
        }
    }

    final MpaFrame peersFrame() {
        return Objects.requireNonNull(peersFrame);
    }

    final PeerNotes notes() {
        return Objects.requireNonNull(notes);
    }

    final IwarpTransport transport() {
        return Objects.requireNonNull(transport);
    }

    final boolean hasEnded() {
        return ended;
    }

    final void reportTo(Mpa.Observer newObserver) {
        observer = newObserver;
    }

    /** Names the queue pair that fails if the handshake does. */
    final void reserve(Qp newQp) {
        qp = newQp;
    }

    final void onTcpConnected() {
        local = stream.socket.localAddress();
        notes = new PeerNotes(port.refusalNotes, local, remote);
    }

    final void startTimer(long nanos) {
        timeoutNanos = nanos;
        port.hca.engine().arm(timer, Math.min(nanos, Engine.FOREVER / 4));
    }

    final void stopTimer() {
        timer.disarm();
    }

    /** Reads no further than the frame's end, so that what follows is left for the queue pair. */
    @Override
    public final boolean onReadable() {
        if (incoming == null) {
            incoming = ByteBuffer.allocate(MpaFrame.HEADER_BYTES + MpaFrame.MAX_BODY_BYTES)
                    .limit(MpaFrame.HEADER_BYTES);
        }
        ByteBuffer bytes = incoming;
        long count = stream.read(bytes);
        if (count == 0) {
            return false;
        }
        String awaited = awaitsReply ? "MPA reply" : "MPA request";
        String fault = MpaFrame.findFault(bytes, awaitsReply);
        if (peersFrame != null) {
            failBecausePeer((count < 0 ? "gave up" : "sent data") + " before its request was answered");
        } else if (count < 0) {
            failBecausePeer("closed the connection after " + bytes.position() + " bytes of its " + awaited);
        } else if (fault != null) {
            failBecausePeer("sent no valid " + awaited + ": " + fault);
        } else if (!bytes.hasRemaining() && bytes.limit() < MpaFrame.length(bytes)) {
            bytes.limit(MpaFrame.length(bytes));
        } else if (!bytes.hasRemaining()) {
            incoming = null;
            peersFrame = MpaFrame.decode(bytes, awaitsReply);
            onPeersFrame(peersFrame);
        }
        return true;
    }

    /**
     * Gives the stream to a queue pair and moves that to RTS. It sends nothing before {@link
     * IwarpTransport#startSending}.
     *
     * @param readyMessages what the peer's first FPDU may be, if it is to say that it is ready
     */
    final void establish(Qp target, boolean crc, Set<ReadyMessage> readyMessages, int ird, int ord) {
        qp = target;
        incoming = null;
        IwarpTransport created = new IwarpTransport(port, this, target, crc, readyMessages);
        transport = created;
        stream.handTo(created);
        target.establish(
                created,
                new QueuePairAttributes()
                        .access(EnumSet.of(Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC))
                        .responderResources(ird)
                        .initiatorDepth(ord));
    }

    @Override
    public final void close() {
        observer = null;
        end("the application disconnected it");
    }

    /** Ends it before it was established, over something that the peer did. */
    final void failBecausePeer(String deed) {
        fail(Errno.ECONNRESET, describePeer() + " " + deed);
    }

    /** Ends it before it was established, because something did not happen in time. */
    final void failOnTimeout(String missed) {
        fail(Errno.ETIMEDOUT, missed + " within " + timeoutNanos / 1_000_000 + " ms");
    }

    /** Ends it before it was established. */
    final void fail(Errno errno, String reason) {
        if (observer == null) {
            port.hca.log().warn("a connection to port " + local.getPort() + " was dropped: " + reason);
        }
        end(reason);
        report(listener -> listener.onFailed(errno, reason));
    }

    /** The queue pair has failed, or was reset or closed. */
    final void onTransportStopped(String reason) {
        if (ended) {
            return;
        }
        qp = null;
        end(reason);
        if (reportedEstablished) {
            report(listener -> listener.onDisconnected(reason));
        } else {
            report(listener -> listener.onFailed(Errno.ECONNRESET, reason));
        }
    }

    /** Fails the queue pair and closes the stream, without telling the observer. */
    void end(String reason) {
        if (ended) {
            return;
        }
        ended = true;
        port.hca.engine().remove(timer);
        port.onHandshakeEnded(this);
        if (qp != null && (transport != null || IwarpPort.isConnectable(qp))) {
            qp.fail(reason);
        }
        if (notes == null) {
            stream.close();
        } else {
            notes.close();
            stream.finish();
        }
    }

    final void reportEstablished() {
        if (!reportedEstablished) {
            reportedEstablished = true;
            report(Mpa.Observer::onEstablished);
        }
    }

    /** Tells the observer from a task, since the caller may be in the middle of a verb or of a flush. */
    final void report(Consumer<Mpa.Observer> call) {
        port.hca.engine().schedule(new Task() {
            @Override
            protected void run() {
                if (observer != null) {
                    call.accept(observer);
                }
            }
        });
    }

    final String describePeer() {
        return "the peer at " + IwarpPort.show(remote);
    }
}
