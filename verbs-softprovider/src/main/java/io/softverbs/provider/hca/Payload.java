package io.softverbs.provider.hca;

import io.softverbs.provider.memory.SgeList;
import io.softverbs.provider.ring.RingMemory;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of one message, or the place for its result. They are the WQE's inline data or its entries, after an optional
 * prefix that the device has made: the header of an LSO segment, or the result of a calc.
 */
public final class Payload extends SgeList {
    private final SendRing ring;
    private boolean inline;
    private int inlinePosition;
    private @Nullable ByteBuffer prefix;
    private int prefixLength;
    private boolean copied;
    /** The bytes of the entries that earlier segments of a large send have carried. */
    private long skipped;

    Payload(Qp qp, SendRing ring) {
        super(qp.hca.memoryAccess, qp.counters, ring.memory);
        this.ring = ring;
    }

    /** Makes it the data segments at a position in the ring, and returns their total length. */
    long setEntries(int position, int count, int domain) {
        inline = false;
        prefixLength = 0;
        skipped = 0;
        return point(ring.memory, position, count, domain);
    }

    /** Makes it the inline data at a position in the ring. */
    void setInline(int position) {
        inline = true;
        prefixLength = 0;
        inlinePosition = position;
    }

    boolean isInline() {
        return inline;
    }

    /** Returns a big-endian heap buffer of that many bytes, to fill before or after {@link #usePrefix}. */
    ByteBuffer prefixBuffer(int bytes) {
        if (prefix == null || prefix.capacity() < bytes) {
            prefix = ByteBuffer.allocate(Math.max(bytes, Wqe.BLOCK));
        }
        return prefix.clear().limit(bytes).order(ByteOrder.BIG_ENDIAN);
    }

    /** Starts with that many bytes of the {@link #prefixBuffer}, and goes on at an offset in the entries. */
    void usePrefix(int bytes, long entriesOffset) {
        copied = false;
        prefixLength = bytes;
        skipped = entriesOffset;
    }

    /** Sends a copy that the device has made of all the entries, until {@link #dropCopy}. */
    public void useCopy(ByteBuffer bytes) {
        prefix = bytes;
        usePrefix(bytes.capacity(), 0);
        copied = true;
    }

    /** Goes back to the entries themselves, because a request that is sent again reads them again. */
    public void dropCopy() {
        if (copied) {
            copied = false;
            prefixLength = 0;
        }
    }

    @Override
    public boolean locate(long offset, int max, boolean write) {
        if (offset < prefixLength) {
            int start = (int) offset;
            span().setInDevice(Objects.requireNonNull(prefix), start, Math.min(max, prefixLength - start));
            return true;
        }
        if (inline) {
            int start = RingMemory.wrap(ring.memory, inlinePosition + (int) offset);
            span().setInDevice(ring.memory, start, Math.min(max, ring.memory.capacity() - start));
            return true;
        }
        return super.locate(offset - prefixLength + skipped, max, write);
    }
}
