package io.softverbs.provider.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Whichever thread was running the device, a post must not be stranded when that thread stops polling. */
class HandOverTest {
    private static final int ROUNDS = 60;

    @OnRealTransports
    void aPostRunsThoughEveryThreadHasStoppedPolling(Rig rig) throws InterruptedException {
        Pair pair = rig.pair();
        End a = pair.a();
        MemoryRegion target = pair.b().memory;
        for (long round = 1; round <= ROUNDS; round++) {
            Poller poller = new Poller(pair.b().receives);
            poller.start();
            poller.polling.await();
            for (int i = 0; i < round % 4; i++) {
                a.run(a.write(0, target, 0));
            }
            poller.finished = true;
            if (round % 3 == 0) {
                poller.join();
            }

            a.memory.putLong(0, round);
            a.post(a.write(round, target, Long.BYTES));

            awaitWithoutAnyVerb(target, round);
            poller.join();
            a.sent(round);
        }
    }

    private static void awaitWithoutAnyVerb(MemoryRegion target, long value) {
        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        while (target.getLong(0) != value && System.nanoTime() < deadline) {
            LockSupport.parkNanos(50_000);
        }
        assertEquals(value, target.getLong(0));
    }

    private static final class Poller extends Thread {
        final CountDownLatch polling = new CountDownLatch(1);
        volatile boolean finished;
        private final CompletionQueue cq;

        Poller(CompletionQueue cq) {
            this.cq = cq;
            setDaemon(true);
        }

        @Override
        public void run() {
            WorkCompletion[] batch = WorkCompletion.array(1);
            while (!finished) {
                cq.poll(batch);
                polling.countDown();
            }
        }
    }
}
