package io.softverbs.provider.sim;

import io.softverbs.api.Gid;
import io.softverbs.provider.engine.Engine;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;

/** The state of the network that packets and streams both cross. */
final class Medium {
    final Engine engine;
    final SplittableRandom random;
    long delayNanos = 5_000;
    long bitsPerSecond = Long.MAX_VALUE;

    private final Set<List<Gid>> partitions = new HashSet<>();
    private final Map<Gid, Long> busyUntil = new HashMap<>();

    Medium(Engine engine, SplittableRandom random) {
        this.engine = engine;
        this.random = random;
    }

    boolean chance(double probability) {
        return probability > 0 && random.nextDouble() < probability;
    }

    /** Queues bytes behind what the sender is still sending, and returns in how long they will have arrived. */
    long transit(Gid sender, int bytes) {
        if (bitsPerSecond == Long.MAX_VALUE) {
            return delayNanos;
        }
        long start = Math.max(engine.now(), busyUntil.getOrDefault(sender, 0L));
        long end = start + bytes * 8_000_000_000L / bitsPerSecond;
        busyUntil.put(sender, end);
        return end - engine.now() + delayNanos;
    }

    boolean separates(Gid a, Gid b) {
        return !partitions.isEmpty() && partitions.contains(List.of(a, b));
    }

    void partition(Gid a, Gid b) {
        partitions.add(List.of(a, b));
        partitions.add(List.of(b, a));
    }

    void heal(Gid a, Gid b) {
        partitions.remove(List.of(a, b));
        partitions.remove(List.of(b, a));
    }

    void heal() {
        partitions.clear();
    }
}
