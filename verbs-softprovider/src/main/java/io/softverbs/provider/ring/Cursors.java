package io.softverbs.provider.ring;

import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/**
 * How far the application and the device have got in one ring, and the lock on the application's side. Each side's
 * counts have a cache line to themselves, since the two often run on different cores; the fields are all longs so that
 * the JVM keeps their order. It holds no reference, so old CQEs that name it do not keep a closed ring alive.
 */
@SuppressWarnings("UnusedVariable") // padding, and fields that are used through updaters
public final class Cursors implements SlotOwner {
    private static final AtomicLongFieldUpdater<Cursors> HELD =
            AtomicLongFieldUpdater.newUpdater(Cursors.class, "held");
    private static final AtomicLongFieldUpdater<Cursors> RELEASED =
            AtomicLongFieldUpdater.newUpdater(Cursors.class, "released");
    private static final int SPINS_BEFORE_YIELDING = 100;

    private long before0, before1, before2, before3, before4, before5;

    private volatile long held;
    private volatile long released;

    /** The requests that the application has written, and the blocks that they take. */
    long posted;

    long postedBlocks;

    /** Keeps the compiler from dropping a read whose only purpose is to fill the cache. */
    long seen;

    private long between0, between1, between2, between3, between4, between5, between6;

    /** The receives that the device has taken, or the CQEs that it has written. */
    long handled;

    /** The device's last look at the doorbell record, which spares it that cache line until it has caught up. */
    long known;

    private long after0, after1, after2, after3, after4, after5, after6;

    /** Takes the application's side. Whoever also needs the engine's lock takes that first. */
    @SuppressWarnings("ThreadPriorityCheck") // the holder may have lost its core
    public void lock() {
        for (int spins = 0; !HELD.compareAndSet(this, 0, 1); spins++) {
            if (spins < SPINS_BEFORE_YIELDING) {
                Thread.onSpinWait();
            } else {
                Thread.yield();
            }
        }
    }

    public void unlock() {
        HELD.lazySet(this, 0);
    }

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
        return (int) released;
    }

    void reset() {
        released = 0;
        posted = 0;
        postedBlocks = 0;
        handled = 0;
        known = 0;
    }
}
