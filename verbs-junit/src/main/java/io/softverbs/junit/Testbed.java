package io.softverbs.junit;

import io.softverbs.api.Device;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.Verbs;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.sim.Simulation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Assumptions;

/** The devices of one run of a {@link VerbsTest}, for a test that needs more than its other parameters give. */
public final class Testbed {
    private static final AtomicLong FABRICS = new AtomicLong();

    /** In virtual time. It ends a test whose threads would sleep and wake for ever. */
    private static final Duration LONGEST_RUN = Duration.ofHours(1);

    private final Transport transport;
    private final long seed;
    private final VerbsTest settings;
    private final @Nullable ChosenDevice chosen;
    private final String fabric = "verbs-junit-" + FABRICS.incrementAndGet();
    private final List<Device> devices = new CopyOnWriteArrayList<>();
    private final Set<Object> provided = ConcurrentHashMap.newKeySet();
    private final Postmortem postmortem = new Postmortem();
    private @Nullable Simulation simulation;
    private volatile Timeline timeline = Timeline.OFF;

    Testbed(Transport transport, long seed, VerbsTest settings, @Nullable ChosenDevice chosen) {
        this.chosen = chosen;
        this.transport = transport;
        this.seed = seed;
        this.settings = settings;
    }

    /** Returns the transport of this run. */
    public Transport transport() {
        return transport;
    }

    /** Returns the seed of this run. */
    public long seed() {
        return seed;
    }

    /** Returns the simulation, or throws {@link IllegalStateException} if the transport is not simulated. */
    public synchronized Simulation simulation() {
        if (!transport.isSimulated()) {
            throw new IllegalStateException(
                    transport + " has no simulation; use @VerbsTest(Transport.SIMULATED_ROCE) or SIMULATED_IWARP");
        }
        if (simulation == null) {
            simulation = new Simulation(seed);
            simulation.onPacket(postmortem::remember);
            timeline = FailureTimeline.isWanted() ? simulation.recordTimeline() : Timeline.OFF;
        }
        return simulation;
    }

    /** Opens a device that reaches the others. */
    public Device open() {
        if (chosen == null || chosen.emulated()) {
            return open(options -> {});
        }
        Device adapter = Verbs.open(chosen.spec());
        devices.add(adapter);
        return adapter;
    }

    boolean isOnAdapter() {
        return chosen != null && !chosen.emulated();
    }

    /** As {@link #open()}, after changes to the options that the annotation gives. On an adapter it skips the test. */
    public synchronized Device open(Consumer<DeviceOptions> configure) {
        Assumptions.assumeFalse(isOnAdapter(), "it needs the options of an emulated device");
        DeviceOptions options = options();
        configure.accept(options);
        if (FailureTimeline.isWanted()) {
            options.keepTimeline(timeline);
        }
        Device device = transport.isSimulated() ? simulation().open(options) : options.open();
        devices.add(device);
        if (!timeline.isRecording()) {
            timeline = Timeline.of(device);
        }
        if (!transport.isSimulated()) {
            SoftDevice.of(device).onPacket(postmortem::remember);
        }
        return device;
    }

    private DeviceOptions options() {
        Map<String, String> options = new LinkedHashMap<>();
        // Each device loses other packets.
        options.put("seed", "seed=" + (seed + ((long) devices.size() << 32)));
        options.put("check", "check=" + settings.check());
        if (settings.lateDma()) {
            options.put("latedma", "latedma=true");
        }
        options.put("ordering", "ordering=" + settings.ordering());
        if (transport == Transport.LOOP) {
            options.put("fabric", "fabric=" + fabric);
        }
        String[] spec = (chosen != null ? chosen.spec() : usualSpec()).split("\\?", 2);
        for (String option : ((spec.length > 1 ? spec[1] : "") + "&" + settings.options()).split("&", -1)) {
            if (!option.isEmpty()) {
                options.put(option.split("=", -1)[0], option);
            }
        }
        if (!transport.isSimulated()) {
            options.remove("ordering");
        }
        if (!devices.isEmpty()) {
            options.remove("pcap");
        }
        return DeviceOptions.parse(spec[0] + "?" + String.join("&", options.values()));
    }

    private String usualSpec() {
        return transport == Transport.LOOP ? "loop" : transport.isIwarp() ? "iwarp:127.0.0.1" : "roce:127.0.0.1:0";
    }

    /** Returns a connected pair on two new devices. Each queue holds 128 requests of 4 entries or 64 inline bytes. */
    public ConnectedPair pair() {
        return pair(config -> {});
    }

    /** As {@link #pair()}, after changes to the sizes and flags of both queue pairs. */
    public ConnectedPair pair(Consumer<QueuePairConfig> configure) {
        Side a = new Side(open(), configure, provided);
        Side b = new Side(open(), configure, provided);
        connect(a.device(), a.queuePair(), b.device(), b.queuePair());
        return new ConnectedPair(a, b);
    }

    /** Connects two queue pairs that are in RESET or INIT; on iWARP, through the connection manager. */
    public void connect(Device deviceOfA, QueuePair a, Device deviceOfB, QueuePair b) {
        Set<Object> before = openObjects(deviceOfA, deviceOfB);
        LocalConnection.open(a, b);
        // The manager's objects hold the connection, so they stay until their devices close.
        Set<Object> added = openObjects(deviceOfA, deviceOfB);
        added.removeAll(before);
        provided.addAll(added);
    }

    private static Set<Object> openObjects(Device a, Device b) {
        Set<Object> open = new HashSet<>(Postmortem.openObjects(a));
        open.addAll(Postmortem.openObjects(b));
        return open;
    }

    /** Returns what the buffer checker has found on all devices. Reports that a test takes do not fail it. */
    public List<String> takeBufferReports() {
        List<String> reports = new ArrayList<>();
        for (Device device : devices) {
            device.extension(SoftDevice.class)
                    .map(SoftDevice::takeBufferReports)
                    .orElse(List.of())
                    .forEach(report -> reports.add(device.name() + ": " + report));
        }
        return reports;
    }

    /** Returns what a failure shows: the seed, each queue that is not idle, the counters and the last packets. */
    public String describe() {
        return describe("");
    }

    Timeline timeline() {
        return timeline;
    }

    String describe(String failure) {
        String time = simulation == null ? "" : ", after " + simulation.now().toNanos() / 1e9 + " s of virtual time";
        return "on " + (chosen != null ? chosen.spec() : transport) + " with seed " + seed + " (-Dsoftverbs.seed="
                + seed + ")" + time + "\n" + postmortem.describe(devices, failure);
    }

    void runThreads() throws Exception {
        if (simulation != null && simulation.hasThreads()) {
            simulation.run(LONGEST_RUN);
        }
    }

    /** Keeps threads from changing what a failure shows, and adds to it what each was waiting for. */
    void stopThreads(Throwable failure) {
        if (simulation != null && simulation.hasThreads()) {
            try {
                simulation.run(Duration.ZERO);
            } catch (Exception | AssertionError e) {
                failure.addSuppressed(e);
            }
        }
    }

    List<String> leaks() {
        List<String> leaks = new ArrayList<>();
        for (Device device : devices) {
            for (AutoCloseable object : Postmortem.openObjects(device)) {
                if (!provided.contains(object)) {
                    leaks.add(device.name() + ": " + object);
                }
            }
        }
        return leaks;
    }

    void close() {
        if (simulation != null) {
            simulation.close();
        }
        devices.forEach(Device::close);
    }
}
