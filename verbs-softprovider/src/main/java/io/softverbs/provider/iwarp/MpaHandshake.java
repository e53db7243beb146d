package io.softverbs.provider.iwarp;

import io.softverbs.api.Access;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.provider.Profile;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.ByteStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One stream's MPA exchange, in either role, and afterwards its tie to the connection manager. */
final class MpaHandshake extends Timer implements Mpa.Session, ByteStream.Handler {
    private static final long SECOND = 1_000_000_000;
    private static final long PEER_NANOS = 10 * SECOND;
    private static final long ANSWER_NANOS = 60 * SECOND;
    // Linux misses a frame that comes right on its reply, until more bytes follow. So an initiator pauses before its
    // first frame, and sends one more to a peer that stays silent.
    private static final long INITIATOR_PAUSE_NANOS = SECOND / 200;
    private static final long REMINDER_NANOS = SECOND / 4;
    // RFC 5044 has the responder wait for the first frame, but Linux's programs expect it to be able to send first.
    // Linux resets the stream if it finds bytes behind the reply, so the wait is cut short only after this long.
    private static final long RESPONDER_PAUSE_NANOS = SECOND / 4;

    private enum Stage {
        CONNECTING,
        AWAITING_REPLY,
        AWAITING_REQUEST,
        AWAITING_ANSWER,
        /** The queue pair is in RTS, but may not send yet. */
        PAUSED,
        OPEN,
        ENDED
    }

    final Wire wire;

    private final IwarpPort port;
    private final InetSocketAddress remote;
    private final @Nullable Acceptor acceptor;
    private InetSocketAddress local;
    private Stage stage;
    private Mpa.@Nullable Observer observer;
    private @Nullable ByteBuffer incoming;
    private @Nullable MpaFrame ours;
    private @Nullable MpaFrame theirs;
    private @Nullable Qp qp;
    private @Nullable IwarpTransport connection;
    private long timeoutNanos = PEER_NANOS;
    private boolean reportedEstablished;

    /** Starts as the responder. */
    MpaHandshake(IwarpPort port, ByteStream stream, Acceptor acceptor) {
        this(port, stream, stream.remoteAddress(), acceptor, Stage.AWAITING_REQUEST);
        register();
        port.hca.engine().arm(this, timeoutNanos);
    }

    /** Starts as the initiator, on a stream that is connecting. */
    MpaHandshake(IwarpPort port, ByteStream stream, InetSocketAddress remote) {
        this(port, stream, remote, null, Stage.CONNECTING);
    }

    private MpaHandshake(
            IwarpPort port, ByteStream stream, InetSocketAddress remote, @Nullable Acceptor acceptor, Stage stage) {
        this.port = port;
        this.remote = remote;
        this.acceptor = acceptor;
        this.stage = stage;
        local = new InetSocketAddress(port.address(), 0);
        wire = new Wire(port, stream, this);
        port.handshakes.add(this);
    }

    void request(Qp newQp, Mpa.Terms terms, long newTimeoutNanos, Mpa.Observer newObserver) {
        qp = newQp;
        ours = MpaFrame.request(terms, port.wantsCrc);
        observer = newObserver;
        timeoutNanos = newTimeoutNanos;
        port.hca.engine().arm(this, Math.min(timeoutNanos, Engine.FOREVER / 4));
    }

    /** Hands a whole request to the connection manager. */
    void offerTo(Function<Mpa.Session, Mpa.Observer> requests) {
        timeoutNanos = ANSWER_NANOS;
        port.hca.engine().arm(this, timeoutNanos);
        observer = requests.apply(this);
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public Mpa.Terms peerTerms() {
        MpaFrame frame = Objects.requireNonNull(theirs);
        Profile profile = port.hca.profile();
        return new Mpa.Terms(
                frame.privateData(),
                frame.ird(profile.limit(Limit.MAX_QP_INIT_RD_ATOM)),
                frame.ord(profile.limit(Limit.MAX_QP_RD_ATOM)));
    }

    @Override
    public void setTrafficClass(int trafficClass) {
        if (trafficClass != 0 && stage != Stage.ENDED) {
            wire.stream.setTrafficClass(trafficClass);
        }
    }

    @Override
    public void onConnected() {
        register();
        stage = Stage.AWAITING_REPLY;
        wire.send(Objects.requireNonNull(ours).encode());
    }

    @Override
    public void onConnectFailed(Errno errno, String reason) {
        wire.close();
        fail(errno, reason);
    }

    @Override
    public void onWritable() {
        // The wire has sent the rest of the frame.
    }

    /** Reads no further than the frame's end, so that what follows is left for the connection. */
    @Override
    public boolean onReadable() {
        ByteBuffer bytes = incoming;
        if (bytes == null) {
            bytes = ByteBuffer.allocate(MpaFrame.HEADER_BYTES + MpaFrame.MAX_BODY_BYTES)
                    .limit(MpaFrame.HEADER_BYTES);
            incoming = bytes;
        }
        boolean isReply = acceptor == null;
        String awaited = isReply ? "MPA reply" : "MPA request";
        long count = wire.read(bytes);
        String fault = MpaFrame.findFault(bytes, isReply);
        if (count == 0) {
            return false;
        } else if (stage == Stage.AWAITING_ANSWER) {
            fail(
                    Errno.ECONNRESET,
                    describePeer() + (count < 0 ? " gave up" : " sent data") + " before its request was answered");
        } else if (count < 0) {
            fail(
                    Errno.ECONNRESET,
                    describePeer() + " closed the connection after " + bytes.position() + " bytes of its " + awaited);
        } else if (fault != null) {
            fail(Errno.ECONNRESET, describePeer() + " sent no valid " + awaited + ": " + fault);
        } else if (!bytes.hasRemaining() && bytes.limit() < MpaFrame.length(bytes)) {
            bytes.limit(MpaFrame.length(bytes));
        } else if (!bytes.hasRemaining()) {
            incoming = null;
            onFrame(MpaFrame.decode(bytes, isReply));
        }
        return true;
    }

    private void onFrame(MpaFrame frame) {
        theirs = frame;
        String unsupported = frame.findUnsupported();
        if (frame.isReply() && frame.has(MpaFrame.REJECT)) {
            end(describePeer() + " rejected the connection");
            report(Mpa.Observer::onRejected);
        } else if (unsupported != null) {
            if (acceptor != null) {
                sendRejection(new byte[0]);
            }
            fail(Errno.ECONNRESET, describePeer() + " cannot be connected to: " + unsupported);
        } else if (acceptor != null) {
            stage = Stage.AWAITING_ANSWER;
            acceptor.onRequest(this);
        } else {
            onReply(Objects.requireNonNull(qp), Objects.requireNonNull(ours), frame);
        }
    }

    private void onReply(Qp waiting, MpaFrame request, MpaFrame reply) {
        int ird = Math.max(request.ird(0), reply.ord(0));
        int limit = port.hca.profile().limit(Limit.MAX_QP_RD_ATOM);
        boolean crc = request.has(MpaFrame.CRC) || reply.has(MpaFrame.CRC);
        if (!IwarpPort.isConnectable(waiting)) {
            fail(Errno.ECONNRESET, waiting + " failed or was closed while it connected to " + IwarpPort.show(remote));
        } else if (ird > limit) {
            refuseReply(Cause.TOO_FEW_READS, crc, " wants " + ird + " reads at a time, and max_qp_rd_atom is " + limit);
        } else if (reply.isPeerToPeer() && reply.readyOpcode() != Fpdu.WRITE) {
            refuseReply(Cause.NO_READY_MESSAGE, crc, " does not take an empty Write as the ready-to-receive message");
        } else {
            establish(waiting, crc, -1, ird, Math.min(request.ord(0), reply.ird(request.ord(0))));
            if (isPeerInProcess()) {
                open();
            } else {
                port.hca.engine().arm(this, INITIATOR_PAUSE_NANOS);
            }
        }
    }

    private void refuseReply(Cause cause, boolean crc, String problem) {
        wire.send(new Terminate(cause.code, null).toFrame(crc ? port.crc : null));
        fail(Errno.ECONNRESET, describePeer() + problem);
    }

    @Override
    public void accept(Qp newQp, Mpa.Terms terms) {
        if (stage != Stage.AWAITING_ANSWER) {
            return;
        }
        port.checkConnect(newQp, terms);
        MpaFrame reply = Objects.requireNonNull(theirs).reply(terms, port.wantsCrc ? MpaFrame.CRC : 0);
        qp = newQp;
        wire.send(reply.encode());
        leaveAcceptor();
        establish(newQp, reply.has(MpaFrame.CRC), reply.readyOpcode(), reply.ird(0), reply.ord(0));
        timeoutNanos = reply.isPeerToPeer() ? PEER_NANOS : RESPONDER_PAUSE_NANOS;
        port.hca.engine().arm(this, timeoutNanos);
        if (!reply.isPeerToPeer()) {
            reportEstablished();
        }
    }

    private void establish(Qp target, boolean crc, int readyOpcode, int ird, int ord) {
        stage = Stage.PAUSED;
        incoming = null;
        connection = new IwarpTransport(port, this, target, crc, readyOpcode);
        wire.handTo(connection);
        target.establish(
                connection,
                new QueuePairAttributes()
                        .access(EnumSet.of(Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC))
                        .responderResources(ird)
                        .initiatorDepth(ord));
    }

    void onFirstFrame() {
        if (stage == Stage.PAUSED) {
            open();
        }
    }

    private void open() {
        stage = Stage.OPEN;
        disarm();
        IwarpTransport opened = Objects.requireNonNull(connection);
        if (acceptor == null && isPeerToPeer()) {
            opened.sendReady();
        }
        if (acceptor == null && !isPeerInProcess()) {
            port.hca.engine().arm(this, REMINDER_NANOS);
        }
        opened.release();
        reportEstablished();
    }

    private boolean isPeerToPeer() {
        return theirs != null && theirs.isPeerToPeer();
    }

    @Override
    protected void expire() {
        String limit = " within " + timeoutNanos / 1_000_000 + " ms";
        switch (stage) {
            case CONNECTING -> fail(Errno.ETIMEDOUT, "nothing answered at " + IwarpPort.show(remote) + limit);
            case AWAITING_REPLY -> fail(Errno.ETIMEDOUT, describePeer() + " sent no MPA reply" + limit);
            case AWAITING_REQUEST -> fail(Errno.ETIMEDOUT, describePeer() + " sent no MPA request" + limit);
            case AWAITING_ANSWER ->
                fail(Errno.ETIMEDOUT, "the request of " + describePeer() + " was not answered" + limit);
            case PAUSED -> {
                if (acceptor != null && isPeerToPeer()) {
                    fail(Errno.ETIMEDOUT, describePeer() + " sent no ready-to-receive message" + limit);
                } else {
                    open();
                }
            }
            case OPEN -> {
                if (connection != null && !connection.hasHeardPeer()) {
                    connection.sendReady();
                }
            }
            case ENDED -> {}
        }
    }

    @Override
    public void reject(byte[] privateData) {
        if (stage == Stage.AWAITING_ANSWER) {
            IwarpPort.checkPrivateData(privateData);
            sendRejection(privateData);
        }
        close();
    }

    private void sendRejection(byte[] privateData) {
        wire.send(Objects.requireNonNull(theirs)
                .reply(new Mpa.Terms(privateData, 0, 0), MpaFrame.REJECT)
                .encode());
    }

    @Override
    public void close() {
        observer = null;
        end("the application disconnected it");
    }

    /** Ends it before it was established. */
    void fail(Errno errno, String reason) {
        if (observer == null) {
            port.hca.log().warn("a connection to port " + local.getPort() + " was dropped: " + reason);
        }
        end(reason);
        report(listener -> listener.onFailed(errno, reason));
    }

    void onStopped(String reason) {
        if (stage != Stage.ENDED) {
            qp = null;
            end(reason);
            boolean established = reportedEstablished;
            report(listener -> {
                if (established) {
                    listener.onDisconnected(reason);
                } else {
                    listener.onFailed(Errno.ECONNRESET, reason);
                }
            });
        }
    }

    private void end(String reason) {
        if (stage == Stage.ENDED) {
            return;
        }
        boolean connected = stage != Stage.CONNECTING;
        stage = Stage.ENDED;
        port.hca.engine().remove(this);
        port.handshakes.remove(this);
        leaveAcceptor();
        if (qp != null && (connection != null || IwarpPort.isConnectable(qp))) {
            qp.fail(reason);
        }
        if (connected) {
            port.directory.remove(List.of(local, remote));
            wire.finish();
        } else {
            wire.close();
        }
    }

    private void leaveAcceptor() {
        if (acceptor != null) {
            acceptor.forget(this);
        }
    }

    private void reportEstablished() {
        if (!reportedEstablished) {
            reportedEstablished = true;
            report(Mpa.Observer::onEstablished);
        }
    }

    /** Tells the observer from a task, since the caller may be in the middle of a verb or of a flush. */
    private void report(Consumer<Mpa.Observer> news) {
        port.hca.engine().schedule(new Task() {
            @Override
            protected void run() {
                if (observer != null) {
                    news.accept(observer);
                }
            }
        });
    }

    private String describePeer() {
        return "the peer at " + IwarpPort.show(remote);
    }

    // The directory knows each end by its two addresses. A note is kept under the end that is to read it.

    private void register() {
        local = wire.stream.localAddress();
        port.directory.add(List.of(local, remote));
    }

    private boolean isPeerInProcess() {
        return port.directory.contains(List.of(remote, local));
    }

    /** Leaves the reason for the connection's end, and returns true, if the peer is in this process. */
    boolean tellPeer(String reason) {
        boolean inProcess = isPeerInProcess();
        if (inProcess) {
            port.directory.leave(List.of(remote, local), 0, new RefusalNotes.Note(0, reason));
        }
        return inProcess;
    }

    @Nullable
    String peersNote() {
        RefusalNotes.Note note = port.directory.find(List.of(local, remote), 0);
        return note == null ? null : note.reason();
    }
}
