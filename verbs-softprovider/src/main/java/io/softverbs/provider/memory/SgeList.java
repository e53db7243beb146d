package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.ring.Wqe;
import java.nio.ByteBuffer;

/** The data segments of a WQE, of which the first is kept and the others are read when needed. */
public final class SgeList extends DmaRange {
    private ByteBuffer ring;
    private int first;
    private int count;
    private int domain;
    private long firstLength;
    private int firstKey;
    private long firstAddress;

    public SgeList(MemoryAccess gate, Counters counters, ByteBuffer ring) {
        super(gate, counters);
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
        if (newCount == 0) {
            return 0;
        }
        int at = at(0);
        long lengthAndKey = newRing.getLong(at + Wqe.DATA_LENGTH);
        firstLength = lengthAndKey >>> 32 == 0 ? Wqe.MAX_DATA_LENGTH : lengthAndKey >>> 32;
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
        return first + entry * Wqe.SEGMENT & ring.capacity() - 1;
    }

    public long length(int entry) {
        return entry == 0 ? firstLength : Wqe.dataLength(ring, at(entry));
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
            if (!gate.local(domain, key(i), address(i), length(i), false)) {
                return blame(i);
            }
        }
        return true;
    }

    @Override
    public boolean locate(long offset, int max, boolean write) {
        if (count == 1 && offset < firstLength) {
            return gate.local(domain, firstKey, firstAddress + offset, Math.min(max, firstLength - offset), write);
        }
        long within = offset;
        for (int i = 0; i < count; i++) {
            long length = length(i);
            if (within < length) {
                return gate.local(domain, key(i), address(i) + within, Math.min(max, length - within), write)
                        || blame(i);
            }
            within -= length;
        }
        return gate.refuse("the WQE's entries were overwritten while it ran");
    }

    private boolean blame(int entry) {
        return count > 1 && gate.refuse("in entry " + (entry + 1) + " of " + count + ", " + gate.fault());
    }
}
