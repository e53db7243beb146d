package io.softverbs.provider.ring;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/**
 * How many requests of an in-order queue have given their slots back. It stands apart from its ring so that old CQEs do
 * not keep a closed ring alive.
 */
public final class Slots implements SlotOwner {
    private static final AtomicIntegerFieldUpdater<Slots> RELEASED =
            AtomicIntegerFieldUpdater.newUpdater(Slots.class, "released");

    private volatile int released;

    /** Frees the request with this ordinal, and all before it. */
    @Override
    public void release(int ordinal) {
        RELEASED.lazySet(this, ordinal + 1);
    }

    @Override
    public void discard(int ordinal) {
        // A later completion or a reset frees it.
    }

    int released() {
        return released;
    }

    void reset() {
        released = 0;
    }
}
