package io.softverbs.provider.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * A send queue's memory. The application writes WQEs under {@link #lock} and then rings the doorbell. Blocks and
 * requests are counted from 0 since the last reset; a request's count is its ordinal.
 */
public final class SendRing {
    private static final int DOORBELL = 4;

    public final SpinLock lock = new SpinLock();
    public final Slots slots = new Slots();
    public final ByteBuffer memory;

    /** Turns a byte position into an index of {@link #memory}. */
    public final int mask;

    private final ByteBuffer doorbellRecord;
    private final int capacity;
    private final long[] ids;
    // What the application wrote, so that a WQE whose size was overwritten cannot lead the device astray.
    private final byte[] sizesInBlocks;
    private int postedBlocks;
    private int postedRequests;

    public SendRing(ByteBuffer memory, ByteBuffer doorbellRecord, int capacity) {
        this.memory = memory;
        this.doorbellRecord = doorbellRecord;
        this.capacity = capacity;
        mask = memory.capacity() - 1;
        ids = new long[RingMemory.powerOfTwo(capacity)];
        sizesInBlocks = new byte[ids.length];
    }

    public int capacity() {
        return capacity;
    }

    public int room() {
        return capacity - (postedRequests - slots.released());
    }

    public int postedBlocks() {
        return postedBlocks;
    }

    public int postedRequests() {
        return postedRequests;
    }

    /** Returns the ordinal of the oldest request that still holds a slot. */
    public int oldestHeld() {
        return slots.released();
    }

    /** Counts the WQE that was just written at {@link #postedBlocks}. */
    public void append(long id, int bytes) {
        int slot = postedRequests++ & ids.length - 1;
        int blocks = Wqe.blocks(bytes);
        ids[slot] = id;
        sizesInBlocks[slot] = (byte) blocks;
        postedBlocks += blocks;
    }

    public void ringDoorbell() {
        VarHandle.releaseFence();
        doorbellRecord.putInt(DOORBELL, postedBlocks);
    }

    /** Returns how many blocks the device may read. */
    public int doorbell() {
        int blocks = doorbellRecord.getInt(DOORBELL);
        VarHandle.acquireFence();
        return blocks;
    }

    public long id(int ordinal) {
        return ids[ordinal & ids.length - 1];
    }

    public int blocks(int ordinal) {
        return sizesInBlocks[ordinal & ids.length - 1];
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

    /** Empties the ring; the caller holds {@link #lock}. */
    public void reset() {
        postedBlocks = 0;
        postedRequests = 0;
        slots.reset();
        ringDoorbell();
    }
}
