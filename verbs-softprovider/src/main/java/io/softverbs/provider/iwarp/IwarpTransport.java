package io.softverbs.provider.iwarp;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.Refusal;
import io.softverbs.provider.hca.Transport;
import io.softverbs.provider.memory.AccessFault;
import java.util.Set;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The transport of a queue pair whose stream is past its handshake. It always reads, and writes only what the socket
 * takes. So back pressure stops in the send queue, and two ends that both send cannot block each other.
 *
 * <p>Each turn writes at most one batch of requests and one of responses, and then lets the other queue pairs run.
 */
final class IwarpTransport implements Transport, FrameStream.Handler {
    private static final int BATCHES_BEFORE_TERMINATE = 4;
    private static final int READS_AFTER_FAILURE = 64;

    final IwarpPort port;
    final MpaHandshake handshake;
    final FrameStream stream;
    final @Nullable CRC32C crc;

    private final Qp qp;
    private final RequestSender requests;
    private final ResponseQueue responses;
    private final DdpReceiver receiver;
    private final Deframer deframer;
    private final SilenceTimer silence;
    private boolean maySend;
    private boolean heardPeer;
    private boolean responsesFirst;
    private boolean wroteSmallRequests;
    private boolean terminated;
    private boolean stopped;

    IwarpTransport(IwarpPort port, MpaHandshake handshake, Qp qp, boolean hasCrc, Set<ReadyMessage> readyMessages) {
        this.port = port;
        this.handshake = handshake;
        this.qp = qp;
        stream = handshake.stream;
        crc = hasCrc ? port.crc : null;
        requests = new RequestSender(qp);
        responses = new ResponseQueue(this, qp);
        receiver = new DdpReceiver(this, qp, requests, responses, readyMessages);
        deframer = new Deframer(this, receiver);
        silence = new SilenceTimer(qp.engine(), this);
    }

    /** Returns whether it may still touch the queue pair. One that has lost a completion may not. */
    boolean isLive() {
        return !stopped && qp.transport() != null;
    }

    void startSending() {
        maySend = true;
        qp.wake();
    }

    /** Sends the initiator's first FPDU. */
    void sendReadyMessage(ReadyMessage kind) {
        requests.onReadyMessageSent(kind);
        stream.send(kind.header().toFrame(crc));
    }

    /** Sends an empty Write, which has no effect, to a peer that has sent nothing, unless a message has begun. */
    void remindSilentPeer() {
        if (!heardPeer && !requests.isWithinMessage() && !responses.isWithinMessage()) {
            stream.send(ReadyMessage.WRITE.header().toFrame(crc));
        }
    }

    @Override
    public void onModified(QueuePairState previous) {
        // It reads the attributes as it needs them.
    }

    @Override
    public Gid peerAddress() {
        return Gid.of(handshake.remoteAddress().getAddress());
    }

    @Override
    public void transmit() {
        if (gathersAnotherCycle()) {
            qp.engine().defer(qp);
            return;
        }
        completeSent();
        if (maySend && !stream.isBlocked()) {
            // A message that has begun goes on, since siw cannot take two tagged or two untagged ones interleaved.
            // Between messages the two sources take turns.
            responsesFirst = responses.isWithinMessage() || (!requests.isWithinMessage() && !responsesFirst);
            int frames = responsesFirst ? sendFrom(responses, requests) : sendFrom(requests, responses);
            frames += responsesFirst ? sendFrom(requests, responses) : sendFrom(responses, requests);
            // Completing in the next cycle keeps the queue busy until then, so that further posts are gathered.
            if (frames > 0
                    && (qp.sendQueue.head() != qp.sendQueue.tail() || responses.hasWork() || requests.hasWork())) {
                qp.engine().defer(qp);
            }
        }
        if (stream.failure() != null) {
            onWriteFailed();
        }
        silence.update();
    }

    /**
     * Sending many small requests at once costs mostly the system call. So if the application has posted more since, those
     * wait for one cycle, in case it goes on posting. The earlier completions wait too, which keeps the queue busy.
     */
    private boolean gathersAnotherCycle() {
        boolean gathers = wroteSmallRequests && requests.hasWork() && !responses.hasWork();
        wroteSmallRequests = false;
        return gathers;
    }

    private void completeSent() {
        if (!stream.isBlocked()) {
            requests.onAllSent();
        }
        requests.completeSent();
    }

    private int sendFrom(FrameSource source, FrameSource other) {
        if (!source.hasWork() || other.isWithinMessage() || stream.isBlocked() || !isLive()) {
            return 0;
        }
        int frames = port.batch().send(source, stream, crc, other.hasWork());
        qp.counters.add(Counter.PACKETS_SENT, frames);
        wroteSmallRequests = source.equals(requests) && port.batch().hasManySmallFrames() && !requests.hasWork();
        return frames;
    }

    /** Reads what arrived before the stream broke, since a Terminate there says why it did. */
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
        silence.onProgress();
        silence.update();
        return true;
    }

    @Override
    public void onWritable() {
        silence.onProgress();
        // Not left to the next turn, by which time the answer to a request that has just gone may have been read.
        completeSent();
        qp.wake();
    }

    /**
     * A frame is about to be taken. It may be the reply to a send that the socket has taken, and an application must see
     * the completion of that send first. A Write gives no completion, so it leaves the queue busy and its posts gathered,
     * unless an observer watches the order of events.
     */
    void beforeFrame(Fpdu header) {
        if (header.opcode != Fpdu.WRITE || port.hca.isObserved()) {
            completeSent();
        }
    }

    void onFrame() {
        qp.counters.increment(Counter.PACKETS_RECEIVED);
        if (!heardPeer && isLive()) {
            heardPeer = true;
            handshake.onFirstFpdu();
        }
    }

    /** Returns what the peer owes, as the end of a sentence about its silence, or null if it owes nothing. */
    @Nullable
    String describeAwaited() {
        if (!isLive()) {
            return null;
        }
        if (deframer.isWithinFrame() || receiver.isWithinMessage()) {
            return "in the middle of a message";
        }
        if (stream.isBlocked() && (qp.isPortUp() || requests.hasWork())) {
            return "and took nothing that was sent";
        }
        return requests.isAwaitingAnswer() ? "and did not answer a read or atomic" : null;
    }

    void onSilence(String awaited) {
        String reason = handshake.describePeer() + " was silent for " + SilenceTimer.SECONDS + " s " + awaited
                + (qp.isPortUp() ? "" : "; " + qp.describePortDown());
        requests.completeSent();
        if (qp.sendQueue.head() != qp.sendQueue.tail() || qp.sendQueue.hasUnfetched()) {
            failRequest(CompletionStatus.RETRY_EXC_ERR, TerminateCause.STREAM_LOST, null, reason);
        } else if (terminate(TerminateCause.STREAM_LOST, null, reason)) {
            fail(AsyncEvent.Type.QP_FATAL, reason);
        }
    }

    void onEndOfStream() {
        String failure = stream.failure();
        String reason =
                handshake.describePeer() + (failure == null ? " closed the connection" : " was lost (" + failure + ")");
        if (deframer.isWithinFrame()) {
            String truncation = reason + " in the middle of a frame";
            if (terminate(TerminateCause.STREAM_LOST, null, truncation)) {
                fail(AsyncEvent.Type.QP_FATAL, truncation);
            }
        } else {
            String note = handshake.notes().find();
            qp.fail(note == null ? reason : reason + ": there, " + note);
        }
    }

    void onTerminate(Terminate terminate) {
        terminated = true;
        String note = handshake.notes().find();
        String reason = handshake.describePeer() + " " + terminate.explain(note);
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
            refuse(TerminateCause.NO_RIGHT, request, Refusal.lackOf(qp, right).reason());
        }
        return qp.allows(right);
    }

    /** Refuses a request that has failed the memory check. DDP reports on a tagged message, and RDMAP on the others. */
    void refuseAccess(Fpdu request, AccessFault fault) {
        TerminateCause cause = switch (fault.kind()) {
            case OTHER_DOMAIN, OTHER_QUEUE_PAIR ->
                request.tagged ? TerminateCause.TAGGED_FOREIGN_KEY : TerminateCause.FOREIGN_KEY;
            case NO_RIGHT -> TerminateCause.NO_RIGHT;
            case OUT_OF_BOUNDS -> request.tagged ? TerminateCause.TAGGED_OUT_OF_BOUNDS : TerminateCause.OUT_OF_BOUNDS;
            case BAD_KEY, UNBOUND_WINDOW, MEMORY_FREED, ENTRIES_OVERWRITTEN ->
                request.tagged ? TerminateCause.TAGGED_BAD_KEY : TerminateCause.BAD_KEY;
        };
        refuse(cause, request, fault.describe());
    }

    /** Ends the connection over something that the peer sent, which no completion reports. */
    void refuse(TerminateCause cause, @Nullable Fpdu offending, String reason) {
        if (terminate(cause, offending, reason)) {
            qp.raise(cause.isProtection() ? AsyncEvent.Type.QP_ACCESS_ERR : AsyncEvent.Type.QP_REQ_ERR, reason);
            qp.failAfterRefusing(reason);
        }
    }

    /** Ends the connection, with the oldest request as the one at fault. */
    void failRequest(CompletionStatus status, TerminateCause cause, @Nullable Fpdu offending, String reason) {
        if (terminate(cause, offending, reason)) {
            qp.sendQueue.fail(status, reason);
        }
    }

    private void fail(AsyncEvent.Type event, String reason) {
        qp.raise(event, reason);
        qp.fail(reason);
    }

    /**
     * Answers what earlier reads it can without waiting, and sends a Terminate (RFC 5040, section 5.4). The caller then
     * fails the queue pair, unless this returns false because one of those answers has done so.
     */
    boolean terminate(TerminateCause cause, @Nullable Fpdu offending, String reason) {
        receiver.finishAccepted();
        for (int i = 0; i < BATCHES_BEFORE_TERMINATE && maySend && sendFrom(responses, requests) > 0; i++) {}
        if (stopped) {
            return false;
        }
        terminated = true;
        if (!handshake.notes().leave(reason)) {
            qp.log()
                    .warn(qp + " terminated its connection to " + IwarpPort.show(handshake.remoteAddress()) + ": "
                            + reason);
        }
        stream.send(new Terminate(cause.code, offending).toFrame(crc));
        return true;
    }

    @Override
    public void stop() {
        stopped = true;
        qp.engine().remove(silence);
        boolean failed = qp.state() == QueuePairState.ERR;
        String reason = failed ? qp.failureCause() : qp + " was reset or closed";
        if (failed && !qp.hasLostCompletion()) {
            requests.completeSent();
        }
        receiver.stop();
        if (!terminated) {
            handshake.notes().leave(reason);
        }
        handshake.onTransportStopped(reason);
    }
}
