package io.softverbs.provider.engine;

import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides where a simulated thread is held up, and for how long.
 *
 * <p>Most races need one or two delays in the right place, and a delay at every step hides as many as it shows. So a
 * place is a pair of successive {@link Step}s of one thread, and the chance of a delay there falls with each visit. A
 * spinning loop soon stops drawing delays, the rare way out of it still does, and a run of any length gets a few.
 */
final class HoldUps {
    private static final int STEPS = Step.values().length;
    private static final double[] INTENSITIES = {0.25, 0.5, 1, 1.5};
    private static final double[] LEAST_CHANCES = {0, 0.002, 0.02, 0.1};
    private static final double[] YIELD_CHANCES = {0, 0, 0.1, 0.7};
    private static final long USUAL_LIMIT_NANOS = 2_000_000;

    /** After a delay, the thread has no long one for this many times its length, so that it keeps most of its time. */
    private static final int REST_FACTOR = 4;

    /** The round trip of the network, which is the scale of the windows that a delay has to span. */
    long roundTripNanos;

    /** The longest delay, or -1 for one that follows the round trip. */
    long limitNanos = -1;

    private final SplittableRandom random;
    private final double intensity;
    private final double leastChance;

    /** Some seeds also toss a coin between the threads that are ready, which finds races that need many switches. */
    private final double yieldChance;

    /** What one thread has done so far. */
    static final class History {
        Step last = Step.WAKE;

        private final int[] visits = new int[STEPS * STEPS];
        private long restsUntil;
    }

    HoldUps(SplittableRandom random) {
        this.random = random;
        intensity = INTENSITIES[random.nextInt(INTENSITIES.length)];
        leastChance = LEAST_CHANCES[random.nextInt(LEAST_CHANCES.length)];
        yieldChance = YIELD_CHANCES[random.nextInt(YIELD_CHANCES.length)];
    }

    /** Returns the delay of a thread that has reached a step, or null if it goes on at once. */
    @Nullable
    Wait draw(ScheduledThread thread, Step step, long now) {
        History history = thread.history;
        int place = history.last.ordinal() * STEPS + step.ordinal();
        boolean spins = step == Step.IDLE || (history.last == Step.IDLE && step != Step.VERB);
        history.last = step;
        history.visits[place] = Math.min(history.visits[place] + 1, Integer.MAX_VALUE - 1);
        double chance = Math.max(intensity / (history.visits[place] + 1.0), spins ? 0 : leastChance);
        boolean yields = random.nextDouble() < yieldChance;
        if (!yields && random.nextDouble() >= chance) {
            return null;
        }
        long nanos = yields ? 0 : drawLength(history, now);
        return new Wait(Wait.Kind.HELD_UP, "its turn", nanos == 0 ? Wait.AT_ONCE : drawEnd(thread), now + nanos);
    }

    private long drawLength(History history, long now) {
        long limit = limitNanos >= 0 ? limitNanos : USUAL_LIMIT_NANOS + 4 * roundTripNanos;
        int kind = random.nextInt(8);
        long bound = switch (kind) {
            case 0 -> 0;
            case 1, 2, 3 -> Math.min(limit, 2 * roundTripNanos);
            case 4, 5, 6 -> Math.min(limit, 16 * roundTripNanos);
            default -> limit;
        };
        if (now < history.restsUntil) {
            bound = Math.min(bound, limit / 16);
        }
        long nanos = random.nextLong(bound + 1);
        if (nanos > limit / 16) {
            history.restsUntil = now + REST_FACTOR * nanos;
        }
        return nanos;
    }

    /** Half of the delays end early, just after the thread's device has done something, since races lie there. */
    private BooleanSupplier drawEnd(ScheduledThread thread) {
        SimulatedNode node = thread.lastUsed;
        if (node == null || random.nextBoolean()) {
            return Wait.NEVER;
        }
        long awaited = node.changes + 1 + random.nextInt(3);
        return () -> node.changes >= awaited;
    }

    /** Picks one of that many threads that can go on. */
    int pick(int candidates) {
        return candidates == 1 ? 0 : random.nextInt(candidates);
    }
}
