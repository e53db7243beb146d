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

/** Cuts the decoded WQE of a large send down to one of its sends, with an edited header. */
final class Segmenter implements SegmentEditor.Segment {
    private final Qp qp;
    private Message message;
    private int index;
    private int count;
    private int length;
    private @Nullable String fault;

    Segmenter(Qp qp, Message message) {
        this.qp = qp;
        this.message = message;
    }

    boolean cut(SendRing ring, Message whole, int segment) {
        int mss = ring.charAt(whole.lsoPosition + Wqe.LSO_MSS);
        int headerLength = ring.charAt(whole.lsoPosition + Wqe.LSO_HEADER_LENGTH);
        SegmentEditor editor = qp.hca.ruleSets().editor(whole.opmod);
        if (editor == null
                || mss == 0
                || whole.length > qp.hca.profile.limit(Limit.MAX_TSO)
                || (segment > 0 && (long) segment * mss >= whole.length)) {
            return WqeDecoder.malformed(whole, "its rule set, mss or payload length is invalid");
        }
        message = whole;
        index = segment;
        count = (int) Math.max(1, (whole.length + mss - 1) / mss);
        whole.entriesOffset = (long) segment * mss;
        length = (int) Math.min(mss, whole.length - whole.entriesOffset);
        whole.length = (long) headerLength + length;
        whole.endsRequest = segment == count - 1;
        whole.solicited &= whole.endsRequest;
        ByteBuffer header = whole.startPrefix(headerLength);
        RingMemory.get(ring.memory, whole.lsoPosition + Wqe.LSO_HEADER, header, headerLength);
        return edit(editor, header);
    }

    private boolean edit(SegmentEditor editor, ByteBuffer header) {
        fault = null;
        try {
            editor.edit(header, this);
        } catch (Throwable e) {
            // Whatever users' code throws must not end the duty cycle, which may be on another user's thread.
            if (fault == null) {
                return message.refuse(
                        CompletionStatus.LOC_QP_OP_ERR,
                        "the rule set " + qp.hca.ruleSets().name(message.opmod) + " threw " + e + " on segment "
                                + index);
            }
        }
        header.clear();
        return fault == null || message.refuse(CompletionStatus.LOC_PROT_ERR, fault);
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
        return message.entriesOffset;
    }

    @Override
    public int length() {
        return length;
    }

    @Override
    public void readPayload(int from, byte[] target, int targetOffset, int bytes) {
        Objects.checkFromIndexSize(from, bytes, length);
        Objects.checkFromIndexSize(targetOffset, bytes, target.length);
        if (!message.entries.read(offset() + from, target, targetOffset, bytes)) {
            fault = message.explainFault();
        }
    }
}
