package io.softverbs.provider.hca;

/** How many requests of a managed queue have been enabled. */
public final class EnabledCount {
    /** The base of the enables that name the queue. */
    public final WaitBase waitBase = new WaitBase();

    private int limit;

    /** Returns whether the request with this ordinal may run. */
    boolean covers(int ordinal) {
        return ordinal - limit < 0;
    }

    void raiseTo(int count) {
        if (count - limit > 0) {
            limit = count;
        }
    }
}
