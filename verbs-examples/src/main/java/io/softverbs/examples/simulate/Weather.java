package io.softverbs.examples.simulate;

import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.provider.Fault;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.sim.Simulation;
import io.softverbs.provider.sim.StreamFault;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The faults of a run. They change as it goes on, and end with {@link #heal}. */
final class Weather {
    private enum Severity {
        /** No fault. */
        CALM,
        /** Faults that every connection must survive, so that a stall cannot pass for bad luck. */
        MILD,
        /** Anything. */
        STORM
    }

    private static final int REMEMBERED_PACKETS = 16;

    /** Whether iWARP devices need their CRC. */
    final boolean corruptsStreams;

    private final World world;
    private final Simulation simulation;
    private final List<WirePacket> remembered = new ArrayList<>();
    private final Set<Device> corrupted = new LinkedHashSet<>();
    private Severity severity;
    private boolean outage;

    Weather(World world) {
        this.world = world;
        simulation = world.simulation;
        severity = world.chance(15) ? Severity.CALM : world.chance(55) ? Severity.MILD : Severity.STORM;
        corruptsStreams = mayBreakConnections() && world.chance(50);
        world.note("the weather is", severity);
        if (severity != Severity.CALM && !world.iwarp && world.chance(30)) {
            simulation.onPacket(this::remember);
        }
    }

    boolean isCalm() {
        return severity == Severity.CALM;
    }

    boolean mayBreakConnections() {
        return severity == Severity.STORM;
    }

    /** Ends the stalls of mild weather, which would break connections if they outlasted iWARP's timeouts. */
    void onLongWait() {
        if (world.iwarp && !mayBreakConnections()) {
            endOutages();
        }
    }

    private void remember(WirePacket packet) {
        if (remembered.size() < REMEMBERED_PACKETS) {
            remembered.add(packet);
        } else if (world.chance(20)) {
            remembered.set(world.between(0, REMEMBERED_PACKETS - 1), packet);
        }
    }

    void change() {
        simulation.delay(Duration.ofNanos(world.between(500, 50_000)));
        simulation.bandwidth(world.chance(70) ? Long.MAX_VALUE : world.between(2, 40) * 1_000_000_000L);
        if (isCalm()) {
            return;
        }
        if (world.chance(30)) {
            endOutages();
        }
        if (world.iwarp) {
            disturbStreams();
        } else {
            disturbPackets();
        }
    }

    /** Returns how long the application is to make no call. In an outage that can be longer than all retries. */
    Duration pause() {
        return Duration.ofNanos(world.between(0, !world.chance(10) ? 200_000 : outage ? 120_000_000 : 8_000_000));
    }

    private Device anyDevice() {
        return world.anyOf(world.nodes).device;
    }

    private void disturbPackets() {
        // Mild loss fails one try in 17 at worst, so eight in a row about once in 10^10.
        int loss = world.between(0, mayBreakConnections() ? 40 : 2);
        simulation.loss(loss / 100.0).corruption(world.between(0, 1) / 100.0);
        simulation.duplication(world.between(0, 15) / 100.0).reordering(world.between(0, 15) / 100.0);
        world.note("loss is", loss, "percent");
        if (mayBreakConnections() && world.chance(40)) {
            beginOutage();
        }
    }

    private void beginOutage() {
        outage = true;
        int kind = world.between(0, 4);
        world.note("an outage of kind", kind, "begins");
        switch (kind) {
            case 0 -> simulation.partition(anyDevice(), anyDevice());
            case 1 -> SoftDevice.of(anyDevice()).setPortActive(false);
            case 2 -> {
                WirePacket.Kind victim = world.anyOf(List.of(WirePacket.Kind.values()));
                simulation.inject(Fault.drop(packet -> packet.kind() == victim));
            }
            // Most messages lose their last packet, which leaves them half placed.
            default -> simulation.inject(Fault.drop(packet -> packet.payloadLength() % Mtu.MTU_256.bytes() != 0));
        }
    }

    private void disturbStreams() {
        simulation.streamBuffer(world.chance(50) ? world.between(64, 4000) : 128 * 1024);
        Device sender = anyDevice();
        StreamFault fault = !mayBreakConnections()
                ? StreamFault.STALL
                : corruptsStreams && world.chance(50)
                        ? StreamFault.CORRUPT
                        : world.anyOf(List.of(StreamFault.CUT, StreamFault.RESET, StreamFault.STALL));
        if (world.chance(60)) {
            world.note("a stream of", sender.name(), "is to", fault);
            simulation.breakStream(sender, world.between(0, 5000), fault);
            world.coverage.count("STREAM_" + fault);
            if (fault == StreamFault.CORRUPT) {
                corrupted.add(sender);
            }
        } else if (world.chance(25)) {
            simulation.partition(sender, anyDevice());
        }
    }

    /** Sends an old packet again, perhaps long after its connection has closed. */
    void replay() {
        if (remembered.isEmpty() || isCalm()) {
            return;
        }
        WirePacket packet = world.anyOf(remembered);
        byte[] bytes = new byte[packet.bytes().remaining()];
        packet.bytes().get(0, bytes);
        world.note("replay", packet);
        world.coverage.count("late_duplicates");
        simulation.forge(deviceAt(packet.source()), deviceAt(packet.destination()), bytes);
    }

    private Device deviceAt(Gid gid) {
        return world.nodes.stream()
                .map(node -> node.device)
                .filter(device -> device.gid().equals(gid))
                .findFirst()
                .orElseThrow();
    }

    private void endOutages() {
        world.note("outages end");
        outage = false;
        simulation.heal();
        world.nodes.forEach(node -> SoftDevice.of(node.device).setPortActive(true));
    }

    /** Ends all faults. What they have done can still fail a request, until {@link #calm}. */
    void heal() {
        endOutages();
        // After a flipped bit in a frame's length, the receiver waits for bytes that may never come.
        corrupted.forEach(simulation::resetStreams);
    }

    /** From now on no fault excuses anything. */
    void calm() {
        severity = Severity.CALM;
    }
}
