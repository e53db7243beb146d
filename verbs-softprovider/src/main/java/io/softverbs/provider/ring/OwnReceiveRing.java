package io.softverbs.provider.ring;

import java.nio.ByteBuffer;

/** The receive ring of one queue pair. A slot is the request's ordinal. */
public final class OwnReceiveRing extends ReceiveRing {
    private final Slots slots = new Slots();

    public OwnReceiveRing(ByteBuffer memory, ByteBuffer doorbellRecord, int capacity, int maxEntries) {
        super(memory, doorbellRecord, stride(maxEntries), 0, maxEntries);
        this.capacity = capacity;
    }

    public static int stride(int entries) {
        return RingMemory.powerOfTwo(Wqe.SEGMENT * Math.max(entries, 1));
    }

    @Override
    public int room() {
        return capacity - (posted - slots.released());
    }

    @Override
    public int nextSlot() {
        return taken;
    }

    @Override
    public void take() {
        taken++;
    }

    @Override
    public SlotOwner slots() {
        return slots;
    }

    @Override
    int claimSlot() {
        return posted;
    }

    @Override
    int following(int slot) {
        return slot + 1;
    }

    /** Empties the ring; the caller holds both locks. */
    public void reset() {
        posted = 0;
        taken = 0;
        knownDoorbell = 0;
        slots.reset();
        ringDoorbell();
    }
}
