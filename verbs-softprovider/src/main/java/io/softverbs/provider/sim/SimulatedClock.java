package io.softverbs.provider.sim;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Objects;

/** Shows a simulation's time as the time since 1970, as its captures do. */
final class SimulatedClock extends Clock {
    private final Simulation simulation;
    private final ZoneId zone;

    SimulatedClock(Simulation simulation, ZoneId zone) {
        this.simulation = simulation;
        this.zone = Objects.requireNonNull(zone);
    }

    @Override
    public ZoneId getZone() {
        return zone;
    }

    @Override
    public Clock withZone(ZoneId other) {
        return new SimulatedClock(simulation, other);
    }

    @Override
    public Instant instant() {
        return Instant.EPOCH.plusNanos(simulation.nanoTime());
    }
}
