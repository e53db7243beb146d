package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.memory.DmaRange;
import io.softverbs.provider.memory.SgeList;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One message for a transport to carry, decoded from a WQE; a large send gives many. As an {@link DmaRange} it is the
 * payload, or the place for the result. It is reused once it has completed.
 */
public final class Message extends DmaRange {
    /** Never a local operation, nor TSO. */
    public WqeOpcode operation = WqeOpcode.SEND;

    public long length;
    public boolean solicited;

    /** The immediate, or the key to invalidate. */
    public int immediate;

    public long remoteAddress;
    public int remoteKey;
    public long swapOrAdd;
    public long compare;

    /** The destination on UD and DC; on XRC the number is that of the SRQ. */
    public int destinationNumber;

    public long destinationKey;
    public long destinationGidHigh;
    public long destinationGidLow;
    public int destinationLid;
    public int trafficClass;
    public int hopLimit;

    /** For the transport: the first sequence number that it took, and how many. */
    public int firstSequence;

    public int sequenceCount;

    // What the request's completion needs.
    WqeOpcode posted = WqeOpcode.SEND;
    boolean signaled;
    boolean fenced;
    boolean endsRequest;
    int opmod;

    // The payload is the prefix, then inline data or entries from an offset.
    final SgeList entries;
    boolean inline;
    int inlinePosition;
    long entriesOffset;
    int prefixLength;
    int lsoPosition;

    CompletionStatus status = CompletionStatus.SUCCESS;
    String explanation = "";

    private final SendRing ring;
    private @Nullable ByteBuffer prefix;

    Message(Qp qp, SendRing ring) {
        super(qp.hca.gate, qp.counters);
        this.ring = ring;
        entries = new SgeList(gate, qp.counters, ring.memory);
    }

    /** Returns a cleared heap buffer of that many bytes, which go before the rest of the payload. */
    ByteBuffer startPrefix(int bytes) {
        if (prefix == null || prefix.capacity() < bytes) {
            prefix = ByteBuffer.allocate(Math.max(bytes, Wqe.BLOCK));
        }
        prefixLength = bytes;
        return prefix.clear().limit(bytes).order(ByteOrder.BIG_ENDIAN);
    }

    boolean refuse(CompletionStatus newStatus, String reason) {
        status = newStatus;
        explanation = reason;
        return false;
    }

    /** Returns the scatter/gather list, whose first entry iWARP names in a read request. */
    public SgeList entries() {
        return entries;
    }

    @Override
    public boolean locate(long offset, int max, boolean write) {
        if (offset < prefixLength) {
            int start = (int) offset;
            return gate.own(Objects.requireNonNull(prefix), start, Math.min(max, prefixLength - start));
        }
        if (inline) {
            int start = inlinePosition + (int) offset & ring.mask;
            return gate.own(ring.memory, start, Math.min(max, ring.mask + 1 - start));
        }
        return entries.locate(offset - prefixLength + entriesOffset, max, write);
    }

    /** Explains the access to its memory that the gate has just refused. */
    public String explainFault() {
        return (operation.fetchesData ? "the result cannot be written: " : "the data cannot be read: ") + gate.fault();
    }

    @Override
    public String toString() {
        String target =
                operation.hasRemoteAddress ? " at " + Hex.of(remoteAddress) + ", rkey " + Hex.of(remoteKey) : "";
        return operation.opcode + " of " + length + " bytes" + target;
    }
}
