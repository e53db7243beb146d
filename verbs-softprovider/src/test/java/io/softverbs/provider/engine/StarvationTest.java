package io.softverbs.provider.engine;

import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Endpoint;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** No queue pair, device or direction starves another. These tests compare amounts of work, and never real time. */
class StarvationTest {
    private static final int BULK_BYTES = 16 << 20;
    private static final int BULK_MESSAGES = 1024;
    private static final long BULK_TOTAL = (long) BULK_BYTES * BULK_MESSAGES;

    /** Starts 16 GiB of reads or writes from one device to another, and returns the end that posted them. */
    private static End startBulk(Rig rig, Device from, Device to, QueuePairType type, boolean reads) {
        if (rig.kind() == TransportKind.SIMULATED) {
            rig.simulation().bandwidth(10_000_000_000L);
        }
        Pair pair =
                rig.connect(rig.end(from, type, config -> config.maxSendRequests(BULK_MESSAGES)), rig.end(to, type));
        MemoryRegion remote = pair.b().register(BULK_BYTES);
        MemoryRegion local = pair.a().register(BULK_BYTES);
        pair.a()
                .post(IntStream.range(0, BULK_MESSAGES)
                        .mapToObj(id -> new SendRequest().sge(local, 0, BULK_BYTES))
                        .map(request -> reads
                                ? request.read(remote.address(), remote.remoteKey())
                                : request.write(remote.address(), remote.remoteKey()))
                        .toArray(SendRequest[]::new));
        return pair.a();
    }

    private static long moved(End bulk) {
        return bulk.counter("dma_read_bytes") + bulk.counter("dma_write_bytes");
    }

    private static void assertSmallRequestsPass(Pair small, End bulk) {
        for (End end : List.of(small.a(), small.b())) {
            MemoryRegion remote = (end == small.a() ? small.b() : small.a()).memory;
            end.post(end.write(1, remote, 8), end.read(2, remote, 8));
            end.sent(1);
            end.sent(2);
        }
        assertTrue(moved(bulk) < BULK_TOTAL / 2, "they waited for " + moved(bulk) + " bytes");
    }

    @OnEachTransport
    void smallRequestsPassBesideBulkWrites(Rig rig) {
        assertSmallRequestsPass(rig.pair(), startBulk(rig, rig.first(), rig.second(), RC, false));
    }

    @OnEachTransport
    void smallRequestsPassBesideBulkReads(Rig rig) {
        assertSmallRequestsPass(rig.pair(), startBulk(rig, rig.first(), rig.second(), RC, true));
    }

    @OnEachTransport
    void smallRequestsPassBesideBulkBetweenOtherDevices(Rig rig) {
        assertSmallRequestsPass(rig.pair(), startBulk(rig, rig.open(), rig.open(), RC, false));
    }

    @OnEachTransport
    void smallRequestsPassBesideBulkFromOtherDevicesToTheSameTarget(Rig rig) {
        Pair small = rig.pair();
        startBulk(rig, rig.open(), rig.second(), RC, false);
        startBulk(rig, rig.open(), rig.second(), RC, false);

        assertSmallRequestsPass(small, startBulk(rig, rig.open(), rig.second(), RC, false));
    }

    @OnInfiniBand
    void smallRequestsPassBesideBulkThatHasNoWindow(Rig rig) {
        assertSmallRequestsPass(rig.pair(), startBulk(rig, rig.first(), rig.open(), UC, false));
    }

    @OnSimulation
    void readsAndWritesGetLikeSharesOfOneWindow(Rig rig) {
        End writes = startBulk(rig, rig.first(), rig.second(), RC, false);
        End reads = startBulk(rig, rig.first(), rig.second(), RC, true);

        rig.simulation().advance(Duration.ofMillis(5));

        assertEquals(1, (double) moved(writes) / moved(reads), 0.5);
    }

    @OnInfiniBand
    void deadQueuePairsStallNoHealthyOneWhereverItIsInLine(Rig rig) {
        int dead = 1500;
        QueuePairAttributes neverGiveUp = new QueuePairAttributes().timeout(0);
        Pair template = rig.pair();
        List<Pair> healthy = List.of(rig.pair(), rig.pair(), rig.pair());
        QueuePairConfig config =
                QueuePairConfig.reliable(template.a().sends).maxSendRequests(1).maxReceiveRequests(1);

        for (int i = 0; i <= dead; i++) {
            QueuePair qp = template.a().pd.createQueuePair(config);
            QueuePair gone = template.a().pd.createQueuePair(config);
            Endpoint endpoint = template.b().qp.endpoint();
            qp.connect(new Endpoint(endpoint.gid(), endpoint.lid(), gone.number(), 0, endpoint.mtu()), neverGiveUp);
            gone.close();
            qp.postSend(template.a().write(0, template.b().memory, End.MEMORY_BYTES));
            if (i % (dead / 2) == 0) {
                Pair pair = healthy.get(i / (dead / 2));
                pair.a().post(pair.a().write(1, pair.b().memory, End.MEMORY_BYTES));
            }
        }

        healthy.forEach(pair -> pair.a().sent(1));
        if (rig.kind() == TransportKind.SIMULATED) {
            assertTrue(rig.simulation().now().toMillis() < 200, rig.simulation()::toString);
        }
    }

    @OnEachTransport({TransportKind.ROCE, TransportKind.IWARP})
    void aTargetThatPollsSlowlyIsServedByItsBackgroundThread(Rig rig) {
        Thread poller = Thread.currentThread();
        AtomicLong byPoller = new AtomicLong();
        AtomicLong all = new AtomicLong();
        SoftDevice.of(rig.second()).onPacket(packet -> {
            all.addAndGet(packet.payloadLength());
            byPoller.addAndGet(Thread.currentThread().equals(poller) ? packet.payloadLength() : 0);
        });
        CompletionQueue idle = rig.second().createCompletionQueue(1);
        startBulk(rig, rig.first(), rig.second(), RC, false);

        while (all.get() < 128 << 20) {
            Expect.assertEmpty(idle);
            LockSupport.parkNanos(300_000);
        }

        assertTrue(byPoller.get() < all.get() * 3 / 4, "the poller took " + byPoller + " of " + all + " bytes");
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.ROCE})
    void noReplyOvertakesTheCompletionOfItsRequest(Rig rig) {
        assertNoReplyOvertakes(rig, rig.first(), rig.second());
    }

    @OnEachTransport(TransportKind.ROCE)
    void noReplyOvertakesWhenOnlyOneEndHasGro(Rig rig) {
        Device auto = rig.open();
        Device nio = rig.options(options -> options.io(DeviceOptions.Io.NIO)).open();

        assertNoReplyOvertakes(rig, auto, nio);
        assertNoReplyOvertakes(rig, nio, auto);
    }

    /** The server replies in turn on the same connection, on another, and with a datagram; short and long. */
    private static void assertNoReplyOvertakes(Rig rig, Device client, Device server) {
        int rounds = 600;
        CompletionQueue cq = client.createCompletionQueue(16);
        List<Pair> pairs = new ArrayList<>();
        for (QueuePairType type : List.of(RC, RC, UD)) {
            pairs.add(rig.connect(
                    rig.end(client, type, config -> config.sendCq(cq).receiveCq(cq)), rig.end(server, type)));
        }
        Pair requests = pairs.get(0);
        SendRequest datagram = pairs.get(2).b().sendTo(pairs.get(2).a(), 0, 32);
        requests.b().receive(0);
        CompletableFuture<Void> echo = CompletableFuture.runAsync(
                () -> {
                    for (int round = 0; round < rounds; round++) {
                        requests.b().received(0);
                        requests.b().receive(0);
                        End replier = pairs.get(round % 3).b();
                        replier.post(round % 3 == 2 ? datagram : replier.send(0, round % 2 == 0 ? 32 : 9000));
                        replier.sent(0);
                    }
                },
                task -> new Thread(task).start());

        for (int round = 0; round < rounds; round++) {
            pairs.get(round % 3).a().receive(round);
            requests.a().post(requests.a().send(round, 32));
            WorkCompletion first = Expect.assertSuccess(cq, round);
            assertEquals(CompletionOpcode.SEND, first.opcode(), "round " + round);
            Expect.assertSuccess(cq, round);
        }
        echo.join();
    }
}
