package io.softverbs.examples.perf;

import com.sun.management.ThreadMXBean;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Ends;
import java.io.IOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Runs an end's rounds and measures what they cost beside time. */
final class Meter {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final @Nullable CompilationMXBean COMPILER = ManagementFactory.getCompilationMXBean();

    private final End end;

    /**
     * What a round cost.
     *
     * @param compilerMillis the time that the JIT compiler has taken since the JVM started
     */
    record Cost(long nanos, long allocatedBytes, long retransmits, long compilerMillis) {
        static final Cost NOTHING = new Cost(0, 0, 0, 0);

        /** Returns the cost of this round and a later one together. */
        Cost then(Cost later) {
            return new Cost(
                    nanos + later.nanos,
                    allocatedBytes + later.allocatedBytes,
                    retransmits + later.retransmits,
                    later.compilerMillis);
        }

        /** Adds what the same round cost at the other end. */
        Cost plus(Cost other) {
            return new Cost(
                    nanos + other.nanos,
                    allocatedBytes + other.allocatedBytes,
                    retransmits + other.retransmits,
                    compilerMillis + other.compilerMillis);
        }
    }

    Meter(End end) {
        this.end = end;
    }

    Cost measure(Workload workload, long steps, Histogram times) throws IOException, InterruptedException {
        long retransmits = retransmits();
        long[] others = otherThreads();
        long[] before = THREADS.getThreadAllocatedBytes(others);
        long own = THREADS.getCurrentThreadAllocatedBytes();
        long nanos = workload.run(steps, times);
        long allocated = THREADS.getCurrentThreadAllocatedBytes() - own;
        long[] after = THREADS.getThreadAllocatedBytes(others);
        for (int i = 0; i < others.length; i++) {
            allocated += Math.max(0, after[i] - before[i]);
        }
        return new Cost(
                nanos,
                allocated,
                retransmits() - retransmits,
                COMPILER == null ? 0 : COMPILER.getTotalCompilationTime());
    }

    /**
     * Returns the threads, such as the device's, whose allocation this end counts. In a pair the client counts all
     * threads.
     */
    @SuppressWarnings("deprecation") // threadId() is not in JDK 17
    private long[] otherThreads() {
        if (end.isPaired() && !end.isClient()) {
            return new long[0];
        }
        Thread[] threads = new Thread[2 * Thread.activeCount()];
        return Arrays.stream(threads, 0, Thread.enumerate(threads))
                .filter(thread -> !thread.equals(Thread.currentThread())
                        && !thread.getName().equals(Ends.SERVER_THREAD))
                .mapToLong(Thread::getId)
                .toArray();
    }

    long retransmits() {
        return end.device().counters().getOrDefault("retransmits", 0L);
    }
}
