package io.softverbs.provider.engine;

/** What the scheduler knows of one simulated machine: its device's activity, and whether its threads may run. */
public final class SimulatedNode {
    /** Counts the changes to what a polling thread can see: completions, and writes to registered memory. */
    long changes;

    long pausedUntil;
    boolean crashed;

    /** Notes such a change, so that the threads that poll the device look again. */
    public void onChange() {
        changes++;
    }

    public boolean hasCrashed() {
        return crashed;
    }
}
