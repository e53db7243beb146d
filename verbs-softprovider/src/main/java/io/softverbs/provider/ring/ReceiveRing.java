package io.softverbs.provider.ring;

import io.softverbs.api.ReceiveRequest;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** A ring of receive WQEs at a fixed stride. The device takes them oldest first, under the engine's lock. */
public abstract sealed class ReceiveRing extends WorkRing permits OwnReceiveRing, SharedReceiveRing {
    // The doorbell record holds the count of receives posted.
    private static final int DOORBELL = 0;

    final ConsumerIndex consumer = new ConsumerIndex();
    final int stride;
    private final int maxEntries;
    private final int headerBytes;

    ReceiveRing(int capacity, int slots, int headerBytes, int maxEntries, boolean freesWithoutPoll) {
        super(capacity, slots, slots * stride(headerBytes, maxEntries), freesWithoutPoll);
        this.headerBytes = headerBytes;
        this.maxEntries = maxEntries;
        stride = stride(headerBytes, maxEntries);
    }

    private static int stride(int headerBytes, int entries) {
        return RingMemory.powerOfTwo(headerBytes + Wqe.SEGMENT * Math.max(entries, 1));
    }

    /** Returns the slot that is used after this one. */
    abstract int following(int slot);

    public final int maxEntries() {
        return maxEntries;
    }

    public final ByteBuffer memory() {
        return allocation.ring;
    }

    /** Writes a request that is known to fit, and returns its slot. */
    public final int append(ReceiveRequest request) {
        ByteBuffer memory = memory();
        int slot = (int) producer.position;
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
        ids[indexOf(slot)] = request.id();
        producer.position = following(slot);
        producer.count++;
        return slot;
    }

    @Override
    public final void ringDoorbell() {
        VarHandle.releaseFence();
        allocation.doorbellRecord.putInt(DOORBELL, postedRequests());
    }

    /** Returns how many receives the device has been told of since the last reset. */
    public final int doorbell() {
        int count = allocation.doorbellRecord.getInt(DOORBELL);
        VarHandle.acquireFence();
        return count;
    }

    /** Returns whether the device has a receive to take. It reads the doorbell only when those it knew of are gone. */
    public final boolean hasPosted() {
        if (consumer.announced == taken()) {
            consumer.announced = doorbell();
        }
        return consumer.announced != taken();
    }

    /** Returns the slot of the oldest receive that the device has not taken. */
    public final int nextSlot() {
        return (int) consumer.position;
    }

    /** Takes {@link #nextSlot}. */
    public final void take() {
        consumer.position = following(nextSlot());
        consumer.count++;
    }

    public final int taken() {
        return (int) consumer.count;
    }

    /** Returns the index in {@link #memory} of a WQE's first data segment. */
    public final int firstEntry(int slot) {
        return indexOf(slot) * stride + headerBytes;
    }

    public final int entryCount(int slot) {
        int first = firstEntry(slot);
        int count = 0;
        while (count < maxEntries && memory().getLong(first + count * Wqe.SEGMENT) != Wqe.TERMINATOR_KEY) {
            count++;
        }
        return count;
    }
}
