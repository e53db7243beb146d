package io.softverbs.provider.sim;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Fault;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.assembly.Assembly;
import io.softverbs.provider.cm.FabricAddresses;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.tap.CapturedPacket;
import io.softverbs.provider.tap.PacketObservers;
import io.softverbs.provider.tap.PcapWriter;
import java.io.OutputStream;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A network of devices with a virtual clock and no threads. The same seed and the same calls repeat a run byte for
 * byte.
 *
 * <p>Time passes only while the program waits: in {@link #advance}, in any verb that blocks, and in a poll that finds
 * nothing to do. A wait without a timeout that could never end throws EDEADLK. Use a simulation from one thread.
 *
 * <p>The network starts faultless, with a delay of 5 µs and no limit on bandwidth. Conditions can be changed at any
 * time, and apply to what is sent from then on.
 */
public final class Simulation implements AutoCloseable {
    // 198.18.0.0/15 is set aside for tests of networks, so no real host has such an address.
    private static final int FIRST_ADDRESS = 0xC6120001;
    private static final int MAX_DEVICES = (1 << 17) - 2;
    private static final long MAX_DELAY_NANOS = 3_600_000_000_000L;

    private final long seed;
    private final SimulatedRunner runner = new SimulatedRunner();
    private final Engine engine = runner.engine();
    private final RefusalNotes directory = new RefusalNotes();
    private final FabricAddresses addresses = new FabricAddresses();
    private final PacketObservers watchers = new PacketObservers(this::remember);
    private final List<Device> devices = new ArrayList<>();
    private final List<Device> unwatchedIwarp = new ArrayList<>();
    private final SplittableRandom identities;
    private final Medium medium;
    private final PacketNetwork packets;
    private final SimulatedTcp tcp;
    private @Nullable Throwable failure;
    private boolean observed;
    private boolean closed;

    /** Creates a network with no devices. The seed decides every fault, key, queue pair number and PSN. */
    public Simulation(long seed) {
        this.seed = seed;
        identities = new SplittableRandom(seed);
        medium = new Medium(engine, identities.split());
        packets = new PacketNetwork(medium, watchers);
        tcp = new SimulatedTcp(medium);
    }

    /** Returns the seed. */
    public long seed() {
        return seed;
    }

    /** Adds a device: {@code roce} or {@code iwarp}, then any options, as in {@code roce?mtu=1024}. */
    public Device open(String spec) {
        int query = spec.contains("?") ? spec.indexOf('?') : spec.length();
        String kind = spec.substring(0, query);
        require(
                kind.equals("roce") || kind.equals("iwarp"),
                "a simulated device is 'roce' or 'iwarp', with no address, not '" + kind + "'");
        return open(DeviceOptions.parse(kind + ":127.0.0.1" + spec.substring(query)));
    }

    /**
     * Adds the simulated twin of a device: iWARP for options of that kind, and otherwise RoCE. The simulation gives it
     * an address from 198.18.0.0/15, and ignores the options about fabrics and sockets.
     */
    public Device open(DeviceOptions options) {
        require(!closed, "the simulation is closed");
        require(devices.size() < MAX_DEVICES, "all " + MAX_DEVICES + " addresses of the simulation have been used");
        Gid gid = new Gid(0, 0xFFFFL << 32 | Integer.toUnsignedLong(FIRST_ADDRESS + devices.size()));
        Device device = assemble(gid, options);
        devices.add(device);
        watchStreams();
        return device;
    }

    private Device assemble(Gid gid, DeviceOptions options) {
        String host = gid.toInetAddress().getHostAddress();
        Counters counters = new Counters();
        Assembly assembly = new Assembly(options, engine, counters, identities.split(), directory, addresses);
        if (options.kind() != DeviceOptions.Kind.IWARP) {
            return assembly.roce("roce:" + host, packets.attach(Peer.ofLid(gid, 0), counters), () -> {});
        }
        Device device = assembly.iwarp("iwarp:" + host, tcp.attach(gid.toInetAddress()), () -> {});
        unwatchedIwarp.add(device);
        return device;
    }

    /** Returns the virtual time since the simulation was created. */
    public Duration now() {
        return Duration.ofNanos(engine.now());
    }

    /** Lets that much virtual time pass. */
    public void advance(Duration time) {
        runUntil(() -> false, time);
    }

    /** Runs until the condition holds, for that much virtual time at most, and returns whether it holds. */
    public boolean runUntil(BooleanSupplier condition, Duration limit) {
        boolean holds = runner.runUntil(condition, Math.min(Engine.nanos(limit), Engine.FOREVER / 2 - engine.now()));
        rethrow();
        return holds;
    }

    /** Loses each RoCE packet with this probability. */
    public Simulation loss(double probability) {
        packets.loss = requireProbability("loss", probability);
        return this;
    }

    /** Delivers each RoCE packet twice with this probability; the copy is up to two round trips late. */
    public Simulation duplication(double probability) {
        packets.duplication = requireProbability("duplication", probability);
        return this;
    }

    /** Holds each RoCE packet back with this probability, for up to two round trips. */
    public Simulation reordering(double probability) {
        packets.reordering = requireProbability("reordering", probability);
        return this;
    }

    /** Flips one bit of each RoCE packet with this probability. The receiver checks all 32 bits of the ICRC. */
    public Simulation corruption(double probability) {
        packets.corruption = requireProbability("corruption", probability);
        return this;
    }

    private static double requireProbability(String name, double value) {
        require(value >= 0 && value <= 1, name + " is " + value + "; it must be from 0 to 1");
        return value;
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new VerbsException(Errno.EINVAL, problem);
        }
    }

    /** Sets the one-way delay of packets and streams, from 1 ns to an hour. */
    public Simulation delay(Duration delay) {
        long nanos = Engine.nanos(delay);
        require(nanos > 0 && nanos <= MAX_DELAY_NANOS, "the delay is " + delay + "; it must be from 1 ns to an hour");
        medium.delayNanos = nanos;
        return this;
    }

    /** Sets the rate at which each device sends; {@link Long#MAX_VALUE} is no limit. */
    public Simulation bandwidth(long bitsPerSecond) {
        require(bitsPerSecond > 0, "the bandwidth is " + bitsPerSecond + "; it must be at least 1 bit a second");
        medium.bitsPerSecond = bitsPerSecond;
        return this;
    }

    /**
     * Gives each device that is opened from now on a link of its own kind, drawn from the seed: from one like loopback's
     * to one like a socket's, with a send queue of 2 KiB to 1 MiB. On some, posts gather until the next poll, and timeouts
     * are up to an eighth longer than asked, as they are on {@code roce}.
     */
    public Simulation varyLinks() {
        medium.variesLinks = true;
        return this;
    }

    /** Sets how many unread bytes each direction of a TCP connection holds; by default 128 KiB. */
    public Simulation streamBuffer(int bytes) {
        require(bytes > 0, "the stream buffer is " + bytes + " bytes; it must be at least 1");
        tcp.bufferBytes = bytes;
        return this;
    }

    /** Separates two devices: their packets to each other vanish, and their streams stall. */
    public Simulation partition(Device a, Device b) {
        medium.partition(addressOf(a), addressOf(b));
        return this;
    }

    /** Ends the partition between two devices. */
    public Simulation heal(Device a, Device b) {
        medium.heal(addressOf(a), addressOf(b));
        tcp.resume(false);
        return this;
    }

    /** Ends every fault of the network: random, aimed, partitions and stalls. Delay and bandwidth stay. */
    public Simulation heal() {
        watchers.clearFaults();
        medium.heal();
        tcp.resume(true);
        return loss(0).duplication(0).reordering(0).corruption(0);
    }

    /** Aims a fault at the RoCE packets of all devices, and returns it. A packet that it hits has no random fault. */
    public Fault inject(Fault fault) {
        watchers.add(fault);
        return fault;
    }

    /**
     * Lets an iWARP device send that many more bytes, then breaks the stream that is to carry the next. It replaces any
     * earlier plan for that device.
     */
    public void breakStream(Device sender, long afterBytes, StreamFault fault) {
        require(afterBytes >= 0, "afterBytes is " + afterBytes + "; it cannot be negative");
        hostOf(sender).plan(Objects.requireNonNull(fault), afterBytes);
    }

    /** Resets every TCP connection of an iWARP device now. */
    public void resetStreams(Device device) {
        hostOf(device).streams.forEach(SimulatedStream::abort);
    }

    /** Sends any bytes, from the BTH on, as if one RoCE device had sent them to another. It adds a valid ICRC. */
    public void forge(Device from, Device to, byte[] packet) {
        require(
                packet.length >= Icrc.MIN_PACKET && packet.length <= PacketLink.MAX_PACKET,
                "the packet has " + packet.length + " bytes; it must have from 12 to " + PacketLink.MAX_PACKET);
        packets.send(
                Peer.ofLid(addressOf(from), 0),
                Peer.ofLid(addressOf(to), 0),
                Arrays.copyOf(packet, packet.length + Icrc.BYTES),
                PacketLink.UNKNOWN_MARKING);
    }

    private Gid addressOf(Device device) {
        require(devices.contains(device), device.name() + " is not a device of this simulation");
        return device.gid();
    }

    private SimulatedTcp.Host hostOf(Device device) {
        SimulatedTcp.Host host = tcp.find(addressOf(device));
        require(host != null, device.name() + " has no streams: it is not an open iWARP device");
        return Objects.requireNonNull(host);
    }

    /**
     * Shows each RoCE packet with its fate as it is sent, and each frame of the iWARP connections made from now on. The
     * observer must call no verb. What it or the filter of a fault throws is thrown again by {@link #advance} or
     * {@link #close}.
     */
    public void onPacket(Consumer<? super WirePacket> observer) {
        observe(observer);
    }

    /** Writes what {@link #onPacket} shows as a pcap file, with virtual times. The caller closes the stream. */
    public void capture(OutputStream pcap) {
        observe(new PcapWriter(pcap, 0));
    }

    private void observe(Consumer<? super CapturedPacket> observer) {
        watchers.add(observer);
        observed = true;
        watchStreams();
    }

    private void watchStreams() {
        if (!observed) {
            return;
        }
        for (Device device : unwatchedIwarp) {
            if (tcp.find(device.gid()) != null) {
                SoftDevice.of(device).onPacket(packet -> {
                    if (packet.isOutgoing()) {
                        watchers.show((CapturedPacket) packet);
                    }
                });
            }
        }
        unwatchedIwarp.clear();
    }

    private void remember(Throwable thrown) {
        failure = failure == null ? thrown : failure;
    }

    private void rethrow() {
        Throwable thrown = failure;
        failure = null;
        if (thrown instanceof Error error) {
            throw error;
        }
        if (thrown instanceof RuntimeException exception) {
            throw exception;
        }
        if (thrown != null) {
            throw new UndeclaredThrowableException(thrown, "a packet observer or filter threw " + thrown);
        }
    }

    /** Closes every device. */
    @Override
    public void close() {
        closed = true;
        devices.forEach(Device::close);
        rethrow();
    }

    @Override
    public String toString() {
        return "simulation with seed " + seed + " at " + engine.now() / 1e9 + " s";
    }
}
