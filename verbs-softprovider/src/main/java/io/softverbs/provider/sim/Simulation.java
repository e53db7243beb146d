package io.softverbs.provider.sim;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Fault;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.SimulatedNode;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.engine.Step;
import io.softverbs.provider.engine.ThreadFailure;
import io.softverbs.provider.engine.ThreadScheduler;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.tap.CapturedPacket;
import io.softverbs.provider.tap.PacketObservers;
import io.softverbs.provider.tap.PcapWriter;
import java.io.OutputStream;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A network of devices with a virtual clock. The same seed and the same calls repeat a run byte for byte.
 *
 * <p>Time passes only while the program waits: in {@link #advance}, in any verb that blocks, and in a poll that finds
 * nothing to do. A wait without a timeout that could never end throws EDEADLK. Use a simulation from one thread, and from
 * those that {@link #spawn(String, SimulatedThread.Task)} starts.
 *
 * <p>The network starts faultless, with a delay of 5 µs and no limit on bandwidth. Conditions can be changed at any
 * time, and apply to what is sent from then on.
 */
public final class Simulation implements AutoCloseable {
    private static final long MAX_DELAY_NANOS = 3_600_000_000_000L;

    private final long seed;
    private final SimulatedRunner runner;
    private final ThreadScheduler scheduler;
    private final PacketObservers watchers = new PacketObservers(this::remember);
    private final Medium medium;
    private final PacketNetwork packets;
    private final SimulatedTcp tcp;
    private final Cluster cluster;
    private final SimulationRecorder recorder;
    private final ThreadRuns threads;
    private @Nullable Throwable failure;
    private boolean observed;
    private boolean closed;

    /** Creates a network with no devices. The seed decides every fault, schedule, key, queue pair number and PSN. */
    public Simulation(long seed) {
        this.seed = seed;
        runner = new SimulatedRunner(seed);
        scheduler = runner.scheduler();
        SplittableRandom identities = new SplittableRandom(seed);
        medium = new Medium(runner.engine(), identities.split());
        packets = new PacketNetwork(medium, watchers);
        tcp = new SimulatedTcp(medium);
        recorder = new SimulationRecorder(runner, watchers, seed);
        cluster = new Cluster(runner, identities, packets, tcp, recorder);
        threads = new ThreadRuns(runner, medium);
        scheduler.setRoundTrip(2 * medium.delayNanos);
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
        requireOpen();
        return watched(cluster.open(options));
    }

    private void requireOpen() {
        require(!closed, "the simulation is closed");
    }

    private Device watched(Device device) {
        if (observed) {
            cluster.watchStreams(watchers);
        }
        return device;
    }

    /** Returns the virtual time since the simulation was created. */
    public Duration now() {
        return Duration.ofNanos(nanoTime());
    }

    /** Returns {@link #now} in nanoseconds, to use in place of {@link System#nanoTime}. */
    public long nanoTime() {
        scheduler.onClockRead();
        return runner.engine().clock();
    }

    /** Returns a clock in UTC that shows {@link #now} as the time since 1970. */
    public Clock clock() {
        return new SimulatedClock(this, ZoneOffset.UTC);
    }

    /** Lets that much virtual time pass. */
    public void advance(Duration time) {
        runUntil(() -> false, time);
    }

    /** Runs until the condition holds, for that much virtual time at most, and returns whether it holds. */
    public boolean runUntil(BooleanSupplier condition, Duration limit) {
        boolean holds = false;
        try {
            holds = runner.runUntil(condition, Engine.nanos(limit));
        } catch (ThreadFailure e) {
            remember(e.getCause() instanceof RuntimeException || e.getCause() instanceof Error ? e.getCause() : e);
        }
        rethrow();
        return holds;
    }

    /**
     * Adds a thread, on the node of the calling thread if that has one. One thread runs at a time. At every verb, access
     * to a region, sleep and wait, the seed decides which goes on and for how long it was held up. A thread must block
     * only in verbs and in what this simulation gives it, and hold no lock meanwhile that another thread takes.
     */
    public SimulatedThread spawn(String name, SimulatedThread.Task task) {
        requireOpen();
        return threads.spawn(name, scheduler.currentNode(), task);
    }

    /** As {@link #spawn(String, SimulatedThread.Task)}, on the node of a device: it pauses and crashes with that. */
    public SimulatedThread spawn(Device node, String name, SimulatedThread.Task task) {
        requireOpen();
        return threads.spawn(name, cluster.nodeOf(node), task);
    }

    /**
     * Runs until every spawned thread has ended, the executors have only periodic tasks left, and what was sent has
     * arrived. If it throws, it has stopped all threads and executors.
     *
     * @throws Exception the first that a thread threw, or a {@link VerbsException} with EDEADLK if no thread can go on
     *     or one blocks on something that the simulation cannot see
     */
    public void run() throws Exception {
        runFor(Engine.FOREVER);
    }

    /** As {@link #run()}, but throws ETIMEDOUT, with what each thread waits for, after that much virtual time. */
    public void run(Duration limit) throws Exception {
        runFor(Engine.nanos(limit));
    }

    private void runFor(long limitNanos) throws Exception {
        try {
            threads.run(limitNanos, this::remember);
        } catch (ThreadFailure e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof Exception exception ? exception : e;
        }
        rethrow();
    }

    /** Returns whether any spawned thread or executor has yet to end. */
    public boolean hasThreads() {
        return scheduler.hasThreads();
    }

    /** Makes the calling thread sleep for at least that much virtual time. */
    public void sleep(Duration time) throws InterruptedException {
        runner.await("the end of a sleep", () -> false, Engine.nanos(time));
    }

    /**
     * Returns an executor with one simulated thread, on the node of the calling thread if that has one. Its delays, and
     * the waits of its futures, are in virtual time. What a handler or a task of {@code execute} throws fails the run.
     */
    public ScheduledExecutorService newExecutor(String name) {
        requireOpen();
        return threads.newExecutor(name, scheduler.currentNode());
    }

    /** As {@link #newExecutor(String)}, on the node of a device. */
    public ScheduledExecutorService newExecutor(Device node, String name) {
        requireOpen();
        return threads.newExecutor(name, cluster.nodeOf(node));
    }

    /** Returns a queue for simulated threads that holds that many items. Reports of a deadlock give its name. */
    public <E> BlockingQueue<E> newQueue(String name, int capacity) {
        require(capacity > 0, "the capacity is " + capacity + "; it must be at least 1");
        return new SimulatedQueue<>(runner, name, capacity);
    }

    /**
     * Sets the most that an empty poll costs, from 1 ns to an hour. The first costs 1 µs, and each further one twice the
     * last. By default that ends at 100 µs while there are simulated threads, and otherwise at 10 ms.
     */
    public Simulation pollCost(Duration limit) {
        runner.setPollLimit(requireDelay("the cost of a poll", limit));
        return this;
    }

    /** Sets the longest that a thread is held up at one step; by default 2 ms and four round trips. It may be 0. */
    public Simulation holdUps(Duration limit) {
        scheduler.setHoldUpLimit(limit.isZero() ? 0 : requireDelay("the longest hold-up", limit));
        return this;
    }

    /** Returns what the simulation has logged about its threads. */
    public List<String> warnings() {
        return scheduler.warnings();
    }

    /** Stops the threads of a node for that long, as a garbage collector would. Its device goes on serving peers. */
    public void pause(Device node, Duration time) {
        SimulatedNode paused = cluster.nodeOf(node);
        recorder.addFault("the threads of", node, "pause for", Engine.nanos(time) / 1e6, "ms; its adapter goes on");
        scheduler.pause(paused, Engine.nanos(time));
    }

    /**
     * Cuts a node's power. Its threads end, by an {@link Error} from each call into the simulation, and its device closes.
     * No peer is told.
     */
    public void crash(Device node) {
        cluster.crash(node);
        scheduler.step(Step.VERB, null);
    }

    /** Returns a new device with the address and the options of one that has crashed. Faults of its links still hold. */
    public Device restart(Device crashed) {
        requireOpen();
        return watched(cluster.restart(crashed));
    }

    /** Loses each RoCE packet from one device to another with this probability, besides {@link #loss(double)}. */
    public Simulation loss(Device from, Device to, double probability) {
        medium.setLoss(addressOf(from), addressOf(to), requireProbability("loss", probability));
        recorder.addFault("the probability of loss from", from, "to", to, "is now", probability);
        return this;
    }

    /** Loses each RoCE packet with this probability. */
    public Simulation loss(double probability) {
        packets.loss = changeProbability("loss", packets.loss, probability);
        return this;
    }

    /** Delivers each RoCE packet twice with this probability; the copy is up to two round trips late. */
    public Simulation duplication(double probability) {
        packets.duplication = changeProbability("duplication", packets.duplication, probability);
        return this;
    }

    /** Holds each RoCE packet back with this probability, for up to two round trips. */
    public Simulation reordering(double probability) {
        packets.reordering = changeProbability("reordering", packets.reordering, probability);
        return this;
    }

    /** Flips one bit of each RoCE packet with this probability. The receiver checks all 32 bits of the ICRC. */
    public Simulation corruption(double probability) {
        packets.corruption = changeProbability("corruption", packets.corruption, probability);
        return this;
    }

    private double changeProbability(String name, double old, double value) {
        if (requireProbability(name, value) != old) {
            recorder.addFault("the probability of", name, "is now", value);
        }
        return value;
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
        medium.delayNanos = requireDelay("the delay", delay);
        scheduler.setRoundTrip(2 * medium.delayNanos);
        return this;
    }

    /** Sets the delay from one device to another, in place of {@link #delay(Duration)}. */
    public Simulation delay(Device from, Device to, Duration delay) {
        medium.setDelay(addressOf(from), addressOf(to), requireDelay("the delay", delay));
        recorder.addFault("the delay from", from, "to", to, "is now", Engine.nanos(delay) / 1e6, "ms");
        return this;
    }

    private static long requireDelay(String name, Duration delay) {
        long nanos = Engine.nanos(delay);
        require(nanos > 0 && nanos <= MAX_DELAY_NANOS, name + " is " + delay + "; it must be from 1 ns to an hour");
        return nanos;
    }

    /**
     * Sets how many RoCE packets may be in flight, by default 65,536. Beyond that a device sends only one packet for each
     * that it gets, and counts {@code network_full_waits}. None is lost.
     */
    public Simulation maxPacketsInFlight(int packetCount) {
        require(packetCount > 0, "the bound is " + packetCount + " packets; it must be at least 1");
        packets.maxInFlight = packetCount;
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
     * to one like a socket's, with a send queue of 2 to 256 KiB. On some, posts gather until the next poll, and timeouts
     * are up to an eighth longer than asked, as they are on {@code roce}.
     */
    public Simulation varyLinks() {
        medium.varyLinks();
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
        return partitionOneWay(a, b).partitionOneWay(b, a);
    }

    /** As {@link #partition}, only for what one device sends to the other. */
    public Simulation partitionOneWay(Device from, Device to) {
        medium.partition(addressOf(from), addressOf(to));
        recorder.addFault("partition: nothing passes from", from, "to", to);
        return this;
    }

    /** Ends the partitions and the loss of the link between two devices, both ways. */
    public Simulation heal(Device a, Device b) {
        medium.heal(addressOf(a), addressOf(b));
        medium.heal(addressOf(b), addressOf(a));
        recorder.addFault("healed: the link between", a, "and", b);
        tcp.resume(false);
        return this;
    }

    /** Ends every fault of the network: random, aimed, partitions and stalls. Delay and bandwidth stay. */
    public Simulation heal() {
        watchers.clearFaults();
        recorder.addFault("healed: the whole network");
        medium.heal();
        tcp.resume(true);
        return loss(0).duplication(0).reordering(0).corruption(0);
    }

    /** Aims a fault at the RoCE packets of all devices, and returns it. A packet that it hits has no random fault. */
    public Fault inject(Fault fault) {
        watchers.add(fault);
        recorder.addFault("chosen packets will be", fault.fate());
        return fault;
    }

    /**
     * Lets an iWARP device send that many more bytes, then breaks the stream that is to carry the next. It replaces any
     * earlier plan for that device.
     */
    public void breakStream(Device sender, long afterBytes, StreamFault fault) {
        require(afterBytes >= 0, "afterBytes is " + afterBytes + "; it cannot be negative");
        hostOf(sender).plan(Objects.requireNonNull(fault), afterBytes);
        recorder.addFault(fault, "will hit a stream of", sender, "after", afterBytes, "bytes");
    }

    /** Resets every TCP connection of an iWARP device now. */
    public void resetStreams(Device device) {
        recorder.addFault("the streams of", device, "are reset");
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
        return cluster.addressOf(device);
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

    /**
     * Starts to record all devices, threads and faults, and returns the timeline. That does not change the run.
     *
     * @throws VerbsException EINVAL if the first call comes after a device was opened
     */
    public Timeline recordTimeline() {
        require(recorder.recording() != null || cluster.isEmpty(), "call recordTimeline before opening any device");
        return recorder.start();
    }

    /** Returns the timeline, with marks going across all lanes, or {@link Timeline#OFF} if nothing is recorded. */
    public Timeline timeline() {
        return Objects.requireNonNullElse(recorder.recording(), Timeline.OFF);
    }

    /** Writes what {@link #onPacket} shows as a pcap file, with virtual times. The caller closes the stream. */
    public void capture(OutputStream pcap) {
        observe(new PcapWriter(pcap, 0));
    }

    private void observe(Consumer<? super CapturedPacket> observer) {
        watchers.add(observer);
        observed = true;
        cluster.watchStreams(watchers);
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

    /** Stops every thread, and closes every device. */
    @Override
    public void close() {
        closed = true;
        scheduler.stopAll();
        cluster.close();
        rethrow();
    }

    @Override
    public String toString() {
        return "simulation with seed " + seed + " at " + runner.engine().clock() / 1e9 + " s";
    }
}
