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
final class FaultSchedule {
    private enum Severity {
        /** No fault. */
        CALM,
        /** Faults that every connection must survive, so that a stall cannot pass for bad luck. */
        MILD,
        /** Faults that may break a connection. */
        STORM
    }

    private static final int REMEMBERED_PACKETS = 16;

    /** Whether iWARP devices need their CRC. */
    final boolean corruptsStreams;

    private final RunContext context;
    private final Simulation simulation;
    private final List<WirePacket> remembered = new ArrayList<>();
    private final Set<Device> corrupted = new LinkedHashSet<>();
    private Severity severity;
    private boolean outage;

    FaultSchedule(RunContext context) {
        this.context = context;
        simulation = context.simulation;
        severity = context.chance(15) ? Severity.CALM : context.chance(55) ? Severity.MILD : Severity.STORM;
        corruptsStreams = mayBreakConnections() && context.chance(50);
        context.note("the faults are", severity);
        if (severity != Severity.CALM && !context.iwarp && context.chance(30)) {
            simulation.onPacket(this::remember);
        }
    }

    boolean isCalm() {
        return severity == Severity.CALM;
    }

    boolean mayBreakConnections() {
        return severity == Severity.STORM;
    }

    /** Ends the stalls that mild faults cause. They would break connections if they outlasted iWARP's timeouts. */
    void onLongWait() {
        if (context.iwarp && !mayBreakConnections()) {
            endOutages();
        }
    }

    private void remember(WirePacket packet) {
        if (remembered.size() < REMEMBERED_PACKETS) {
            remembered.add(packet);
        } else if (context.chance(20)) {
            remembered.set(context.between(0, REMEMBERED_PACKETS - 1), packet);
        }
    }

    void change() {
        simulation.delay(Duration.ofNanos(context.between(500, 50_000)));
        simulation.bandwidth(context.chance(70) ? Long.MAX_VALUE : context.between(2, 40) * 1_000_000_000L);
        if (isCalm()) {
            return;
        }
        if (context.chance(30)) {
            endOutages();
        }
        if (context.iwarp) {
            disturbStreams();
        } else {
            disturbPackets();
        }
    }

    /** Returns how long the application is to make no call. In an outage that can be longer than all retries. */
    Duration pause() {
        return Duration.ofNanos(context.between(0, !context.chance(10) ? 200_000 : outage ? 120_000_000 : 8_000_000));
    }

    private Device anyDevice() {
        return context.anyOf(context.nodes).device;
    }

    private void disturbPackets() {
        // Mild loss fails one try in 17 at worst, so eight in a row about once in 10^10.
        int loss = context.between(0, mayBreakConnections() ? 40 : 2);
        simulation.loss(loss / 100.0).corruption(context.between(0, 1) / 100.0);
        simulation.duplication(context.between(0, 15) / 100.0).reordering(context.between(0, 15) / 100.0);
        context.note("loss is", loss, "percent");
        if (mayBreakConnections() && context.chance(40)) {
            beginOutage();
        }
    }

    private void beginOutage() {
        outage = true;
        int kind = context.between(0, 4);
        context.note("an outage of kind", kind, "begins");
        switch (kind) {
            case 0 -> simulation.partition(anyDevice(), anyDevice());
            case 1 -> SoftDevice.of(anyDevice()).setPortActive(false);
            case 2 -> {
                WirePacket.Kind victim = context.anyOf(List.of(WirePacket.Kind.values()));
                simulation.inject(Fault.drop(packet -> packet.kind() == victim));
            }
            // Most messages lose their last packet, which leaves them half placed.
            default -> simulation.inject(Fault.drop(packet -> packet.payloadLength() % Mtu.MTU_256.bytes() != 0));
        }
    }

    private void disturbStreams() {
        simulation.streamBuffer(context.chance(50) ? context.between(64, 4000) : 128 * 1024);
        Device sender = anyDevice();
        StreamFault fault = !mayBreakConnections()
                ? StreamFault.STALL
                : corruptsStreams && context.chance(50)
                        ? StreamFault.CORRUPT
                        : context.anyOf(List.of(StreamFault.CUT, StreamFault.RESET, StreamFault.STALL));
        if (context.chance(60)) {
            context.note("a stream of", sender.name(), "is to", fault);
            simulation.breakStream(sender, context.between(0, 5000), fault);
            context.coverage.count("STREAM_" + fault);
            if (fault == StreamFault.CORRUPT) {
                corrupted.add(sender);
            }
        } else if (context.chance(25)) {
            simulation.partition(sender, anyDevice());
        }
    }

    /** Sends an old packet again, perhaps long after its connection has closed. */
    void replay() {
        if (remembered.isEmpty() || isCalm()) {
            return;
        }
        WirePacket packet = context.anyOf(remembered);
        byte[] bytes = new byte[packet.bytes().remaining()];
        packet.bytes().get(0, bytes);
        context.note("replay", packet);
        context.coverage.count("late_duplicates");
        simulation.forge(deviceAt(packet.source()), deviceAt(packet.destination()), bytes);
    }

    private Device deviceAt(Gid gid) {
        return context.nodes.stream()
                .map(node -> node.device)
                .filter(device -> device.gid().equals(gid))
                .findFirst()
                .orElseThrow();
    }

    private void endOutages() {
        context.note("outages end");
        outage = false;
        simulation.heal();
        context.nodes.forEach(node -> SoftDevice.of(node.device).setPortActive(true));
    }

    /** Ends all faults. What they have done can still fail a request, until {@link #calm}. */
    void heal() {
        endOutages();
        // After a flipped bit in a frame's length, the receiver waits for bytes that may never come.
        corrupted.forEach(simulation::resetStreams);
    }

    /** Declares the faults' after-effects over, so that from now on every failure is a violation. */
    void calm() {
        severity = Severity.CALM;
    }
}
