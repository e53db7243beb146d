package io.softverbs.provider.sim;

import java.util.Arrays;
import java.util.Locale;

/** Times a whole run of two simulated threads: opening, connecting, 20 round trips, their capture, and closing. */
public final class ThreadsBenchmark {
    private static final int RUNS = 1_000;

    private ThreadsBenchmark() {}

    public static void main(String[] args) throws Exception {
        for (String spec : new String[] {"roce", "iwarp"}) {
            long[] nanos = new long[RUNS];
            // The second pass overwrites the first, which warms the JVM up.
            for (int seed = 0; seed < 2 * RUNS; seed++) {
                long start = System.nanoTime();
                EchoProgram.capture(spec, seed);
                nanos[seed % RUNS] = System.nanoTime() - start;
            }
            Arrays.sort(nanos);
            System.out.printf(
                    Locale.ROOT,
                    "%s: median %.2f ms, 99th percentile %.2f ms%n",
                    spec,
                    nanos[RUNS / 2] / 1e6,
                    nanos[RUNS * 99 / 100] / 1e6);
        }
    }
}
