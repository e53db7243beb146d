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
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks the DDP and RDMAP headers of what arrives (RFC 5041, section 7.1; RFC 5040, section 7.2), places payloads, and
 * completes receives, reads and atomics.
 */
final class DdpReceiver {
    private final IwarpTransport transport;
    private final Qp qp;
    private final RequestSender requests;
    private final ResponseQueue responses;
    private final ReceiveCursor receive;
    private final RemoteRange target;
    // The message sequence number that each of the four untagged queues expects next.
    private final int[] sequences = {1, 1, 1, 1};
    // The kinds of ready-to-receive message that the next frame may be: none once any frame has come.
    private Set<ReadyMessage> readyMessages;

    // The bytes so far of the present Send, Write and Read Response. A tagged and an untagged one may interleave.
    private long received;
    private long written;
    private long answered;
    private boolean withinWrite;

    // Where the present frame's next byte goes.
    private DmaRange sink;
    private long sinkOffset;

    DdpReceiver(
            IwarpTransport transport,
            Qp qp,
            RequestSender requests,
            ResponseQueue responses,
            Set<ReadyMessage> readyMessages) {
        this.transport = transport;
        this.qp = qp;
        this.requests = requests;
        this.responses = responses;
        this.readyMessages = readyMessages;
        receive = new ReceiveCursor(qp);
        target = receive.newWriteTarget();
        sink = target;
    }

    boolean isWithinMessage() {
        return withinWrite || receive.isHeld();
    }

    void finishAccepted() {
        receive.finishAccepted();
    }

    void stop() {
        receive.abandon();
    }

    /** Checks what needs no state, and refuses the frame if it fails. */
    boolean isWellFormed(Fpdu header) {
        if (header.ddpVersion != Fpdu.VERSION) {
            TerminateCause cause = header.tagged ? TerminateCause.TAGGED_BAD_VERSION : TerminateCause.BAD_VERSION;
            return refuse(cause, header, "a frame has DDP version " + header.ddpVersion + ", not 1");
        }
        if (header.rdmapVersion != Fpdu.VERSION) {
            return refuse(
                    TerminateCause.BAD_RDMAP_VERSION,
                    header,
                    "a frame has RDMAP version " + header.rdmapVersion + ", not 1");
        }
        if (header.opcode > Fpdu.ATOMIC_RESPONSE || header.tagged != Fpdu.isTagged(header.opcode)) {
            String model = header.tagged ? "tagged" : "untagged";
            return refuse(
                    TerminateCause.UNEXPECTED_OPCODE, header, "no " + model + " message has opcode " + header.opcode);
        }
        if (!header.tagged && header.queue != Fpdu.queueOf(header.opcode)) {
            return refuse(
                    TerminateCause.BAD_QUEUE,
                    header,
                    "the " + header.name() + " is on queue " + header.queue + ", not " + Fpdu.queueOf(header.opcode));
        }
        return Fpdu.carriesData(header.opcode) || isWellFormedControl(header);
    }

    private boolean isWellFormedControl(Fpdu header) {
        if (header.opcode >= Fpdu.IMMEDIATE) {
            Capability needed = header.opcode >= Fpdu.ATOMIC_REQUEST ? Capability.ATOMICS : Capability.WRITE_WITH_IMM;
            if (transport.port.lacks(needed) != null || !qp.profile().supports(needed)) {
                return refuse(
                        TerminateCause.UNEXPECTED_OPCODE,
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
                    length > most ? TerminateCause.TOO_LONG : TerminateCause.BAD_REQUEST,
                    header,
                    "the " + header.name() + " must be one last segment of " + (least == most ? "" : least + " to ")
                            + most + " bytes, but has " + length + " at offset " + header.offset);
        }
        return true;
    }

    /** Takes a whole frame that is well formed. */
    void onFrame(Fpdu header, ByteBuffer buffer, int payload) {
        boolean empty = header.payloadLength == 0 && header.last;
        if (empty && header.opcode == Fpdu.READ_RESPONSE && requests.takeReadyResponse()) {
            qp.wake();
            onTaken();
        } else if (empty && header.opcode == Fpdu.SEND && readyMessages.contains(ReadyMessage.SEND)) {
            // This Send takes a sequence number but no receive.
            sequences[header.queue]++;
            onTaken();
        } else if (Fpdu.carriesData(header.opcode)) {
            if (begin(header)) {
                finish(header, buffer, payload, header.payloadLength);
            }
        } else if (header.opcode == Fpdu.TERMINATE) {
            transport.onTerminate(Terminate.decode(buffer, payload, header.payloadLength));
        } else if (isInSequence(header)) {
            sequences[header.queue]++;
            header.decodeBody(buffer, payload);
            switch (header.opcode) {
                case Fpdu.READ_REQUEST ->
                    responses.accept(header, header.readLength == 0 && readyMessages.contains(ReadyMessage.READ));
                case Fpdu.ATOMIC_REQUEST -> responses.accept(header, false);
                case Fpdu.ATOMIC_RESPONSE -> onAtomicResponse(header);
                default -> onImmediate(header);
            }
            onTaken();
        }
    }

    private void onTaken() {
        if (!readyMessages.isEmpty()) {
            readyMessages = Set.of();
        }
        transport.onFrame();
    }

    private boolean isInSequence(Fpdu header) {
        int expected = sequences[header.queue];
        return header.sequence == expected
                || refuse(
                        TerminateCause.BAD_SEQUENCE,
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
    private boolean placeInto(DmaRange range, long offset) {
        if (sink != range) {
            sink = range;
        }
        sinkOffset = offset;
        return true;
    }

    private boolean beginWrite(Fpdu header) {
        if (header.payloadLength > 0 && !transport.allows(header, Rights.REMOTE_WRITE)) {
            return false;
        }
        if (!target.point(qp.domain, header.key, header.offset, header.payloadLength, Rights.REMOTE_WRITE)) {
            transport.refuseAccess(header, target.fault());
            return false;
        }
        written = (withinWrite ? written : 0) + header.payloadLength;
        withinWrite = !header.last;
        return placeInto(target, 0);
    }

    private boolean beginSend(Fpdu header) {
        if (!isInSequence(header)) {
            return false;
        }
        if (header.offset != received) {
            return refuse(
                    TerminateCause.BAD_OFFSET,
                    header,
                    "a segment of a Send is at offset " + header.offset + ", not " + received);
        }
        if (!holdReceive(header)) {
            return false;
        }
        received += header.payloadLength;
        if (received > receive.capacity()) {
            return failReceive(
                    CompletionStatus.LOC_LEN_ERR,
                    TerminateCause.TOO_LONG,
                    header,
                    receive.explainTooLong(received, header.last));
        }
        return placeInto(receive.buffer(), header.offset);
    }

    private boolean holdReceive(Fpdu header) {
        return receive.hold(qp.receiveQueue)
                || refuse(
                        TerminateCause.NO_RECEIVE,
                        header,
                        qp + qp.receiveQueue.explainEmpty()
                                + "; iWARP has no RNR retry, so post receives before the peer sends");
    }

    private boolean beginReadResponse(Fpdu header) {
        Message read = requests.unanswered();
        if (read == null || read.operation() != WqeOpcode.READ) {
            return failResponse(
                    read, TerminateCause.UNEXPECTED_OPCODE, header, "a Read Response came that no READ asked for");
        }
        long end = answered + header.payloadLength;
        if (read.length() > 0 && header.key != RequestSender.sinkKey(read)) {
            return failResponse(
                    read,
                    TerminateCause.TAGGED_BAD_KEY,
                    header,
                    "a Read Response names the wrong key, " + Hex.of(header.key));
        }
        if ((read.length() > 0 && header.offset != RequestSender.sinkAddress(read) + answered)
                || (header.last ? end != read.length() : end > read.length())) {
            return failResponse(
                    read,
                    TerminateCause.TAGGED_OUT_OF_BOUNDS,
                    header,
                    "a Read Response of " + header.payloadLength + " bytes at " + Hex.of(header.offset)
                            + " does not continue the " + read + " after " + answered + " bytes");
        }
        placeInto(read.payload(), answered);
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
            transport.refuseAccess(header, target.fault());
        } else if (header.opcode == Fpdu.READ_RESPONSE) {
            failResult(Objects.requireNonNull(requests.unanswered()), header);
        } else {
            failReceive(CompletionStatus.LOC_PROT_ERR, TerminateCause.LOCAL_FAILURE, header, receive.explainFault());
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
        } else if (header.last) {
            receive.onWriteEnd();
        }
        onTaken();
    }

    private void completeSend(Fpdu header) {
        boolean invalidates = header.opcode == Fpdu.SEND_INVALIDATE || header.opcode == Fpdu.SEND_SOLICITED_INVALIDATE;
        String problem = invalidates ? receive.invalidate(header.key, qp.domain) : null;
        if (problem != null) {
            failReceive(CompletionStatus.MW_BIND_ERR, TerminateCause.CANNOT_INVALIDATE, header, problem);
            return;
        }
        receive.complete(
                invalidates ? Cqe.KIND_SEND_INVALIDATE : Cqe.KIND_SEND,
                received,
                invalidates ? header.key : 0,
                header.opcode >= Fpdu.SEND_SOLICITED);
        sequences[header.queue]++;
        received = 0;
        written = 0;
    }

    /**
     * Completes a receive as a write with an immediate, whose length is that of the Write before it (RFC 7306, section
     * 6.3).
     */
    private void onImmediate(Fpdu header) {
        if (receive.isHeld()) {
            refuse(TerminateCause.UNEXPECTED_OPCODE, header, "Immediate Data came in the middle of a Send");
        } else if (holdReceive(header)) {
            boolean solicited = header.opcode == Fpdu.IMMEDIATE_SOLICITED;
            receive.complete(Cqe.KIND_WRITE_IMM, written, immediateOf(header.value), solicited);
            written = 0;
        }
    }

    /**
     * RFC 7306 has eight bytes of immediate data and does not say which four are the verbs' value. This end and Chelsio
     * use the first four and zero the rest. Intel's driver makes it the low half of a 64-bit number.
     */
    private static int immediateOf(long data) {
        int first = (int) (data >>> Integer.SIZE);
        return first != 0 ? first : (int) data;
    }

    private void onAtomicResponse(Fpdu header) {
        Message atomic = requests.unanswered();
        if (atomic == null || atomic.operation() == WqeOpcode.READ || header.requestId != atomic.sequence().first) {
            failResponse(
                    atomic,
                    TerminateCause.UNEXPECTED_OPCODE,
                    header,
                    "an Atomic Response came that no atomic asked for");
        } else if (atomic.payload().writeWord(header.value)) {
            completeRequest();
        } else {
            failResult(atomic, header);
        }
    }

    private void completeRequest() {
        qp.sendQueue.complete();
        requests.completeSent();
        if (requests.hasWork()) {
            qp.wake();
        }
    }

    private boolean refuse(TerminateCause cause, Fpdu header, String reason) {
        transport.refuse(cause, header, reason);
        return false;
    }

    private boolean failReceive(CompletionStatus status, TerminateCause cause, Fpdu header, String reason) {
        if (transport.terminate(cause, header, reason)) {
            receive.fail(status, reason);
            qp.failAfterRefusing(reason);
        }
        return false;
    }

    private void failResult(Message request, Fpdu header) {
        transport.failRequest(
                CompletionStatus.LOC_PROT_ERR, TerminateCause.LOCAL_FAILURE, header, request.explainFault());
    }

    private boolean failResponse(@Nullable Message request, TerminateCause cause, Fpdu header, String reason) {
        if (request == null) {
            return refuse(cause, header, reason);
        }
        transport.failRequest(CompletionStatus.BAD_RESP_ERR, cause, header, reason);
        return false;
    }
}
