package io.softverbs.provider.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** A send queue's ring, in which a WQE takes one or more blocks. Blocks are counted from 0 since the last reset. */
public final class SendRing extends WorkRing {
    // The doorbell record: the counts of requests and of blocks, which one store writes, and the device's busy flag.
    private static final int DOORBELL = 0;
    private static final int BUSY = RingAllocation.DEVICE_LINE;

    public final ByteBuffer memory;

    /** Turns a byte position into an index of {@link #memory}. */
    public final int mask;

    private final ByteBuffer doorbellRecord;
    /** The size of each WQE as it was posted. Only a dump uses it, to find the WQEs however their bytes were changed. */
    private final byte[] postedSizes;

    public SendRing(int capacity, int bytes, boolean freesWithoutPoll) {
        super(capacity, RingMemory.powerOfTwo(capacity), bytes, freesWithoutPoll);
        memory = allocation.ring;
        doorbellRecord = allocation.doorbellRecord;
        mask = bytes - 1;
        postedSizes = new byte[ids.length];
    }

    public int postedBlocks() {
        return (int) producer.position;
    }

    /** Counts the WQE that was just written at {@link #postedBlocks}. */
    public void append(long id, int bytes) {
        int index = indexOf((int) producer.count++);
        int blocks = Wqe.blocks(bytes);
        ids[index] = id;
        postedSizes[index] = (byte) blocks;
        producer.position += blocks;
    }

    int postedBlocksOf(int ordinal) {
        return postedSizes[indexOf(ordinal)];
    }

    @Override
    public void ringDoorbell() {
        VarHandle.releaseFence();
        doorbellRecord.putLong(DOORBELL, Wqe.pair(postedRequests(), postedBlocks()));
    }

    /** Returns what the device may fetch, to take apart with {@link #requestsIn} and {@link #blocksIn}. */
    public long doorbell() {
        long doorbell = doorbellRecord.getLong(DOORBELL);
        VarHandle.acquireFence();
        return doorbell;
    }

    public static int requestsIn(long doorbell) {
        return (int) (doorbell >>> 32);
    }

    public static int blocksIn(long doorbell) {
        return (int) doorbell;
    }

    /** Returns whether the device has messages of this queue in flight. It is only a hint, which may be out of date. */
    public boolean isDeviceBusy() {
        return doorbellRecord.get(BUSY) != 0;
    }

    public void setDeviceBusy(boolean busy) {
        doorbellRecord.put(BUSY, (byte) (busy ? 1 : 0));
    }

    public int intAt(int position) {
        return memory.getInt(position & mask);
    }

    public long longAt(int position) {
        return memory.getLong(position & mask);
    }

    public int charAt(int position) {
        return memory.getChar(position & mask);
    }
}
