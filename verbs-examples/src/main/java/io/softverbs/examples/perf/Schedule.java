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

    /** Runs rounds together with the other end. */
    interface Rounds {
        /** Readies both ends for messages of a size. */
        void reset(int size) throws IOException, InterruptedException;

        Meter.Cost run(long steps, Histogram times) throws IOException, InterruptedException;
    }

    /** The steps of a short round, and the compilers' time so far. */
    private record RoundSize(long steps, long compilerMillis) {}

    private record Measurement(long steps, Meter.Cost total) {}

    /** Warms up and measures one size. */
    Result run(End end, Plan plan, int size, Rounds rounds) throws IOException, InterruptedException {
        Histogram times = Workload.histogram();
        rounds.reset(size);
        long firstSteps = Math.max(1, Math.min(1000, (1 << 24) / size) / plan.messagesPerStep());
        // The later sizes of a sweep run code that is mostly compiled already.
        long quiet = size == plan.firstSize() ? SECOND : SECOND / 4;
        long start = System.nanoTime();
        RoundSize roundSize = warmUp(rounds, firstSteps, quiet, times);
        while (true) {
            times.reset();
            rounds.reset(size);
            Measurement measurement = measure(end, plan, rounds, roundSize.steps(), times);
            Meter.Cost total = measurement.total();
            // A compiler that wakes up again takes the core of a polling thread, so that was more warm-up.
            if (isIdle(total.compilerMillis() - roundSize.compilerMillis(), total.nanos())
                    || System.nanoTime() - start + total.nanos() > maxWarmupNanos) {
                return Result.of(plan, size, measurement.steps() * plan.messagesPerStep(), total, times);
            }
            roundSize = new RoundSize(roundSize.steps(), total.compilerMillis());
        }
    }

    private Measurement measure(End end, Plan plan, Rounds rounds, long firstSteps, Histogram times)
            throws IOException, InterruptedException {
        long steps = firstSteps;
        long goal = iterations == null ? Long.MAX_VALUE : (iterations - 1) / plan.messagesPerPost() + 1;
        long done = 0;
        Meter.Cost total = Meter.Cost.NOTHING;
        do {
            steps = Math.min(steps, goal - done);
            Meter.Cost cost = rounds.run(steps, times);
            done += steps;
            long before = total.nanos();
            total = total.then(cost);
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
        return new Measurement(done, total);
    }

    /** Runs until the compilers have been idle for {@code quiet}. */
    private RoundSize warmUp(Rounds rounds, long firstSteps, long quiet, Histogram times)
            throws IOException, InterruptedException {
        RoundSize roundSize = new RoundSize(firstSteps, 0);
        long start = System.nanoTime();
        long quietSince = start;
        long compiled = 0;
        for (long now = start; now - start < maxWarmupNanos && now - quietSince < quiet; now = System.nanoTime()) {
            Meter.Cost cost = rounds.run(roundSize.steps(), times);
            roundSize = new RoundSize(scale(roundSize.steps(), cost.nanos(), WARMUP_ROUND), cost.compilerMillis());
            if (!isIdle(cost.compilerMillis() - compiled, quiet)) {
                compiled = cost.compilerMillis();
                quietSince = System.nanoTime();
            }
        }
        return roundSize;
    }

    /** The code between rounds is compiled bit by bit for a long time, so idle means under 3%. */
    private static boolean isIdle(long compilerMillis, long nanos) {
        return TimeUnit.MILLISECONDS.toNanos(compilerMillis) <= nanos * 3 / 100;
    }

    /** Returns the steps that would take {@code wanted} nanoseconds. */
    private static long scale(long steps, long took, long wanted) {
        return Math.max(1, (long) (steps * Math.min(100, (double) wanted / Math.max(1, took))));
    }
}
