package io.softverbs.examples.perf;

import io.softverbs.examples.cli.End;
import java.io.IOException;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * How long a client warms up and measures. Both run in rounds, sized by the speed of the round before.
 *
 * @param iterations the messages to measure on each queue pair, or null to measure for {@code measureNanos}
 */
record Schedule(@Nullable Long iterations, long measureNanos, long maxWarmupNanos) {
    private static final long SECOND = 1_000_000_000L;

    // Short, so that the JIT compiler sees the loops begin and end.
    private static final long WARMUP_ROUND = SECOND / 50;
    private static final long PROGRESS_EVERY = 5 * SECOND;

    /** The other end, as far as a client's rounds involve it. */
    interface Rounds {
        /** Readies both ends for messages of a size. */
        void reset(int size) throws IOException, InterruptedException;

        Meter.Cost run(long steps, Histogram times) throws IOException, InterruptedException;
    }

    /** Warms up and measures one size. */
    Result run(End end, Plan plan, int size, Rounds rounds) throws IOException, InterruptedException {
        Histogram times = Workload.histogram();
        rounds.reset(size);
        long firstSteps = Math.max(1, Math.min(1000, (1 << 24) / size) / plan.messagesPerStep());
        // The later sizes of a sweep run code that is mostly compiled already.
        long quiet = size == plan.firstSize() ? SECOND : SECOND / 4;
        long steps = warmUp(rounds, firstSteps, quiet, times);
        times.reset();
        rounds.reset(size);

        long goal = iterations == null ? Long.MAX_VALUE : (iterations - 1) / plan.messagesPerPost() + 1;
        long done = 0;
        Meter.Cost total = Meter.Cost.NOTHING;
        do {
            steps = Math.min(steps, goal - done);
            Meter.Cost cost = rounds.run(steps, times);
            done += steps;
            long before = total.nanos();
            total = total.plus(cost);
            double share = iterations == null ? (double) total.nanos() / measureNanos : (double) done / goal;
            if (share < 1 && before / PROGRESS_EVERY != total.nanos() / PROGRESS_EVERY) {
                end.err()
                        .printf(
                                Locale.ROOT,
                                "%.0f%% done, %.0f messages/s%n",
                                100 * share,
                                1e9 * steps * plan.messagesPerStep() / cost.nanos());
            }
            steps = scale(
                    steps, cost.nanos(), iterations == null ? Math.min(SECOND, measureNanos - total.nanos()) : SECOND);
        } while (iterations == null ? total.nanos() < measureNanos : done < goal);
        return Result.of(plan, size, done * plan.messagesPerStep(), total, times);
    }

    /** Runs until the compilers have been idle for {@code quiet}, and returns the steps of a short round. */
    private long warmUp(Rounds rounds, long firstSteps, long quiet, Histogram times)
            throws IOException, InterruptedException {
        long steps = firstSteps;
        long start = System.nanoTime();
        long quietSince = start;
        long compiled = 0;
        for (long now = start; now - start < maxWarmupNanos && now - quietSince < quiet; now = System.nanoTime()) {
            Meter.Cost cost = rounds.run(steps, times);
            steps = scale(steps, cost.nanos(), WARMUP_ROUND);
            // The code between rounds is compiled bit by bit for a long time, so idle means under 3%.
            if (TimeUnit.MILLISECONDS.toNanos(cost.compilerMillis() - compiled) > quiet * 3 / 100) {
                compiled = cost.compilerMillis();
                quietSince = System.nanoTime();
            }
        }
        return steps;
    }

    /** Returns the steps that would take {@code wanted} nanoseconds. */
    private static long scale(long steps, long took, long wanted) {
        return Math.max(1, (long) (steps * Math.min(100, (double) wanted / Math.max(1, took))));
    }
}
