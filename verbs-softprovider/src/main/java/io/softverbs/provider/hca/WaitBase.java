package io.softverbs.provider.hca;

/** The base that the counts of waits or enables on one queue are relative to. It is kept at post, not in a WQE. */
public final class WaitBase {
    private int base;
    private int largest;

    public int base() {
        return base;
    }

    /** Notes a posted count, and ends the round if asked to. */
    public void post(int count, boolean last) {
        largest = Math.max(largest, count);
        if (last) {
            base += largest;
            largest = 0;
        }
    }
}
