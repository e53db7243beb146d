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
    private static final double[] INTENSITIES = {0.5, 0.8, 1.2, 1.6};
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

        /** Scales its chances. Some threads are hardly held up, since a race needs a fast party as well as a slow one. */
        private double share;

        /** How many more steps it takes with no delay, so that it acts on the state that its last delay led it to. */
        private int freeSteps;
    }

    HoldUps(SplittableRandom random) {
        this.random = random;
        double drawnIntensity = INTENSITIES[random.nextInt(INTENSITIES.length)];
        leastChance = LEAST_CHANCES[random.nextInt(LEAST_CHANCES.length)];
        double drawnYield = YIELD_CHANCES[random.nextInt(YIELD_CHANCES.length)];
        // One seed in sixteen only tosses the coin, since a single delay ends a strict alternation of two threads.
        boolean onlyYields = leastChance == 0 && drawnYield > 0.5;
        intensity = onlyYields ? 0 : drawnIntensity;
        yieldChance = onlyYields ? 1 : drawnYield;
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
        if (history.share == 0) {
            history.share = random.nextInt(3) == 0 ? 0.1 : 1;
        }
        if (history.freeSteps > 0) {
            history.freeSteps--;
            return null;
        }
        if (random.nextDouble() >= chance * history.share) {
            return random.nextDouble() < yieldChance ? heldUp(Wait.AT_ONCE, now) : null;
        }
        SimulatedNode node = thread.lastUsed;
        if (node == null || random.nextInt(3) == 0) {
            return heldUp(Wait.NEVER, now + allow(history, random.nextLong(drawBound() + 1), now));
        }
        // Races lie where the device touches memory, so most delays end just after it has.
        history.freeSteps = random.nextInt(4);
        long awaited = node.accesses + (random.nextBoolean() ? 1 : 2 + random.nextInt(3));
        long nanos = Math.max(drawBound(), random.nextLong(Math.min(limit(), 16 * roundTripNanos) + 1));
        return heldUp(() -> node.accesses >= awaited, now + allow(history, nanos, now));
    }

    private static Wait heldUp(BooleanSupplier end, long deadline) {
        return new Wait(Wait.Kind.HELD_UP, "its turn", end, deadline);
    }

    private long limit() {
        return limitNanos >= 0 ? limitNanos : USUAL_LIMIT_NANOS + 4 * roundTripNanos;
    }

    private long drawBound() {
        int kind = random.nextInt(8);
        return kind == 0 ? limit() : Math.min(limit(), (kind <= 4 ? 2 : 16) * roundTripNanos);
    }

    /** Returns how much of a delay the thread may have now. */
    private long allow(History history, long nanos, long now) {
        long brief = limit() / 12;
        if (nanos <= brief || now < history.restsUntil) {
            return Math.min(nanos, brief);
        }
        history.restsUntil = now + REST_FACTOR * nanos;
        return nanos;
    }

    /** Picks one of that many threads that can go on. */
    int pick(int candidates) {
        return candidates == 1 ? 0 : random.nextInt(candidates);
    }
}
