package io.softverbs.provider.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** Messages of many packets, which on {@code loop} the sender takes to the target even while another thread polls that. */
class BulkTransferTest {
    private static final int BYTES = 1 << 20;
    private static final int ROUNDS = 40;
    private static final int BTH_ACK_REQUEST_BYTE = 8;

    private static CompletableFuture<Void> inAnotherThread(Runnable work) {
        return CompletableFuture.runAsync(work, task -> new Thread(task).start());
    }

    /** Polls without ever parking, since a thread that parks ceases to be the device's poller. */
    private static void pollFor(CompletionQueue cq, long id) {
        WorkCompletion[] one = WorkCompletion.array(1);
        long start = System.nanoTime();
        while (cq.poll(one) == 0) {
            assertTrue(System.nanoTime() - start < Expect.PATIENCE.toNanos(), "no completion came");
        }
        one[0].orThrow();
        assertEquals(id, one[0].id());
    }

    private static SendRequest writeAll(MemoryRegion local, MemoryRegion remote) {
        return new SendRequest()
                .write(remote.address(), remote.remoteKey())
                .sge(local, 0, BYTES)
                .signaled();
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.ROCE, TransportKind.IWARP})
    void aPollingTargetGetsEveryByteThoughTheSenderStopsAfterPosting(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion local = pair.a().register(BYTES);
        MemoryRegion remote = pair.b().register(BYTES);

        for (int round = 0; round < ROUNDS; round++) {
            byte[] bytes = Expect.pattern(round, BYTES);
            local.buffer().put(0, bytes);
            pair.b().receive(1);
            CompletableFuture<Void> started = new CompletableFuture<>();
            CompletableFuture<Void> target = inAnotherThread(() -> {
                started.complete(null);
                pollFor(pair.b().receives, 1);
                Expect.assertHolds(remote, 0, bytes);
            });
            started.join();

            pair.a().post(writeAll(local, remote).id(0), pair.a().send(1, 8));

            target.join();
            pair.a().sent(0);
            pair.a().sent(1);
        }
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.ROCE, TransportKind.IWARP})
    void theTargetsThreadSendsAndReceivesWhileAnotherWritesToItWithoutAPause(Rig rig) {
        Pair bulk = rig.pair();
        MemoryRegion local = bulk.a().register(BYTES);
        MemoryRegion remote = bulk.b().register(BYTES);
        Pair small = rig.connect(
                rig.end(rig.open(), bulk.a().qp.type()),
                rig.end(rig.second(), bulk.a().qp.type()));

        bulk.a().run(writeAll(local, remote));
        CompletableFuture<Void> exchange = inAnotherThread(() -> {
            for (int round = 0; round < ROUNDS; round++) {
                passOne(small.a(), small.b(), round);
                passOne(small.b(), small.a(), round);
            }
        });
        int writes = 1;
        for (; !exchange.isDone(); writes++) {
            bulk.a().run(writeAll(local, remote));
        }

        exchange.join();
        // On iWARP a write completes before it has arrived, but a read behind it does not.
        bulk.a().run(bulk.a().read(0, remote, 8));
        bulk.b().assertCounted((long) writes * BYTES, "dma_write_bytes");
    }

    private static void passOne(End from, End to, int id) {
        byte[] bytes = from.fill(0, 8);
        to.receive(id);
        from.post(from.send(id, 8));
        pollFor(to.receives, id);
        Expect.assertHolds(to.memory, 0, bytes);
        pollFor(from.sends, id);
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.SIMULATED})
    void thePacketsOfALongMessageAreInSequenceAndEverySixteenthAsksForAnAck(Rig rig) {
        record Seen(int psn, boolean asksForAck) {}
        Pair pair = rig.pair();
        List<Seen> packets = new CopyOnWriteArrayList<>();
        pair.a().soft().onPacket(packet -> {
            if (packet.isOutgoing()) {
                packets.add(new Seen(packet.psn(), packet.bytes().get(BTH_ACK_REQUEST_BYTE) < 0));
            }
        });

        pair.a().run(writeAll(pair.a().register(BYTES), pair.b().register(BYTES)));

        assertEquals(BYTES / pair.a().qp.endpoint().mtu().bytes(), packets.size());
        for (int i = 0; i < packets.size(); i++) {
            assertEquals((packets.get(0).psn() + i) & 0xffffff, packets.get(i).psn());
            assertTrue(packets.get(i).asksForAck() || (i + 1) % 16 != 0, "packet " + i);
        }
        assertTrue(packets.stream().filter(Seen::asksForAck).count() < packets.size() / 2);
    }
}
