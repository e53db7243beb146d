package io.softverbs.provider.engine;

/**
 * Lets the threads that use one loopback device run the others that nobody attends to, so that polling any one drives them
 * all. They use it without a lock, since a lost write only moves a scan.
 */
final class FabricScan {

    // A scan reads what other cores write, which slows both. So it is rare while this device has work of its own.
    private static final long INTERVAL_WHILE_IDLE_NANOS = 10_000;
    private static final long INTERVAL_WHILE_BUSY_NANOS = 100_000;
    private static final int DEVICES_PER_SCAN = 64;

    private final FabricThread fabric;
    private final PollingRate polling;
    private long lastScan;
    private long idleSince;
    private int position;

    /** Time spent running other devices is credited to {@code polling}, so that it does not look like a pause. */
    FabricScan(FabricThread fabric, PollingRate polling) {
        this.polling = polling;
        this.fabric = fabric;
    }

    /** Scans if that is due, after a post or poll that did that much work, and returns the work of both. */
    int after(int ownWork, long time) {
        if (ownWork > 0) {
            idleSince = time;
        }
        if (time - idleSince < INTERVAL_WHILE_IDLE_NANOS && time - lastScan < INTERVAL_WHILE_BUSY_NANOS) {
            return ownWork;
        }
        lastScan = time;
        idleSince = time;
        int work = runNextUnattended(time);
        return work > 0 ? Math.max(0, ownWork) + work : ownWork;
    }

    private int runNextUnattended(long time) {
        MemoryRunner[] members = fabric.members();
        for (int left = Math.min(members.length, DEVICES_PER_SCAN); left > 0; left--) {
            // Another thread may move the position at any time, so it is read once.
            int next = position + 1;
            next = next < members.length ? next : 0;
            position = next;
            int work = members[next].isAttended(time) ? 0 : members[next].runIfUnattended(time, polling);
            if (work > 0) {
                hurry();
                return work;
            }
        }
        return 0;
    }

    /** Makes the next post or poll scan. */
    void hurry() {
        lastScan = -INTERVAL_WHILE_BUSY_NANOS;
    }
}
