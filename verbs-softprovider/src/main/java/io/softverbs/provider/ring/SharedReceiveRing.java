package io.softverbs.provider.ring;

import io.softverbs.api.rules.Checks;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The ring of a shared receive queue. Its WQEs complete in any order, so they form a list: each starts with the index of
 * the next. Posted WQEs come first in that list and free ones follow. One WQE always stays free, so that there is one to
 * link the next freed WQE to.
 */
public final class SharedReceiveRing extends ReceiveRing {
    private static final int NEXT_INDEX = 2;
    private static final int NONE = -1;

    /**
     * The newest slot that the device has given back. Each such slot links to the one before, and the oldest to itself.
     * The device cannot put them on the list itself, since that needs the application's lock.
     */
    private final AtomicInteger givenBack = new AtomicInteger(NONE);

    private int lastFree;

    public SharedReceiveRing(int capacity, int maxEntries) {
        super(capacity, RingMemory.powerOfTwo(capacity + 1), Wqe.SEGMENT, maxEntries, false);
        addFree(1);
    }

    private void addFree(int from) {
        for (int slot = from; slot < ids.length; slot++) {
            addToList(slot);
        }
    }

    private void addToList(int slot) {
        link(lastFree, slot);
        lastFree = slot;
    }

    private void link(int slot, int next) {
        memory().putChar(slot * stride + NEXT_INDEX, (char) next);
    }

    @Override
    int following(int slot) {
        return memory().getChar(slot * stride + NEXT_INDEX);
    }

    @Override
    public int room() {
        int slot = givenBack.get() == NONE ? NONE : givenBack.getAndSet(NONE);
        while (slot != NONE) {
            int older = following(slot);
            freeSlot(slot);
            slot = older == slot ? NONE : older;
        }
        return super.room();
    }

    /** Frees this slot alone. */
    @Override
    public void release(int slot) {
        lock.lock();
        freeSlot(slot);
        lock.unlock();
    }

    private void freeSlot(int slot) {
        addToList(slot);
        producer.setFreed(producer.freed() + 1);
    }

    @Override
    public void giveBack(int slot) {
        int older;
        do {
            older = givenBack.get();
            link(slot, older == NONE ? slot : older);
        } while (!givenBack.compareAndSet(older, slot));
    }

    /** Returns whether its memory is too small for a capacity. */
    public boolean needsMemoryFor(int newCapacity) {
        return newCapacity >= ids.length;
    }

    /**
     * Changes the capacity, or throws EINVAL if the receives would not fit; every WQE keeps its index. The caller holds
     * the engine's lock.
     *
     * @param larger a new ring of that capacity, if this one {@linkplain #needsMemoryFor needs its memory}. It is left
     *     with the memory that this one does not use, for the caller to free.
     */
    public void resize(int newCapacity, @Nullable SharedReceiveRing larger) {
        lock.lock();
        try {
            int held = capacity - room();
            if (newCapacity < held) {
                throw Checks.invalid("max_wr " + newCapacity + " is less than the " + held + " receives that it holds");
            }
            if (needsMemoryFor(newCapacity)) {
                swapMemoryWith(Objects.requireNonNull(larger));
            }
            capacity = newCapacity;
        } finally {
            lock.unlock();
        }
    }

    private void swapMemoryWith(SharedReceiveRing larger) {
        RingAllocation old = allocation;
        int oldSlots = ids.length;
        larger.memory().put(0, old.ring, 0, old.ring.capacity());
        System.arraycopy(ids, 0, larger.ids, 0, oldSlots);
        allocation = larger.allocation;
        larger.allocation = old;
        // A poll reads ids without the lock, so it must not find the new array before its contents.
        VarHandle.releaseFence();
        ids = larger.ids;
        addFree(oldSlots);
        ringDoorbell();
    }
}
