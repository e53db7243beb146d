package io.softverbs.provider.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** More threads than there are cores or carriers spin on their queues, between verbs that need the device's lock. */
class CrowdedPollersTest {
    private static final int REQUESTS = 50;

    @OnRealTransports
    void platformThreadsAllFinish(Rig rig) {
        assertAllFinish(rig, task -> new Thread(task).start());
    }

    @OnRealTransports
    void virtualThreadsAllFinish(Rig rig) throws ReflectiveOperationException {
        assumeTrue(Runtime.version().feature() >= 21, "virtual threads need JDK 21");
        assertAllFinish(rig, (Executor)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null));
    }

    @OnRealTransports
    void anEmptyPollLeavesTheThreadItsWakeUp(Rig rig) {
        CompletionQueue cq = rig.first().createCompletionQueue(1);
        AtomicBoolean finished = new AtomicBoolean();
        for (int i = 0; i < 2 * Runtime.getRuntime().availableProcessors(); i++) {
            new Thread(() -> spinUntil(finished)).start();
        }

        try {
            assertTimeoutPreemptively(Expect.PATIENCE, () -> {
                WorkCompletion[] one = WorkCompletion.array(1);
                for (int round = 0; round < 10; round++) {
                    LockSupport.unpark(Thread.currentThread());
                    // Long enough for several yields to a spinning thread, after which polls sleep.
                    long end = System.nanoTime() + 30_000_000;
                    while (System.nanoTime() - end < 0) {
                        assertEquals(0, cq.poll(one));
                    }
                    LockSupport.park();
                }
            });
        } finally {
            finished.set(true);
        }
    }

    private static void spinUntil(AtomicBoolean finished) {
        while (!finished.get()) {
            Thread.onSpinWait();
        }
    }

    private static void assertAllFinish(Rig rig, Executor threads) {
        List<Pair> pairs = Stream.generate(rig::pair)
                .limit(2L * Runtime.getRuntime().availableProcessors() + 4)
                .toList();
        pairs.stream()
                .map(pair -> CompletableFuture.runAsync(() -> serve(pair), threads))
                .toList()
                .forEach(CompletableFuture::join);
        pairs.forEach(pair -> assertEquals(REQUESTS, pair.a().counter("completions")));
    }

    private static void serve(Pair pair) {
        WorkCompletion[] one = WorkCompletion.array(1);
        MemoryRegion target = pair.b().memory;
        for (int id = 0; id < REQUESTS; id++) {
            try (MemoryRegion local = pair.a().register(64)) {
                pair.a()
                        .post(new SendRequest()
                                .read(target.address(), target.remoteKey())
                                .sge(local, 0, 64)
                                .signaled());
                while (pair.a().sends.poll(one) == 0) {
                    Thread.onSpinWait();
                }
                assertTrue(one[0].isSuccess(), one[0]::toString);
            }
        }
    }
}
