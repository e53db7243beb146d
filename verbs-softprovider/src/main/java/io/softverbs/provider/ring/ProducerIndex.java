package io.softverbs.provider.ring;

import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/**
 * How far the writer of a ring has got. It is padded to a cache line of its own, since writer and reader often run on
 * different cores; the fields are all longs so that the JVM keeps their order.
 */
@SuppressWarnings("UnusedVariable") // padding
final class ProducerIndex {
    private static final AtomicLongFieldUpdater<ProducerIndex> FREED =
            AtomicLongFieldUpdater.newUpdater(ProducerIndex.class, "freed");

    private long before0, before1, before2, before3, before4, before5, before6;

    /** How many entries it has written. */
    long count;

    /** Where the next entry goes. */
    long position;

    private volatile long freed;
    private long after0, after1, after2, after3, after4, after5, after6;

    /** Returns how many of the written entries it knows to be free again. */
    int freed() {
        return (int) freed;
    }

    void setFreed(int entries) {
        FREED.lazySet(this, entries);
    }

    /** Returns how many entries are written and not known to be free. */
    int used() {
        return (int) count - freed();
    }
}
