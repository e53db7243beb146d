package io.softverbs.junit.guide;

import static io.softverbs.junit.Completions.assertSuccess;
import static io.softverbs.junit.Transport.SIMULATED_IWARP;
import static io.softverbs.junit.Transport.SIMULATED_ROCE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.junit.ConnectedPair;
import io.softverbs.junit.Side;
import io.softverbs.junit.VerbsTest;
import io.softverbs.provider.Ordering;
import io.softverbs.provider.sim.Simulation;
import java.util.concurrent.BlockingQueue;

/** The races of the guide. Each must fail with some seed, so only {@link RacyProgramsTest} runs them. */
class RacyPrograms {
    @VerbsTest(value = SIMULATED_ROCE, ordering = Ordering.WEAK, seeds = 30)
    void publishesTooSoon(ConnectedPair pair, Simulation sim) {
        BlockingQueue<String> news = sim.newQueue("news", 1);
        sim.spawn("writer", () -> {
            pair.a().memory().putLong(0, 42);
            write(pair, 8);
            news.put("written"); // by another way than the queue pair
        });
        sim.spawn("reader", () -> {
            news.take();
            assertEquals(42, pair.b().memory().getLong(0));
        });
    }

    @VerbsTest(value = SIMULATED_ROCE, ordering = Ordering.WEAK, seeds = 30)
    void pollsAFlagInFront(ConnectedPair pair, Simulation sim) {
        pair.a().memory().putLong(0, 1); // the flag
        pair.a().memory().putLong(248, 42);
        sim.spawn("writer", () -> write(pair, 256));
        sim.spawn("reader", () -> {
            MemoryRegion inbox = pair.b().memory();
            while (inbox.getLongAcquire(0) == 0) {
                Thread.onSpinWait();
            }
            assertEquals(42, inbox.getLong(248));
        });
    }

    @VerbsTest(value = SIMULATED_IWARP, seeds = 30)
    void postsItsReceiveAfterAsking(ConnectedPair pair, Simulation sim) {
        Side client = pair.a();
        Side server = pair.b();
        server.queuePair().postReceive(new ReceiveRequest().id(1));
        sim.spawn("server", () -> {
            assertSuccess(server.receiveCq(), 1);
            server.queuePair().postSend(new SendRequest().send());
        });
        sim.spawn("client", () -> {
            client.queuePair().postSend(new SendRequest().send());
            client.queuePair().postReceive(new ReceiveRequest().id(2)); // the answer may be here already
            assertSuccess(client.receiveCq(), 2);
        });
    }

    private static void write(ConnectedPair pair, int bytes) {
        SendRequest request = new SendRequest().id(1).write(pair.b().memory().remoteBuffer(), 0);
        pair.a().queuePair().postSend(request.sge(pair.a().memory(), 0, bytes).signaled());
        assertSuccess(pair.a().sendCq(), 1);
    }
}
