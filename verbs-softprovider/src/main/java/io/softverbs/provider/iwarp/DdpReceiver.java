package io.softverbs.provider.iwarp;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReceiveCursor;
import io.softverbs.provider.memory.DmaRange;
import io.softverbs.provider.memory.RemoteRange;
import io.softverbs.provider.memory.Rights;
import io.softverbs.provider.ring.Cqe;
import io.softverbs.provider.ring.WqeOpcode;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks the DDP and RDMAP headers of what arrives, places payloads, and completes receives, reads and atomics. */
final class DdpReceiver {
    private final IwarpTransport connection;
    private final Qp qp;
    private final Requests requests;
    private final ResponseQueue replies;
    private final ReceiveCursor landing;
    private final RemoteRange target;
    private final int[] sequences = {1, 1, 1, 1};
    // Whether the first frame says that the initiator is ready, and which kind of message that is.
    private int readyOpcode;

    // The progress of each kind of message. A tagged and an untagged one may interleave.
    private long received;
    private long written;
    private long answered;
    private boolean withinWrite;

    // Where the present frame's next byte goes.
    private DmaRange sink;
    private long sinkOffset;

    /** {@code readyOpcode} is that of the empty message that the peer starts with, or -1. */
    DdpReceiver(IwarpTransport connection, Qp qp, Requests requests, ResponseQueue replies, int readyOpcode) {
        this.connection = connection;
        this.qp = qp;
        this.requests = requests;
        this.replies = replies;
        this.readyOpcode = readyOpcode;
        landing = new ReceiveCursor(qp);
        target = qp.newRemoteRange();
        sink = target;
    }

    boolean isWithinMessage() {
        return withinWrite || landing.isHeld();
    }

    void stop() {
        landing.abandon();
    }

    /** Checks what needs no state, and refuses the frame if it fails. */
    boolean isWellFormed(Fpdu header) {
        if (header.ddpVersion != Fpdu.VERSION) {
            Cause cause = header.tagged ? Cause.TAGGED_BAD_VERSION : Cause.BAD_VERSION;
            return refuse(cause, header, "a frame has DDP version " + header.ddpVersion + ", not 1");
        }
        if (header.rdmapVersion != Fpdu.VERSION) {
            return refuse(
                    Cause.BAD_RDMAP_VERSION, header, "a frame has RDMAP version " + header.rdmapVersion + ", not 1");
        }
        if (header.opcode > Fpdu.ATOMIC_RESPONSE || header.tagged != Fpdu.isTagged(header.opcode)) {
            String model = header.tagged ? "tagged" : "untagged";
            return refuse(Cause.UNEXPECTED_OPCODE, header, "no " + model + " message has opcode " + header.opcode);
        }
        if (!header.tagged && header.queue != Fpdu.queueOf(header.opcode)) {
            return refuse(
                    Cause.BAD_QUEUE,
                    header,
                    "the " + header.name() + " is on queue " + header.queue + ", not " + Fpdu.queueOf(header.opcode));
        }
        return Fpdu.carriesData(header.opcode) || isWellFormedControl(header);
    }

    private boolean isWellFormedControl(Fpdu header) {
        if (header.opcode >= Fpdu.IMMEDIATE) {
            Capability needed = header.opcode >= Fpdu.ATOMIC_REQUEST ? Capability.ATOMICS : Capability.WRITE_WITH_IMM;
            if (connection.port.lacks(needed) != null || !qp.profile().supports(needed)) {
                return refuse(
                        Cause.UNEXPECTED_OPCODE,
                        header,
                        qp.deviceName() + " lacks " + needed + ", which the " + header.name()
                                + " needs; open both ends with rfc7306=true");
            }
        }
        int length = header.payloadLength;
        int least = header.opcode == Fpdu.TERMINATE ? Terminate.CONTROL_BYTES : Fpdu.bodyBytes(header.opcode);
        int most = header.opcode == Fpdu.TERMINATE ? Terminate.MAX_BYTES : least;
        if (length < least || length > most || !header.last || header.offset != 0) {
            return refuse(
                    length > most ? Cause.TOO_LONG : Cause.BAD_REQUEST,
                    header,
                    "the " + header.name() + " must be one last segment of " + (least == most ? "" : least + " to ")
                            + most + " bytes, but has " + length + " at offset " + header.offset);
        }
        return true;
    }

    /** Takes a whole frame that is well formed. */
    void onFrame(Fpdu header, ByteBuffer buffer, int payload) {
        if (header.opcode == readyOpcode && header.opcode == Fpdu.SEND && header.payloadLength == 0 && header.last) {
            // This Send takes a sequence number but no receive.
            sequences[header.queue]++;
            onTaken();
        } else if (Fpdu.carriesData(header.opcode)) {
            if (begin(header)) {
                finish(header, buffer, payload, header.payloadLength);
            }
        } else if (header.opcode == Fpdu.TERMINATE) {
            connection.onTerminate(Terminate.decode(buffer, payload, header.payloadLength));
        } else if (isInSequence(header)) {
            sequences[header.queue]++;
            header.decodeBody(buffer, payload);
            switch (header.opcode) {
                case Fpdu.READ_REQUEST ->
                    replies.accept(header, header.opcode == readyOpcode && header.readLength == 0);
                case Fpdu.ATOMIC_REQUEST -> replies.accept(header, false);
                case Fpdu.ATOMIC_RESPONSE -> onAtomicResponse(header);
                default -> onImmediate(header);
            }
            onTaken();
        }
    }

    private void onTaken() {
        readyOpcode = -1;
        connection.onFrame();
    }

    private boolean isInSequence(Fpdu header) {
        int expected = sequences[header.queue];
        return header.sequence == expected
                || refuse(
                        Cause.BAD_SEQUENCE,
                        header,
                        "the " + header.name() + " has sequence number " + Integer.toUnsignedString(header.sequence)
                                + ", not " + Integer.toUnsignedString(expected));
    }

    /** Finds the place for a payload, or refuses the frame. */
    boolean begin(Fpdu header) {
        if (header.opcode == Fpdu.WRITE) {
            return beginWrite(header);
        }
        return header.opcode == Fpdu.READ_RESPONSE ? beginReadResponse(header) : beginSend(header);
    }

    @SuppressWarnings("ReferenceEquality") // skipping an equal store skips the collector's barrier
    private boolean aimAt(DmaRange extent, long offset) {
        if (sink != extent) {
            sink = extent;
        }
        sinkOffset = offset;
        return true;
    }

    private boolean beginWrite(Fpdu header) {
        if (header.payloadLength > 0 && !connection.allows(header, Rights.REMOTE_WRITE)) {
            return false;
        }
        if (!target.point(qp.domain, header.key, header.offset, header.payloadLength, Rights.REMOTE_WRITE)) {
            connection.refuseAccess(header, target.fault());
            return false;
        }
        written = (withinWrite ? written : 0) + header.payloadLength;
        withinWrite = !header.last;
        return aimAt(target, 0);
    }

    private boolean beginSend(Fpdu header) {
        if (!isInSequence(header)) {
            return false;
        }
        if (header.offset != received) {
            return refuse(
                    Cause.BAD_OFFSET,
                    header,
                    "a segment of a Send is at offset " + header.offset + ", not " + received);
        }
        if (!holdReceive(header)) {
            return false;
        }
        received += header.payloadLength;
        if (received > landing.capacity()) {
            return failReceive(
                    CompletionStatus.LOC_LEN_ERR,
                    Cause.TOO_LONG,
                    header,
                    landing.explainTooLong(received, header.last));
        }
        return aimAt(landing.buffer(), header.offset);
    }

    private boolean holdReceive(Fpdu header) {
        return landing.hold(qp.receiveQueue)
                || refuse(
                        Cause.NO_RECEIVE,
                        header,
                        qp + qp.receiveQueue.explainEmpty()
                                + "; iWARP has no RNR retry, so post receives before the peer sends");
    }

    private boolean beginReadResponse(Fpdu header) {
        Message read = requests.unanswered();
        if (read == null || read.operation() != WqeOpcode.READ) {
            return failResponse(read, Cause.UNEXPECTED_OPCODE, header, "a Read Response came that no READ asked for");
        }
        long end = answered + header.payloadLength;
        if (read.length() > 0 && header.key != Requests.sinkKey(read)) {
            return failResponse(
                    read, Cause.TAGGED_BAD_KEY, header, "a Read Response names the wrong key, " + Hex.of(header.key));
        }
        if ((read.length() > 0 && header.offset != Requests.sinkAddress(read) + answered)
                || (header.last ? end != read.length() : end > read.length())) {
            return failResponse(
                    read,
                    Cause.TAGGED_OUT_OF_BOUNDS,
                    header,
                    "a Read Response of " + header.payloadLength + " bytes at " + Hex.of(header.offset)
                            + " does not continue the " + read + " after " + answered + " bytes");
        }
        aimAt(read.payload(), answered);
        answered = end;
        return true;
    }

    /** Returns the memory for up to {@code max} of the payload's next bytes, or null if they need {@link #place}. */
    @Nullable
    ByteBuffer view(int max) {
        return sink.locate(sinkOffset, max, true) ? sink.span().view(0) : null;
    }

    /** Notes that the stream has filled that much of the last {@link #view}. */
    void onPlaced(int length) {
        sink.count(length, true);
        sinkOffset += length;
    }

    /** Copies some of the payload to its place, or refuses the frame. */
    boolean place(Fpdu header, ByteBuffer buffer, int at, int length, boolean endsMessage) {
        if (sink.write(sinkOffset, buffer, at, length, endsMessage)) {
            sinkOffset += length;
            return true;
        }
        if (header.opcode == Fpdu.WRITE) {
            connection.refuseAccess(header, target.fault());
        } else if (header.opcode == Fpdu.READ_RESPONSE) {
            failResult(Objects.requireNonNull(requests.unanswered()), header);
        } else {
            failReceive(CompletionStatus.LOC_PROT_ERR, Cause.LOCAL_FAILURE, header, landing.explainFault());
        }
        return false;
    }

    /** Places the rest of the payload, and ends the message if the frame is its last. */
    void finish(Fpdu header, ByteBuffer buffer, int at, int length) {
        if (!place(header, buffer, at, length, header.last && header.opcode == Fpdu.WRITE)) {
            return;
        }
        if (header.last && header.opcode == Fpdu.READ_RESPONSE) {
            answered = 0;
            completeRequest();
        } else if (header.last && header.opcode != Fpdu.WRITE) {
            completeSend(header);
        }
        onTaken();
    }

    private void completeSend(Fpdu header) {
        boolean invalidates = header.opcode == Fpdu.SEND_INVALIDATE || header.opcode == Fpdu.SEND_SOLICITED_INVALIDATE;
        String problem = invalidates ? qp.invalidateForPeer(header.key, qp.domain) : null;
        if (problem != null) {
            failReceive(CompletionStatus.MW_BIND_ERR, Cause.CANNOT_INVALIDATE, header, problem);
            return;
        }
        landing.complete(
                invalidates ? Cqe.KIND_SEND_INVALIDATE : Cqe.KIND_SEND,
                received,
                invalidates ? header.key : 0,
                header.opcode >= Fpdu.SEND_SOLICITED);
        sequences[header.queue]++;
        received = 0;
        written = 0;
    }

    /** Completes a receive as a write with an immediate, whose length is that of the Write before it. */
    private void onImmediate(Fpdu header) {
        if (landing.isHeld()) {
            refuse(Cause.UNEXPECTED_OPCODE, header, "Immediate Data came in the middle of a Send");
        } else if (holdReceive(header)) {
            boolean solicited = header.opcode == Fpdu.IMMEDIATE_SOLICITED;
            landing.complete(Cqe.KIND_WRITE_IMM, written, (int) (header.value >>> 32), solicited);
            written = 0;
        }
    }

    private void onAtomicResponse(Fpdu header) {
        Message atomic = requests.unanswered();
        if (atomic == null || atomic.operation() == WqeOpcode.READ || header.requestId != atomic.sequence().first) {
            failResponse(atomic, Cause.UNEXPECTED_OPCODE, header, "an Atomic Response came that no atomic asked for");
        } else if (atomic.payload().writeWord(header.value)) {
            completeRequest();
        } else {
            failResult(atomic, header);
        }
    }

    private void completeRequest() {
        qp.sendQueue.complete();
        requests.retire();
        if (requests.hasWork()) {
            qp.wake();
        }
    }

    private boolean refuse(Cause cause, Fpdu header, String reason) {
        connection.refuse(cause, header, reason);
        return false;
    }

    private boolean failReceive(CompletionStatus status, Cause cause, Fpdu header, String reason) {
        if (connection.terminate(cause, header, reason)) {
            landing.fail(status, reason);
            qp.failAfterRefusing(reason);
        }
        return false;
    }

    private void failResult(Message request, Fpdu header) {
        connection.failRequest(CompletionStatus.LOC_PROT_ERR, Cause.LOCAL_FAILURE, header, request.explainFault());
    }

    private boolean failResponse(@Nullable Message request, Cause cause, Fpdu header, String reason) {
        if (request == null) {
            return refuse(cause, header, reason);
        }
        connection.failRequest(CompletionStatus.BAD_RESP_ERR, cause, header, reason);
        return false;
    }
}
