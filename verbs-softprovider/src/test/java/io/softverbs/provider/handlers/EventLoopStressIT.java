package io.softverbs.provider.handlers;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.softverbs.api.Device;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.Rig;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Timeout;

/** The server of docs/event-loops.md with 1,000 connections on one Netty event loop. The clients have a second loop. */
class EventLoopStressIT {
    private static final int CONNECTIONS = 1000;
    private static final Duration REST = Duration.ofSeconds(10);

    @OnRealTransports
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    void losesNoEventStartsNoThreadAndRests(Rig rig) throws Exception {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        EventLoopGroup group =
                new MultiThreadIoEventLoopGroup(2, new DefaultThreadFactory("loop"), NioIoHandler.newFactory());
        try {
            Device serverDevice = rig.second();
            Device clientDevice = rig.first();
            Set<Thread> ofDevices = startedSince(before);
            long started = ManagementFactory.getThreadMXBean().getTotalStartedThreadCount();
            EchoServer server = new EchoServer(serverDevice, 0, group.next());
            EchoLoad load = new EchoLoad(clientDevice, server.listener.address(), CONNECTIONS, group.next());
            assertEquals(1_000_000, load.exchange(1000).get());
            assertEquals(
                    started + 2,
                    ManagementFactory.getThreadMXBean().getTotalStartedThreadCount(),
                    "only the two loops have started");

            Set<Thread> threads = startedSince(before);
            assertEquals(ofDevices.size() + 2, threads.size(), threads::toString);
            long busy = cpuNanos(threads);
            Thread.sleep(REST.toMillis());
            double share = (double) (cpuNanos(threads) - busy) / REST.toNanos();
            List<String> names = threads.stream().map(Thread::getName).sorted().toList();
            System.out.printf("%s: %s use %.4f%% of a core at rest%n", rig.kind(), names, 100 * share);
            assertTrue(share < 0.01, share + " of a core");

            assertEquals(1_001_000, load.exchange(1).get(), "every connection wakes up again");
        } finally {
            group.shutdownGracefully(0, 0, TimeUnit.SECONDS).await();
        }
    }

    private static Set<Thread> startedSince(Set<Thread> before) {
        Set<Thread> threads = new HashSet<>(Thread.getAllStackTraces().keySet());
        threads.removeAll(before);
        return threads;
    }

    private static long cpuNanos(Set<Thread> threads) {
        return threads.stream()
                .mapToLong(thread -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()))
                .sum();
    }
}
