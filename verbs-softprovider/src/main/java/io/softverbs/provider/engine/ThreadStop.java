package io.softverbs.provider.engine;

/** Unwinds the stack of a simulated thread whose node has crashed, or whose run is over. */
public final class ThreadStop extends Error {
    private static final long serialVersionUID = 1;

    ThreadStop(ScheduledThread thread) {
        super("the simulation has stopped " + thread + "; do not catch this", null, false, false);
    }
}
