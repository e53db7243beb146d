package io.softverbs.provider.engine;

/** What the scheduler knows of one simulated machine: its device's activity, and whether its threads may run. */
public final class SimulatedNode {
    /** Counts the changes to what a polling thread can see: completions, and writes to registered memory. */
    long changes;

    /** Counts the completions and the accesses to registered memory of the device itself, reads among them. */
    long accesses;

    long pausedUntil;
    boolean crashed;

    /** Notes such a change, so that the threads that poll the device look again. */
    public void onChange() {
        changes++;
    }

    /** Notes that the device has read memory, or has changed what a polling thread can see. */
    public void onAccess(boolean visible) {
        accesses++;
        changes += visible ? 1 : 0;
    }

    public boolean hasCrashed() {
        return crashed;
    }
}
