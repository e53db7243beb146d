package io.softverbs.provider.ring;

/** The receive ring of one queue pair. Its receives complete in the order of posting, so it uses its slots in turn. */
public final class OwnReceiveRing extends ReceiveRing {
    public OwnReceiveRing(int capacity, int maxEntries, boolean freesWithoutPoll) {
        super(capacity, RingMemory.powerOfTwo(capacity), 0, maxEntries, freesWithoutPoll);
    }

    @Override
    int following(int slot) {
        return slot + 1;
    }

    @Override
    public void reset() {
        super.reset();
        consumer.count = 0;
        consumer.position = 0;
        consumer.announced = 0;
    }
}
