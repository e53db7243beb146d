package io.softverbs.provider.ring;

import java.nio.ByteBuffer;

/** The receive ring of one queue pair. A slot is the request's ordinal. */
public final class OwnReceiveRing extends ReceiveRing {

    public OwnReceiveRing(ByteBuffer memory, ByteBuffer doorbellRecord, int capacity, int maxEntries) {
        super(memory, doorbellRecord, stride(maxEntries), 0, maxEntries);
        this.capacity = capacity;
    }

    public static int stride(int entries) {
        return RingMemory.powerOfTwo(Wqe.SEGMENT * Math.max(entries, 1));
    }

    @Override
    public int room() {
        return capacity - ((int) cursors.posted - cursors.released());
    }

    @Override
    public int nextSlot() {
        return taken();
    }

    @Override
    public void take() {
        cursors.handled++;
    }

    @Override
    public SlotOwner slots() {
        return cursors;
    }

    @Override
    int claimSlot() {
        return (int) cursors.posted;
    }

    @Override
    int following(int slot) {
        return slot + 1;
    }

    /** Empties the ring; the caller holds both locks. */
    public void reset() {
        cursors.reset();
        ringDoorbell();
    }
}
