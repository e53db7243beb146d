package io.softverbs.provider.fuzz;

import io.softverbs.api.Device;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.sim.Simulation;
import java.util.ArrayList;
import java.util.List;

/** A simulation that remembers its packets. */
final class RecordedSimulation implements AutoCloseable {
    private static final int MAX_REMEMBERED = 1024;

    final Simulation simulation = new Simulation(1);
    final LivelockGuard livelockGuard = new LivelockGuard(simulation::runUntil);
    /** What the devices have sent, whether or not it arrived. */
    final List<WirePacket> sent = new ArrayList<>();

    private boolean forging;

    RecordedSimulation() {
        simulation.onPacket(packet -> {
            if (!forging && sent.size() < MAX_REMEMBERED) {
                sent.add(packet);
            }
        });
    }

    /** Ends any partition, and sends a packet with a valid ICRC. */
    void forge(Device from, Device to, byte[] packet) {
        forging = true;
        simulation.heal().forge(from, to, packet);
        forging = false;
    }

    @Override
    public void close() {
        simulation.close();
    }
}
