package io.softverbs.provider.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * A send queue's memory. The application writes WQEs under the lock of {@link #cursors} and then rings the doorbell. Blocks and
 * requests are counted from 0 since the last reset; a request's count is its ordinal.
 */
public final class SendRing {
    private static final int DOORBELL = 4;

    public final Cursors cursors = new Cursors();
    public final ByteBuffer memory;

    /** Turns a byte position into an index of {@link #memory}. */
    public final int mask;

    private final ByteBuffer doorbellRecord;
    private final int capacity;
    private final long[] ids;
    // What the application wrote, so that a WQE whose size was overwritten cannot lead the device astray.
    private final byte[] sizesInBlocks;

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
        return capacity - (postedRequests() - cursors.released());
    }

    public int postedBlocks() {
        return (int) cursors.postedBlocks;
    }

    public int postedRequests() {
        return (int) cursors.posted;
    }

    /** Returns the ordinal of the oldest request that still holds a slot. */
    public int oldestHeld() {
        return cursors.released();
    }

    /** Counts the WQE that was just written at {@link #postedBlocks}. */
    public void append(long id, int bytes) {
        int slot = (int) cursors.posted++ & ids.length - 1;
        int blocks = Wqe.blocks(bytes);
        ids[slot] = id;
        sizesInBlocks[slot] = (byte) blocks;
        cursors.postedBlocks += blocks;
    }

    public void ringDoorbell() {
        VarHandle.releaseFence();
        doorbellRecord.putInt(DOORBELL, postedBlocks());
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

    /** Empties the ring; the caller holds the lock of {@link #cursors}. */
    public void reset() {
        cursors.reset();
        ringDoorbell();
    }
}
