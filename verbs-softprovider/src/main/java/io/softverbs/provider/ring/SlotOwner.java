package io.softverbs.provider.ring;

/** The queue that a completion gives slots back to. */
public interface SlotOwner {
    /** The completion of this slot was polled. */
    void release(int slot);

    /** The completion of this slot will never be polled. */
    void discard(int slot);
}
