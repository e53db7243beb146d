package io.softverbs.provider.sim;

import io.softverbs.api.Gid;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.link.LinkTraits;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;

/** The state of the network that packets and streams both cross. */
final class Medium {

    // The capacity is that of a socket on most hosts, so that senders pace themselves as they would there.
    private static final LinkTraits USUAL_TRAITS = new LinkTraits(false, false, 212_992);
    private static final int[] CAPACITIES = {64 << 10, 212_992, 8 << 20, LinkTraits.UNLIMITED};
    private static final int USUAL_QUEUE_BYTES = 1 << 20;
    private static final int SMALLEST_QUEUE_BYTES = 2 << 10;

    final Engine engine;
    final SplittableRandom random;
    long delayNanos = 5_000;
    long bitsPerSecond = Long.MAX_VALUE;
    private boolean variesLinks;
    private int capacity;

    /** The time by which all that has been sent so far will have arrived. */
    long quietAt;

    // Each key is a sender and a receiver.
    private final Set<List<Gid>> partitions = new HashSet<>();
    private final Map<List<Gid>, Long> delays = new HashMap<>();
    private final Map<List<Gid>, Double> losses = new HashMap<>();

    private final Map<Gid, Long> busyUntil = new HashMap<>();

    Medium(Engine engine, SplittableRandom random) {
        this.engine = engine;
        this.random = random;
    }

    boolean chance(double probability) {
        return probability > 0 && random.nextDouble() < probability;
    }

    /** Queues bytes behind what the sender is still sending, and returns in how long they will have arrived. */
    long transit(Gid sender, Gid receiver, int bytes) {
        if (bitsPerSecond == Long.MAX_VALUE) {
            return delay(sender, receiver);
        }
        long start = Math.max(engine.now(), busyUntil.getOrDefault(sender, 0L));
        long end = start + bytes * 8_000_000_000L / bitsPerSecond;
        busyUntil.put(sender, end);
        return end - engine.now() + delay(sender, receiver);
    }

    long delay(Gid sender, Gid receiver) {
        return delays.isEmpty() ? delayNanos : delays.getOrDefault(List.of(sender, receiver), delayNanos);
    }

    void setDelay(Gid sender, Gid receiver, long nanos) {
        delays.put(List.of(sender, receiver), nanos);
    }

    /** Draws whether one link loses a packet, apart from the loss of the whole network. */
    boolean loses(Gid sender, Gid receiver) {
        return !losses.isEmpty() && chance(losses.getOrDefault(List.of(sender, receiver), 0.0));
    }

    void setLoss(Gid sender, Gid receiver, double probability) {
        losses.put(List.of(sender, receiver), probability);
    }

    /** Notes that something is on its way for that long. */
    void expectArrival(long nanos) {
        quietAt = Math.max(quietAt, engine.now() + nanos);
    }

    /** Returns for how long a sender will still be sending what it has queued. */
    long backlogNanos(Gid sender) {
        return bitsPerSecond == Long.MAX_VALUE ? 0 : Math.max(0, busyUntil.getOrDefault(sender, 0L) - engine.now());
    }

    long backlogBytes(Gid sender) {
        return (long) (backlogNanos(sender) / 8e9 * bitsPerSecond);
    }

    /** Draws the size of the hosts' buffers, which is the same on all as it is in a cluster. */
    void varyLinks() {
        variesLinks = true;
        capacity = CAPACITIES[random.nextInt(CAPACITIES.length)];
    }

    LinkTraits drawTraits() {
        return variesLinks ? new LinkTraits(random.nextBoolean(), random.nextBoolean(), capacity) : USUAL_TRAITS;
    }

    int drawQueueBytes() {
        return variesLinks ? Math.min(capacity, SMALLEST_QUEUE_BYTES << random.nextInt(8)) : USUAL_QUEUE_BYTES;
    }

    boolean separates(Gid sender, Gid receiver) {
        return !partitions.isEmpty() && partitions.contains(List.of(sender, receiver));
    }

    void partition(Gid sender, Gid receiver) {
        partitions.add(List.of(sender, receiver));
    }

    void heal(Gid sender, Gid receiver) {
        partitions.remove(List.of(sender, receiver));
        losses.remove(List.of(sender, receiver));
    }

    void heal() {
        partitions.clear();
        losses.clear();
    }
}
