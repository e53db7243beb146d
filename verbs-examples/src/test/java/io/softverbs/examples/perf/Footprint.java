package io.softverbs.examples.perf;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Listener;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** Prints what a device costs when it does little: its start, an idle queue pair, and idling. See docs/performance.md. */
public final class Footprint {
    private static final int PAIRS = 10_000;
    private static final int IDLE_SECONDS = 5;

    private Footprint() {}

    public static void main(String[] args) throws InterruptedException {
        long start = System.nanoTime();
        try (Device device = Verbs.open("loop")) {
            passMessage(device);
            long millis = (System.nanoTime() - start) / 1_000_000;
            System.out.println("opening loop and passing a message: " + millis + " ms");
            if (args.length > 0) {
                return;
            }
            System.out.println("heap for each idle connected queue pair: " + heapPerQueuePair(device) + " bytes");
        }
        for (String spec : List.of("loop", "roce:127.0.0.1:0", "iwarp:127.0.0.1")) {
            try (Device device = Verbs.open(spec)) {
                if (device.transport() == TransportType.IWARP) {
                    Listener.open(device, 0);
                } else {
                    passMessage(device);
                }
                System.out.printf("idle %s: %.3f%% of a core%n", spec, 100 * idleShare());
            }
        }
    }

    private static void passMessage(Device device) throws InterruptedException {
        ProtectionDomain pd = device.allocateProtectionDomain();
        exchange(pd, device.createCompletionQueue(16), pd.register(ByteBuffer.allocateDirect(64), Access.LOCAL_WRITE));
    }

    /** Connects two queue pairs with the smallest rings, and leaves them open after one message each way. */
    private static void exchange(ProtectionDomain pd, CompletionQueue cq, MemoryRegion memory)
            throws InterruptedException {
        QueuePairConfig config = QueuePairConfig.reliable(cq).maxSendRequests(1).maxReceiveRequests(1);
        QueuePair[] ends = {pd.createQueuePair(config), pd.createQueuePair(config)};
        ends[0].connect(ends[1].endpoint());
        ends[1].connect(ends[0].endpoint());
        for (int from = 0; from < 2; from++) {
            ends[1 - from].postReceive(new ReceiveRequest().sge(memory, 0, 32));
            ends[from].postSend(new SendRequest().send().sge(memory, 32, 32));
            WorkCompletion[] batch = WorkCompletion.array(1);
            if (cq.poll(batch, Duration.ofSeconds(10)) == 0 || !batch[0].isSuccess()) {
                throw new IllegalStateException("the message did not arrive: " + batch[0]);
            }
        }
    }

    private static long heapPerQueuePair(Device device) throws InterruptedException {
        ProtectionDomain pd = device.allocateProtectionDomain();
        CompletionQueue cq = device.createCompletionQueue(16);
        MemoryRegion memory = pd.register(ByteBuffer.allocateDirect(64), Access.LOCAL_WRITE);
        long before = usedHeap();
        for (int i = 0; i < PAIRS; i++) {
            exchange(pd, cq, memory);
        }
        return (usedHeap() - before) / (2 * PAIRS);
    }

    private static long usedHeap() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    @SuppressWarnings("deprecation") // threadId() is not in JDK 17
    private static double idleShare() throws InterruptedException {
        long[] threads = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("softverbs"))
                .mapToLong(Thread::getId)
                .toArray();
        if (threads.length == 0) {
            throw new IllegalStateException("the device's thread was not found");
        }
        long before = cpuNanos(threads);
        TimeUnit.SECONDS.sleep(IDLE_SECONDS);
        return (cpuNanos(threads) - before) / (IDLE_SECONDS * 1e9);
    }

    private static long cpuNanos(long[] threads) {
        return LongStream.of(threads)
                .map(id -> Math.max(0, ManagementFactory.getThreadMXBean().getThreadCpuTime(id)))
                .sum();
    }
}
