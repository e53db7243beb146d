package io.softverbs.examples.perf;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** What one end does during a round. Nothing in it allocates. */
interface Workload {
    /**
     * Runs a round, after which nothing is outstanding.
     *
     * @param steps how many posts the client makes on each queue pair
     * @param times where a client records nanoseconds per message
     * @return at a client, the nanoseconds that the round took
     */
    long run(long steps, Histogram times) throws IOException, InterruptedException;

    /** Returns a histogram that never has to grow. */
    static Histogram histogram() {
        return new Histogram(TimeUnit.DAYS.toNanos(7), 3);
    }
}
