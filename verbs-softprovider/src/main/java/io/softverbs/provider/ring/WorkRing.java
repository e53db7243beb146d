package io.softverbs.provider.ring;

import io.softverbs.provider.engine.SpinLock;

/**
 * A ring of send or receive WQEs, with the ids that the driver keeps beside it. The application posts under {@link
 * #lock}. Each request holds a slot until its completion is polled, and the CQE names the request by that slot. Except
 * in a shared receive queue, the slot is the request's ordinal: the number of requests before it since the last reset.
 */
public abstract sealed class WorkRing permits SendRing, ReceiveRing {
    public final SpinLock lock = new SpinLock();

    final ProducerIndex producer = new ProducerIndex();

    // Only the resize of a shared receive queue changes these.
    RingAllocation allocation;
    long[] ids;
    int capacity;

    private final boolean freesWithoutPoll;
    private boolean reusable = true;

    WorkRing(int capacity, int slots, int bytes, boolean freesWithoutPoll) {
        this.capacity = capacity;
        this.freesWithoutPoll = freesWithoutPoll;
        ids = newIds(slots);
        allocation = new RingAllocation(bytes);
    }

    static long[] newIds(int slots) {
        try {
            return new long[slots];
        } catch (OutOfMemoryError e) {
            throw RingAllocation.refusal("heap for the ids of " + slots + " requests", e);
        }
    }

    public final int capacity() {
        return capacity;
    }

    /** Returns how many more requests can be posted; the caller holds {@link #lock}. */
    public int room() {
        return capacity - producer.used();
    }

    public final int postedRequests() {
        return (int) producer.count;
    }

    /** Shows the device all that has been posted; the caller holds {@link #lock}. */
    public abstract void ringDoorbell();

    /** Returns whether a slot is free as soon as its request finishes, as the IGNORE_*_OVERFLOW flags ask. */
    public final boolean freesWithoutPoll() {
        return freesWithoutPoll;
    }

    /** Returns the id of the request that holds a slot. */
    public final long id(int slot) {
        long[] current = ids;
        return current[slot & (current.length - 1)];
    }

    final int indexOf(int slot) {
        return slot & (ids.length - 1);
    }

    /** Frees a slot whose completion has been taken. With it go the slots of all earlier requests. */
    public void release(int slot) {
        producer.setFreed(slot + 1);
    }

    /** Lets the device return a slot whose completion the application will never see. */
    public void giveBack(int slot) {
        // The next completion that is polled frees it, or else a reset does.
    }

    /** Drops every request; the caller holds the engine's lock, and the device has stopped using the ring. */
    public void reset() {
        lock.lock();
        producer.count = 0;
        producer.position = 0;
        producer.setFreed(0);
        ringDoorbell();
        lock.unlock();
    }

    /** Keeps the memory from being reused, because something may still use it after the queue has closed. */
    public final synchronized void neverReuse() {
        reusable = false;
    }

    /** Gives up the memory. Posts that begin from now on must be refused; this waits for one that has begun. */
    public final synchronized void free() {
        lock.lock();
        lock.unlock();
        if (reusable) {
            reusable = false;
            allocation.recycle();
        }
    }
}
