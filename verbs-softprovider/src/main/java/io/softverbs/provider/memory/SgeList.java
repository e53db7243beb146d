package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.ring.RingMemory;
import io.softverbs.provider.ring.Wqe;
import java.nio.ByteBuffer;

/** The data segments of a WQE, end to end. The first is decoded once; the others are read from the ring when needed. */
public class SgeList extends DmaRange {
    private ByteBuffer ring;
    private int first;
    private int count;
    private int domain;
    private long firstLength;
    private int firstKey;
    private long firstAddress;
    /** The entry that the last fault lies in, or -1. */
    private int faultyEntry;

    public SgeList(MemoryAccess access, Counters counters, ByteBuffer ring) {
        super(access, counters);
        this.ring = ring;
    }

    /** Points at {@code newCount} segments from a position in a ring, and returns their total length. */
    @SuppressWarnings("ReferenceEquality") // skipping an equal store skips the collector's barrier
    public long point(ByteBuffer newRing, int position, int newCount, int newDomain) {
        if (ring != newRing) {
            ring = newRing;
        }
        first = position;
        count = newCount;
        domain = newDomain;
        faultyEntry = -1;
        if (newCount == 0) {
            return 0;
        }
        int at = at(0);
        long lengthAndKey = newRing.getLong(at + Wqe.DATA_LENGTH);
        firstLength = Wqe.dataLength((int) (lengthAndKey >>> 32));
        firstKey = (int) lengthAndKey;
        firstAddress = newRing.getLong(at + Wqe.DATA_ADDRESS);
        long total = firstLength;
        for (int i = 1; i < newCount; i++) {
            total += length(i);
        }
        return total;
    }

    public int size() {
        return count;
    }

    private int at(int entry) {
        return RingMemory.wrap(ring, first + entry * Wqe.SEGMENT);
    }

    public long length(int entry) {
        return entry == 0 ? firstLength : Wqe.dataLength(ring.getInt(at(entry) + Wqe.DATA_LENGTH));
    }

    public int key(int entry) {
        return entry == 0 ? firstKey : ring.getInt(at(entry) + Wqe.DATA_KEY);
    }

    public long address(int entry) {
        return entry == 0 ? firstAddress : ring.getLong(at(entry) + Wqe.DATA_ADDRESS);
    }

    /** Checks that all of it can be read, without reading. */
    public boolean isReadable() {
        for (int i = 0; i < count; i++) {
            if (!check(i, 0, length(i), false)) {
                return false;
            }
        }
        return true;
    }

    @Override
    public boolean locate(long offset, int max, boolean write) {
        long within = offset;
        for (int i = 0; i < count; i++) {
            long length = length(i);
            if (within < length) {
                return check(i, within, Math.min(max, length - within), write);
            }
            within -= length;
        }
        return passes(AccessFault.entriesOverwritten());
    }

    private boolean check(int entry, long offset, long length, boolean write) {
        if (passes(access.checkLocal(domain, key(entry), address(entry) + offset, length, write, span()))) {
            return true;
        }
        faultyEntry = entry;
        return false;
    }

    @Override
    public String describeFault() {
        String place = count > 1 && faultyEntry >= 0 ? "in entry " + (faultyEntry + 1) + " of " + count + ", " : "";
        return place + super.describeFault();
    }
}
