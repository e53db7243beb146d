package io.softverbs.examples.perf;

import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/** The client of read-lat and atomic-lat: one request at a time, timed to its completion. */
final class Query implements Workload {
    private final Rig rig;
    private final Post[] posts;
    private final boolean atomic;
    private long additions;

    Query(Rig rig, int size) {
        this.rig = rig;
        posts = Post.forLanes(rig, size);
        atomic = rig.plan.benchmark() == Benchmark.ATOMIC_LAT;
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        long start = System.nanoTime();
        long before = start;
        for (long step = 0; step < steps; step++) {
            for (Lane lane : rig.lanes) {
                posts[lane.index].to(lane, true);
                rig.drain(lane, 0);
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
        long fetched = rig.buffers.inbox.getLong(0);
        if (fetched != additions) {
            throw new Failure("the data is wrong: after " + additions + " additions the counter is " + fetched);
        }
        additions++;
    }
}
