package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Limit;
import io.softverbs.provider.SegmentEditor;
import io.softverbs.provider.ring.RingMemory;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes one segment of a large send at a time: a SEND of the edited header and the next part of the payload. */
final class Segmenter implements SegmentEditor.Segment {
    private final Qp qp;
    private Message message;
    private int index;
    private int count;
    private int length;
    private int headerLength;
    /** Where the segment starts in the payload of the whole request. */
    private long offset;

    private @Nullable RequestFailure failure;

    Segmenter(Qp qp, Message message) {
        this.qp = qp;
        this.message = message;
    }

    /** Cuts the WQE that starts at a position down to one segment and returns null, or returns why it cannot. */
    @Nullable
    RequestFailure cut(SendRing ring, int start, Message whole, int segment) {
        int lso = WqeDecoder.operationSegment(qp, start);
        int mss = ring.charAt(lso + Wqe.LSO_MSS);
        SegmentEditor editor = qp.hca.ruleSets().editor(whole.opmod);
        if (editor == null
                || mss == 0
                || whole.length > qp.profile().limit(Limit.MAX_TSO)
                || (segment > 0 && (long) segment * mss >= whole.length)) {
            return RequestFailure.malformed("its rule set, mss or payload length is invalid");
        }
        message = whole;
        index = segment;
        count = (int) Math.max(1, (whole.length + mss - 1) / mss);
        offset = (long) segment * mss;
        length = (int) Math.min(mss, whole.length - offset);
        headerLength = ring.charAt(lso + Wqe.LSO_HEADER_LENGTH);
        whole.length = (long) headerLength + length;
        whole.endsRequest = segment == count - 1;
        whole.solicited &= whole.endsRequest;
        ByteBuffer header = whole.payload().prefixBuffer(headerLength);
        RingMemory.get(ring.memory, lso + Wqe.LSO_HEADER, header, headerLength);
        whole.payload().usePrefix(headerLength, offset);
        return edit(editor, header);
    }

    private @Nullable RequestFailure edit(SegmentEditor editor, ByteBuffer header) {
        failure = null;
        try {
            editor.edit(header, this);
        } catch (Throwable e) {
            // Whatever users' code throws must not end the duty cycle, which may be on another user's thread.
            if (failure == null) {
                failure = new RequestFailure(
                        CompletionStatus.LOC_QP_OP_ERR,
                        "the rule set " + qp.hca.ruleSets().name(message.opmod) + " threw " + e + " on segment "
                                + index);
            }
        }
        header.clear();
        return failure;
    }

    @Override
    public int index() {
        return index;
    }

    @Override
    public int count() {
        return count;
    }

    @Override
    public long offset() {
        return offset;
    }

    @Override
    public int length() {
        return length;
    }

    @Override
    public void readPayload(int from, byte[] target, int targetOffset, int bytes) {
        Objects.checkFromIndexSize(from, bytes, length);
        Objects.checkFromIndexSize(targetOffset, bytes, target.length);
        if (!message.payload().read((long) headerLength + from, target, targetOffset, bytes)) {
            failure = RequestFailure.ofAccess(message);
        }
    }
}
