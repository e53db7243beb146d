package io.softverbs.provider.hca;

/**
 * The application gives the count of a wait or an enable relative to a base, which each queue has. The driver adds the
 * base when it posts, so a WQE holds the absolute count.
 */
public final class WaitBase {
    private int base;
    private int largest;

    public int base() {
        return base;
    }

    /** Notes a posted count. With {@code advance}, the base then grows by the largest count since it last grew. */
    public void post(int count, boolean advance) {
        largest = Math.max(largest, count);
        if (advance) {
            base += largest;
            largest = 0;
        }
    }
}
