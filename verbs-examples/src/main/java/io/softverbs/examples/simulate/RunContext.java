package io.softverbs.examples.simulate;

import io.softverbs.provider.Ordering;
import io.softverbs.provider.sim.Simulation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What all parts of one run share. Every choice comes from its one generator, so the seed repeats the run. */
final class RunContext {
    private static final byte[] NOISE = new byte[1 << 16];

    static {
        new SplittableRandom(0).nextBytes(NOISE);
    }

    final Simulation simulation;
    final Coverage coverage;
    final boolean iwarp;
    final Ordering ordering;
    final List<DeviceModel> nodes = new ArrayList<>();

    private final SplittableRandom random;
    private final @Nullable Consumer<String> trace;
    private long lastId;

    RunContext(Simulation simulation, Coverage coverage, @Nullable Consumer<String> trace) {
        this.simulation = simulation;
        this.coverage = coverage;
        this.trace = trace;
        // Change the seed, so that these choices do not repeat the random numbers that the simulation draws.
        random = new SplittableRandom(~simulation.seed());
        iwarp = chance(25);
        ordering = anyOf(List.of(Ordering.values()));
    }

    /** Returns an id for a request or a receive. */
    long nextId() {
        return ++lastId;
    }

    boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    /** Returns a number from {@code least} to {@code most}, both included. */
    int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    long anyLong() {
        return random.nextLong();
    }

    <T> T anyOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Returns bytes that are unlikely to equal any others, and are cheap to make. */
    byte[] noise(int length) {
        int from = random.nextInt(NOISE.length - length);
        return Arrays.copyOfRange(NOISE, from, from + length);
    }

    /** Adds a line to the trace, if there is one. */
    void note(Object... words) {
        if (trace != null) {
            trace.accept(
                    String.format(Locale.ROOT, "%12.3f us  ", simulation.now().toNanos() / 1e3)
                            + Arrays.stream(words).map(String::valueOf).collect(Collectors.joining(" ")));
        }
    }
}
