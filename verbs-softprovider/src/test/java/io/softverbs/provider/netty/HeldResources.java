package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.UnixOperatingSystemMXBean;
import io.softverbs.provider.testing.Expect;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** What this JVM holds after a garbage collection. Descriptors are counted on Unix only. */
record HeldResources(int threads, long descriptors, long directBytes, long heapBytes) {
    static HeldResources measure() {
        System.gc();
        // Direct memory is freed by another thread, soon after the collection.
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
        return new HeldResources(
                ManagementFactory.getThreadMXBean().getThreadCount(),
                ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                        ? unix.getOpenFileDescriptorCount()
                        : 0,
                ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                        .mapToLong(BufferPoolMXBean::getMemoryUsed)
                        .sum(),
                ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
    }

    /** Measures until nothing falls any more, so that garbage does not pass for a baseline. */
    static HeldResources settled() {
        HeldResources before = measure();
        HeldResources after = measure();
        while (!before.isWithin(after, Integer.MAX_VALUE)) {
            before = after;
            after = measure();
        }
        return after;
    }

    /** Asserts that the JVM soon holds no more than this. The heap gets some slack, for what the JVM itself keeps. */
    void assertNotExceeded(long heapSlack) {
        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        for (HeldResources now = measure(); !now.isWithin(this, heapSlack); now = measure()) {
            assertTrue(System.nanoTime() - deadline < 0, "grew from " + this + " to " + now);
        }
    }

    private boolean isWithin(HeldResources limit, long heapSlack) {
        return threads <= limit.threads
                && descriptors <= limit.descriptors
                && directBytes <= limit.directBytes
                && heapBytes <= limit.heapBytes + heapSlack;
    }
}
