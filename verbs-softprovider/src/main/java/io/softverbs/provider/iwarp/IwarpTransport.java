package io.softverbs.provider.iwarp;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.Refusal;
import io.softverbs.provider.hca.Transport;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.memory.AccessFault;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The transport of a queue pair whose stream is past its handshake. It always reads, and writes only what the socket
 * takes, so back pressure stops in the send queue and two readers cannot block each other. As a timer it watches for a
 * peer that owes something and says nothing.
 */
final class IwarpTransport extends Timer implements Transport, ByteStream.Handler {
    // Silence is counted in ticks, so that a long pause of our own counts as one.
    private static final long TICK_NANOS = 1_000_000_000;
    private static final int SILENT_TICKS = 20;
    private static final int BATCHES_BEFORE_TERMINATE = 4;
    private static final int READS_AFTER_FAILURE = 64;

    final IwarpPort port;
    final Wire wire;
    final @Nullable CRC32C crc;

    private final MpaHandshake handshake;
    private final Qp qp;
    private final Requests requests;
    private final ResponseQueue replies;
    private final DdpReceiver inbound;
    private final Deframer deframer;
    private boolean held = true;
    private boolean heard;
    private boolean repliesFirst;
    private boolean terminated;
    private boolean stopped;
    private int silentTicks;

    IwarpTransport(IwarpPort port, MpaHandshake handshake, Qp qp, boolean hasCrc, int readyOpcode) {
        this.port = port;
        this.handshake = handshake;
        this.qp = qp;
        wire = handshake.wire;
        crc = hasCrc ? port.crc : null;
        requests = new Requests(qp);
        replies = new ResponseQueue(this, qp);
        inbound = new DdpReceiver(this, qp, requests, replies, readyOpcode);
        deframer = new Deframer(this, inbound);
    }

    /** Returns whether it may still touch the queue pair. One that has lost a completion may not. */
    boolean isLive() {
        return !stopped && qp.transport() != null;
    }

    boolean hasHeardPeer() {
        return heard;
    }

    /** Lets it send. */
    void release() {
        held = false;
        qp.wake();
    }

    /** Sends an empty Write, which has no effect but to show that this end is ready, unless a message has begun. */
    void sendReady() {
        if (requests.offset == 0 && replies.offset == 0) {
            Fpdu header = new Fpdu().start(Fpdu.WRITE, 0);
            // Some adapters refuse key 0 even on an empty message.
            header.key = 1;
            wire.send(header.toFrame(new byte[0], crc));
        }
    }

    @Override
    public void onModified(QueuePairState previous) {
        // It reads the attributes as it needs them.
    }

    @Override
    public void transmit() {
        retire();
        if (!held && !wire.isBlocked()) {
            // Neither outflow may break into a message of the other.
            repliesFirst = replies.offset != 0 || (requests.offset == 0 && !repliesFirst);
            int frames = repliesFirst ? sendFrom(replies, requests) : sendFrom(requests, replies);
            frames += repliesFirst ? sendFrom(requests, replies) : sendFrom(replies, requests);
            // Completing in the next cycle keeps the queue busy until then, so that further posts are gathered.
            if (frames > 0 && (qp.sendQueue.head() != qp.sendQueue.tail() || replies.hasWork() || requests.hasWork())) {
                qp.engine().defer(qp);
            }
        }
        if (wire.failure() != null) {
            onWriteFailed();
        }
        watch();
    }

    private void retire() {
        if (!wire.isBlocked()) {
            requests.sent = requests.next;
        }
        requests.retire();
    }

    private int sendFrom(FrameSource outflow, FrameSource other) {
        if (!outflow.hasWork() || other.offset != 0 || wire.isBlocked() || !isLive()) {
            return 0;
        }
        int frames = port.batch().send(outflow, wire, crc, other.hasWork());
        qp.counters.add(Counter.PACKETS_SENT, frames);
        return frames;
    }

    /** What arrived before the stream broke may say why it did. */
    private void onWriteFailed() {
        for (int i = 0; i < READS_AFTER_FAILURE && isLive() && deframer.read(); i++) {}
        if (isLive()) {
            onEndOfStream();
        }
    }

    @Override
    public boolean onReadable() {
        if (!isLive() || !deframer.read()) {
            return false;
        }
        silentTicks = 0;
        watch();
        return true;
    }

    @Override
    public void onWritable() {
        silentTicks = 0;
        // At once, so that an answer never finds its request counted as unsent.
        retire();
        qp.wake();
    }

    @Override
    public void onConnected() {
        // That was the handshake's business.
    }

    @Override
    public void onConnectFailed(Errno errno, String reason) {
        // Likewise.
    }

    void onFrame() {
        qp.counters.increment(Counter.PACKETS_RECEIVED);
        if (!heard && isLive()) {
            heard = true;
            handshake.onFirstFrame();
        }
    }

    private void watch() {
        if (!isArmed() && isLive() && awaited() != null) {
            silentTicks = 0;
            qp.engine().arm(this, TICK_NANOS);
        }
    }

    /** Returns what the peer owes, or null. */
    private @Nullable String awaited() {
        if (deframer.isWithinFrame() || inbound.isWithinMessage()) {
            return "in the middle of a message";
        }
        if (wire.isBlocked() && (qp.isPortUp() || requests.hasWork())) {
            return "and took nothing that was sent";
        }
        return requests.isAwaitingAnswer() ? "and did not answer a read or atomic" : null;
    }

    @Override
    protected void expire() {
        String awaited = isLive() ? awaited() : null;
        if (awaited == null) {
            return;
        }
        if (++silentTicks < SILENT_TICKS) {
            qp.engine().arm(this, TICK_NANOS);
            return;
        }
        String reason = describePeer() + " was silent for " + SILENT_TICKS + " s " + awaited
                + (qp.isPortUp() ? "" : "; the local port is down");
        requests.retire();
        if (qp.sendQueue.head() != qp.sendQueue.tail() || qp.sendQueue.hasUnfetched()) {
            failRequest(CompletionStatus.RETRY_EXC_ERR, Cause.STREAM_LOST, null, reason);
        } else if (terminate(Cause.STREAM_LOST, null, reason)) {
            fail(AsyncEvent.Type.QP_FATAL, reason);
        }
    }

    void onEndOfStream() {
        String failure = wire.failure();
        String reason = describePeer() + (failure == null ? " closed the connection" : " was lost (" + failure + ")");
        if (deframer.isWithinFrame()) {
            String truncation = reason + " in the middle of a frame";
            if (terminate(Cause.STREAM_LOST, null, truncation)) {
                fail(AsyncEvent.Type.QP_FATAL, truncation);
            }
        } else {
            String note = handshake.peersNote();
            qp.fail(note == null ? reason : reason + ": there, " + note);
        }
    }

    void onTerminate(Terminate terminate) {
        terminated = true;
        String note = handshake.peersNote();
        String reason = describePeer() + " " + terminate.explain(note);
        if (requests.refusedBy(terminate) != null) {
            qp.sendQueue.fail(terminate.status(), reason);
        } else {
            // The request at fault has completed already, so the log may be the only place where anyone looks.
            qp.log().warn(qp + " failed because " + reason);
            fail(AsyncEvent.Type.QP_FATAL, reason);
        }
    }

    /** Returns whether the queue pair's access flags have a right, and refuses the request if not. */
    boolean allows(Fpdu request, int right) {
        if (!qp.allows(right)) {
            refuse(Cause.NO_RIGHT, request, Refusal.lackOf(qp, right).reason());
        }
        return qp.allows(right);
    }

    /** Refuses a request that has failed the memory check. DDP reports on a tagged message, and RDMAP on the others. */
    void refuseAccess(Fpdu request, AccessFault fault) {
        Cause cause = switch (fault.kind()) {
            case OTHER_DOMAIN, OTHER_QUEUE_PAIR -> request.tagged ? Cause.TAGGED_FOREIGN_KEY : Cause.FOREIGN_KEY;
            case NO_RIGHT -> Cause.NO_RIGHT;
            case OUT_OF_BOUNDS -> request.tagged ? Cause.TAGGED_OUT_OF_BOUNDS : Cause.OUT_OF_BOUNDS;
            case BAD_KEY, UNBOUND_WINDOW, MEMORY_FREED, ENTRIES_OVERWRITTEN ->
                request.tagged ? Cause.TAGGED_BAD_KEY : Cause.BAD_KEY;
        };
        refuse(cause, request, fault.describe());
    }

    /** Ends the connection over something that the peer sent, which no completion reports. */
    void refuse(Cause cause, @Nullable Fpdu culprit, String reason) {
        if (terminate(cause, culprit, reason)) {
            qp.raise(cause.isProtection() ? AsyncEvent.Type.QP_ACCESS_ERR : AsyncEvent.Type.QP_REQ_ERR, reason);
            qp.failAfterRefusing(reason);
        }
    }

    /** Ends the connection, with the oldest request as the one at fault. */
    void failRequest(CompletionStatus status, Cause cause, @Nullable Fpdu culprit, String reason) {
        if (terminate(cause, culprit, reason)) {
            qp.sendQueue.fail(status, reason);
        }
    }

    private void fail(AsyncEvent.Type event, String reason) {
        qp.raise(event, reason);
        qp.fail(reason);
    }

    /**
     * Answers what earlier reads it can without waiting, and sends a Terminate. The caller then fails the queue pair,
     * unless this returns false because one of those answers has done so.
     */
    boolean terminate(Cause cause, @Nullable Fpdu culprit, String reason) {
        for (int i = 0; i < BATCHES_BEFORE_TERMINATE && !held && sendFrom(replies, requests) > 0; i++) {}
        if (stopped) {
            return false;
        }
        terminated = true;
        if (!handshake.tellPeer(reason)) {
            qp.log()
                    .warn(qp + " terminated its connection to " + IwarpPort.show(handshake.remoteAddress()) + ": "
                            + reason);
        }
        wire.send(new Terminate(cause.code, culprit).toFrame(crc));
        return true;
    }

    private String describePeer() {
        return "the peer at " + IwarpPort.show(handshake.remoteAddress());
    }

    @Override
    public void stop() {
        stopped = true;
        qp.engine().remove(this);
        boolean failed = qp.state() == QueuePairState.ERR;
        String reason = failed ? qp.failureCause() : qp + " was reset or closed";
        if (failed && !qp.hasLostCompletion()) {
            requests.retire();
        }
        inbound.stop();
        if (!terminated) {
            handshake.tellPeer(reason);
        }
        handshake.onStopped(reason);
    }
}
