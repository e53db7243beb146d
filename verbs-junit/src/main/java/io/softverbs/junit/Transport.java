package io.softverbs.junit;

import io.softverbs.provider.sim.Simulation;

/** What joins the devices of a test. */
public enum Transport {
    /** RoCE packets in memory, on a fabric of the test's own. */
    LOOP,
    /** RoCEv2 on free UDP ports of 127.0.0.1. */
    ROCE,
    /** iWARP on TCP at 127.0.0.1. */
    IWARP,
    /** RoCEv2 in a {@link Simulation}. */
    SIMULATED_ROCE,
    /** iWARP in a {@link Simulation}. */
    SIMULATED_IWARP;

    /** Returns whether time is virtual. */
    public boolean isSimulated() {
        return this == SIMULATED_ROCE || this == SIMULATED_IWARP;
    }

    /** Returns whether it is iWARP, real or simulated. */
    public boolean isIwarp() {
        return this == IWARP || this == SIMULATED_IWARP;
    }
}
