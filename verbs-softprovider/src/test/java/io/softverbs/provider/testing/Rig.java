package io.softverbs.provider.testing;

import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.sim.Simulation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Devices that reach each other over one transport, and the queue pairs that a test makes on them. */
public final class Rig implements AutoCloseable {
    private static final AtomicInteger FABRICS = new AtomicInteger();

    private final TransportKind kind;
    private final long seed;
    private final String fabric = "rig" + FABRICS.incrementAndGet();
    private final List<Device> devices = new ArrayList<>();
    private UnaryOperator<DeviceOptions> options = UnaryOperator.identity();
    private Device first;
    private Device second;
    private Pair barrier;
    private Simulation simulation;

    /** Creates a rig that opens its devices when they are first needed. */
    public Rig(TransportKind kind) {
        this(kind, 1);
    }

    /** As {@link #Rig(TransportKind)}, with the seed of a simulation. */
    public Rig(TransportKind kind, long seed) {
        this.kind = kind;
        this.seed = seed;
    }

    public TransportKind kind() {
        return kind;
    }

    public boolean isIwarp() {
        return kind == TransportKind.IWARP;
    }

    /** Changes the options of the devices that are opened from now on. */
    public Rig options(UnaryOperator<DeviceOptions> change) {
        Adapter.lacks("a device with chosen options");
        options = change;
        return this;
    }

    /** Returns the device of each pair's end A. */
    public Device first() {
        if (first == null) {
            first = open();
        }
        return first;
    }

    /** Returns the device of each pair's end B. */
    public Device second() {
        if (second == null) {
            second = open();
        }
        return second;
    }

    /** Opens one more device, which closes with the rig. */
    public Device open() {
        Device device = Adapter.isInUse() ? Adapter.open() : openEmulated();
        devices.add(device);
        return device;
    }

    private Device openEmulated() {
        return switch (kind) {
            case LOOP -> options.apply(DeviceOptions.loop().fabric(fabric)).open();
            case ROCE -> options.apply(DeviceOptions.parse("roce:127.0.0.1:0")).open();
            case IWARP ->
                options.apply(DeviceOptions.parse("iwarp:127.0.0.1?rfc7306=true"))
                        .open();
            case SIMULATED -> simulation().open(options.apply(DeviceOptions.loop()));
        };
    }

    /** Returns the simulation of a SIMULATED rig, whose link has no faults until the test adds some. */
    public Simulation simulation() {
        assertEquals(TransportKind.SIMULATED, kind);
        if (simulation == null) {
            simulation = new Simulation(seed);
        }
        return simulation;
    }

    /** Returns an end in RESET, in a domain of its own. */
    public End end(Device device, QueuePairType type) {
        return end(device, type, config -> {});
    }

    /** As {@link #end(Device, QueuePairType)}; {@code configure} can change the sizes or give completion queues. */
    public End end(Device device, QueuePairType type, Consumer<QueuePairConfig> configure) {
        return end(device.allocateProtectionDomain(), type, configure);
    }

    /** Returns an end in RESET, in this domain. */
    public End end(ProtectionDomain pd, QueuePairType type, Consumer<QueuePairConfig> configure) {
        return new End(this, pd, type, configure);
    }

    /** Returns a connected RC pair. */
    public Pair pair() {
        return pair(RC);
    }

    /** Returns a pair in RTS: connected, or for UD activated. */
    public Pair pair(QueuePairType type) {
        return pair(type, config -> {});
    }

    /** As {@link #pair(QueuePairType)}, with the config of both ends changed. */
    public Pair pair(QueuePairType type, Consumer<QueuePairConfig> configure) {
        return connect(end(first(), type, configure), end(second(), type, configure));
    }

    /** Returns an RC pair whose ends override the defaults of {@link QueuePair#connect}. */
    public Pair pair(QueuePairAttributes forA, QueuePairAttributes forB) {
        return connect(end(first(), RC), end(second(), RC), forA, forB);
    }

    /** Brings two ends to RTS. */
    public Pair connect(End a, End b) {
        return connect(a, b, new QueuePairAttributes(), new QueuePairAttributes());
    }

    /** Brings two ends to RTS, with attributes that override the defaults. iWARP takes only the two read depths. */
    public Pair connect(End a, End b, QueuePairAttributes forA, QueuePairAttributes forB) {
        if (a.qp.type() == UD) {
            a.qp.activate(forA);
            b.qp.activate(forB);
        } else {
            LocalConnection.open(a.qp, forA, b.qp, forB);
        }
        return new Pair(a, b);
    }

    /**
     * Returns once what the first two devices have sent each other has been dealt with, so that a test can assert that
     * something did not happen. It sends empty reads behind that traffic, which the devices' counters show; in a
     * simulation it lets a millisecond pass.
     */
    public void settle() {
        if (kind == TransportKind.SIMULATED) {
            simulation().advance(Duration.ofMillis(1));
            return;
        }
        if (barrier == null) {
            barrier = pair(
                    RC,
                    config -> config.maxSendRequests(1)
                            .maxReceiveRequests(1)
                            .maxSendSges(1)
                            .maxReceiveSges(1)
                            .maxInlineData(0));
        }
        for (End end : List.of(barrier.a(), barrier.b(), barrier.a())) {
            End peer = end.equals(barrier.a()) ? barrier.b() : barrier.a();
            // Not every adapter takes an empty read.
            end.post(
                    Adapter.isInUse()
                            ? end.read(0, peer.memory, 8)
                            : new SendRequest().read(0, 0).signaled());
            end.sent(0);
            if (Adapter.isInUse()) {
                // Linux runs each queue pair on its own thread; the reads may overtake one that waits for a turn.
                LockSupport.parkNanos(3_000_000);
            }
        }
    }

    /** Lets the devices run until a condition holds, or fails. */
    public void await(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        while (!condition.getAsBoolean()) {
            assertTrue(System.nanoTime() - deadline < 0, () -> "waited in vain for " + what);
            if (kind == TransportKind.SIMULATED) {
                settle();
            } else {
                LockSupport.parkNanos(100_000);
            }
        }
    }

    @Override
    public void close() {
        devices.forEach(Device::close);
        if (simulation != null) {
            simulation.close();
        }
    }
}
