package io.softverbs.provider.ring;

import io.softverbs.provider.engine.Checks;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The ring of a shared receive queue. Its WQEs complete in any order, so each starts with the index of the next: posted
 * WQEs come first in that list and free ones follow. One WQE always stays free, to link the next freed one to.
 */
public final class SharedReceiveRing extends ReceiveRing implements SlotOwner {
    private static final int NEXT_INDEX = 2;

    private int nextToTake;
    private int firstFree;
    private int lastFree;
    private int held;

    public SharedReceiveRing(int capacity, int maxEntries) {
        super(
                RingMemory.allocate((long) stride(maxEntries) * RingMemory.powerOfTwo(capacity + 1)),
                RingMemory.allocate(Wqe.BLOCK),
                stride(maxEntries),
                Wqe.SEGMENT,
                maxEntries);
        this.capacity = capacity;
        addFree(1);
    }

    private static int stride(int entries) {
        return RingMemory.powerOfTwo(Wqe.SEGMENT * (1 + Math.max(entries, 1)));
    }

    private void addFree(int from) {
        for (int slot = from; slot < ids.length; slot++) {
            link(slot);
        }
    }

    private void link(int slot) {
        memory.putChar(lastFree * stride + NEXT_INDEX, (char) slot);
        lastFree = slot;
    }

    @Override
    int following(int slot) {
        return memory.getChar(slot * stride + NEXT_INDEX);
    }

    @Override
    public int room() {
        return capacity - held;
    }

    @Override
    public int nextSlot() {
        return nextToTake;
    }

    @Override
    public void take() {
        nextToTake = following(nextToTake);
        cursors.handled++;
    }

    @Override
    public SlotOwner slots() {
        return this;
    }

    @Override
    int claimSlot() {
        int slot = firstFree;
        firstFree = following(slot);
        held++;
        return slot;
    }

    @Override
    public void release(int slot) {
        cursors.lock();
        link(slot);
        held--;
        cursors.unlock();
    }

    @Override
    public void discard(int slot) {
        release(slot);
    }

    /** Changes the capacity; every WQE keeps its index. The caller holds the engine's lock. */
    public void resize(int newCapacity) {
        int oldSlots = ids.length;
        int newSlots = Math.max(oldSlots, RingMemory.powerOfTwo(newCapacity + 1));
        ByteBuffer larger = newSlots == oldSlots ? memory : RingMemory.allocate((long) stride * newSlots);
        cursors.lock();
        try {
            if (newCapacity < held) {
                throw Checks.invalid("max_wr " + newCapacity + " is less than the " + held + " receives that it holds");
            }
            if (newSlots > oldSlots) {
                memory = larger.put(0, memory, 0, memory.capacity());
                ids = Arrays.copyOf(ids, newSlots);
                addFree(oldSlots);
            }
            capacity = newCapacity;
        } finally {
            cursors.unlock();
        }
    }
}
