package io.softverbs.examples.perf;

import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/** The client of read-lat and atomic-lat: one request at a time, timed to its completion. */
final class RequestWorkload implements Workload {
    private final PerfQueues queues;
    private final RequestChain[] posts;
    private final boolean atomic;
    private long additions;

    RequestWorkload(PerfQueues queues, int size) {
        this.queues = queues;
        posts = RequestChain.forEachQueuePair(queues, size);
        atomic = queues.plan.benchmark() == Benchmark.ATOMIC_LAT;
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        long start = System.nanoTime();
        long before = start;
        for (long step = 0; step < steps; step++) {
            for (QueuePairProgress progress : queues.queuePairs) {
                posts[progress.index].to(progress, true);
                queues.drain(progress, 0);
                if (atomic) {
                    checkSum();
                }
                long now = System.nanoTime();
                times.recordValue(now - before);
                before = now;
            }
        }
        return before - start;
    }

    private void checkSum() {
        long fetched = queues.buffers.inbox.getLong(0);
        if (fetched != additions) {
            throw new Failure("the data is wrong: after " + additions + " additions the counter is " + fetched);
        }
        additions++;
    }
}
