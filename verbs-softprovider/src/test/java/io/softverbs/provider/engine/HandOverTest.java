package io.softverbs.provider.engine;

import static io.softverbs.api.QueuePairType.RC;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/** A device passes between its posters, its pollers and its background thread, and loses nothing on the way. */
class HandOverTest {

    private static void whilePolling(End end, Runnable work) {
        AtomicBoolean finished = new AtomicBoolean();
        CompletableFuture<Void> poller = CompletableFuture.runAsync(
                () -> {
                    WorkCompletion[] one = WorkCompletion.array(1);
                    while (!finished.get()) {
                        assertEquals(0, end.sends.poll(one));
                    }
                },
                task -> new Thread(task).start());
        try {
            work.run();
        } finally {
            finished.set(true);
            poller.join();
        }
    }

    @OnRealTransports
    void aTargetThatStopsPollingIsStillServed(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();

        for (int round = 0; round < 3; round++) {
            whilePolling(pair.b(), () -> {
                for (int id = 0; id < 600; id++) {
                    a.run(a.read(id, pair.b().memory, 8));
                }
            });
            // The target's thread goes to sleep while this waits, and must then hear the next request.
            rig.settle();
            byte[] data = pair.b().fill(0, 8 + round);
            a.run(a.read(1, pair.b().memory, data.length));
            Expect.assertHolds(a.memory, 0, data);
        }
        assertEquals(0, a.counter("ack_timeouts"));
    }

    @OnRealTransports
    void chainsOfMixedLengthsReachATargetThatPolls(Rig rig) {
        Pair pair = rig.pair(RC, config -> config.maxSendRequests(16));
        End a = pair.a();
        byte[] source = a.fill(0, End.MEMORY_BYTES);
        Random random = new Random(1);

        whilePolling(pair.b(), () -> {
            for (int round = 0; round < 60; round++) {
                SendRequest[] chain = new SendRequest[1 + random.nextInt(12)];
                byte[] expected = new byte[End.MEMORY_BYTES];
                int end = 0;
                for (int i = 0; i < chain.length; i++) {
                    int length = random.nextBoolean() ? 1 + random.nextInt(5000) : 960 + random.nextInt(80);
                    int from = random.nextInt(source.length - length);
                    System.arraycopy(source, from, expected, end, length);
                    chain[i] = new SendRequest()
                            .write(
                                    pair.b().memory.address() + end,
                                    pair.b().memory.remoteKey())
                            .sge(a.memory, from, length);
                    end += length;
                }
                a.post(chain);
                // On iWARP only the answer to a read shows that the writes have landed.
                a.run(a.read(round, pair.b().memory, 0));
                Expect.assertHolds(pair.b().memory, 0, Arrays.copyOf(expected, end));
            }
        });
    }

    @OnEachTransport(TransportKind.LOOP)
    void aVerbThatWaitsForABusyDeviceKeepsItsInterrupt(Rig rig) {
        Pair pair = rig.pair();
        CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
        Thread verb = new Thread(() -> {
            Thread.currentThread().interrupt();
            pair.b().device.allocateProtectionDomain();
            interrupted.complete(Thread.interrupted());
        });
        pair.b().soft().onPacket(packet -> {
            if (verb.getState() == Thread.State.NEW) {
                verb.start();
                while (verb.getState() == Thread.State.RUNNABLE) {
                    Thread.onSpinWait();
                }
            }
        });

        pair.a().run(pair.a().write(1, pair.b().memory, 8));

        assertTrue(interrupted.join());
    }
}
