package io.softverbs.provider.ring;

import io.softverbs.api.ReceiveRequest;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * Receive WQEs at a fixed stride. The application posts under the lock of {@link #cursors}; the device takes them, oldest first, under
 * the engine's lock.
 */
public abstract sealed class ReceiveRing permits OwnReceiveRing, SharedReceiveRing {
    static final int DOORBELL = 0;

    public final Cursors cursors = new Cursors();
    final ByteBuffer doorbellRecord;
    final int stride;
    private final int maxEntries;
    private final int headerBytes;
    ByteBuffer memory;
    long[] ids;
    int capacity;

    ReceiveRing(ByteBuffer memory, ByteBuffer doorbellRecord, int stride, int headerBytes, int maxEntries) {
        this.memory = memory;
        this.doorbellRecord = doorbellRecord;
        this.stride = stride;
        this.headerBytes = headerBytes;
        this.maxEntries = maxEntries;
        ids = new long[memory.capacity() / stride];
    }

    /** Returns how many more requests can be posted. */
    public abstract int room();

    /** Returns the slot of the oldest receive that the device has not taken. */
    public abstract int nextSlot();

    /** Takes {@link #nextSlot}. */
    public abstract void take();

    public abstract SlotOwner slots();

    abstract int claimSlot();

    /** Returns the slot of the receive that was posted after this one. */
    abstract int following(int slot);

    public final int capacity() {
        return capacity;
    }

    public final int maxEntries() {
        return maxEntries;
    }

    public final ByteBuffer memory() {
        return memory;
    }

    /** Writes a request that is known to fit, and returns its slot. */
    public final int append(ReceiveRequest request) {
        int slot = claimSlot();
        int at = firstEntry(slot);
        int end = at + stride - headerBytes;
        for (int i = 0; i < request.sgeCount(); i++) {
            long length = request.sgeLength(i);
            if (length != 0) {
                Wqe.putData(memory, at, length, request.sgeKey(i), request.sgeAddress(i));
                at += Wqe.SEGMENT;
            }
        }
        if (at < end) {
            Wqe.putData(memory, at, 0, Wqe.TERMINATOR_KEY, 0);
        }
        ids[slot & ids.length - 1] = request.id();
        cursors.posted++;
        return slot;
    }

    public final void ringDoorbell() {
        VarHandle.releaseFence();
        doorbellRecord.putInt(DOORBELL, (int) cursors.posted);
    }

    /** Returns how many receives the device has been told of since the last reset. */
    public final int doorbell() {
        int count = doorbellRecord.getInt(DOORBELL);
        VarHandle.acquireFence();
        return count;
    }

    /** Returns whether the device has a receive to take. It reads the doorbell only when those it knew of are gone. */
    public final boolean hasPosted() {
        if (cursors.known == taken()) {
            cursors.known = doorbell();
        }
        return cursors.known != taken();
    }

    public final int taken() {
        return (int) cursors.handled;
    }

    public final long id(int slot) {
        return ids[slot & ids.length - 1];
    }

    /** Returns the index in {@link #memory} of a WQE's first data segment. */
    public final int firstEntry(int slot) {
        return (slot & ids.length - 1) * stride + headerBytes;
    }

    public final int entryCount(int slot) {
        int first = firstEntry(slot);
        int count = 0;
        while (count < maxEntries && memory.getLong(first + count * Wqe.SEGMENT) != Wqe.TERMINATOR_KEY) {
            count++;
        }
        return count;
    }
}
