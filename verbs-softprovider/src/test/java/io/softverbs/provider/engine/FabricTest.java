package io.softverbs.provider.engine;

import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.End.QUEUE_KEY;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Which threads run the devices of a loopback fabric. */
class FabricTest {

    @Test
    void aThousandDevicesHaveOneBackgroundThread() {
        List<Device> devices = Stream.generate(
                        () -> DeviceOptions.loop().fabric("thousand").open())
                .limit(1000)
                .toList();
        try {
            assertEquals(
                    1,
                    Thread.getAllStackTraces().keySet().stream()
                            .filter(thread -> thread.getName().contains("thousand"))
                            .count());
        } finally {
            devices.forEach(Device::close);
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void aPostOfTheOnlyThreadRunsBothDevicesBeforeItReturns(Rig rig) {
        Pair pair = rig.pair();
        AtomicInteger byThisThread = new AtomicInteger();
        Thread thread = Thread.currentThread();
        pair.b()
                .soft()
                .onPacket(
                        packet -> byThisThread.addAndGet(Thread.currentThread().equals(thread) ? 1 : 0));

        IntStream.range(0, 1000).forEach(id -> pair.a().run(pair.a().write(id, pair.b().memory, 8)));

        // The background thread may get in when it wakes for a timer.
        assertTrue(byThisThread.get() > 1000, byThisThread + " of 2000 packets");
    }

    @OnEachTransport(TransportKind.LOOP)
    void pollingOneDeviceDrivesTheOthers(Rig rig) {
        Pair pair = rig.pair();
        CompletionQueue unrelated = rig.open().createCompletionQueue(1);
        MemoryRegion target = pair.b().register(16 << 20);
        MemoryRegion source = pair.a().register(16 << 20);
        AtomicInteger whilePolling = new AtomicInteger();
        AtomicBoolean polling = new AtomicBoolean();
        Thread thread = Thread.currentThread();
        pair.b().soft().onPacket(packet -> {
            if (polling.get() && Thread.currentThread().equals(thread)) {
                whilePolling.incrementAndGet();
            }
        });

        for (int id = 0; id < 64; id++) {
            pair.a()
                    .post(new SendRequest()
                            .write(target.address(), target.remoteKey())
                            .sge(source, 0, 16 << 20));
        }
        polling.set(true);
        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        while (whilePolling.get() < 10_000) {
            assertTrue(System.nanoTime() - deadline < 0, "the polls moved only " + whilePolling + " packets");
            Expect.assertEmpty(unrelated);
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void aThreadThatOnlyPostsFiresTheDevicesTimers(Rig rig) {
        Pair refused = rig.pair(new QueuePairAttributes(), new QueuePairAttributes().minRnrTimer(1));
        Pair stream = rig.pair(UC);
        AtomicInteger retriedByThisThread = new AtomicInteger();
        Thread thread = Thread.currentThread();
        refused.a().soft().onPacket(packet -> {
            if (packet.queuePair() == refused.b().qp.number()
                    && packet.isOutgoing()
                    && Thread.currentThread().equals(thread)) {
                retriedByThisThread.incrementAndGet();
            }
        });
        refused.a().post(refused.a().send(1, 8));
        SendRequest write = stream.a().write(2, stream.b().memory, 8);
        WorkCompletion[] one = WorkCompletion.array(1);

        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        while (retriedByThisThread.get() < 2000) {
            assertTrue(System.nanoTime() - deadline < 0, "the posts made only " + retriedByThisThread + " retries");
            stream.a().qp.postSend(write);
            while (stream.a().sends.poll(one) == 0) {
                assertTrue(System.nanoTime() - deadline < 0, "a write did not complete");
            }
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void aDatagramReachesMoreMembersThanOnePostRuns(Rig rig) {
        Gid group = Gid.parse("239.1.2.3");
        End sender = rig.end(rig.first(), UD);
        List<End> members =
                Stream.generate(() -> rig.end(rig.open(), UD)).limit(80).toList();
        AtomicInteger arrivals = new AtomicInteger();
        for (End member : members) {
            member.qp.activate(new QueuePairAttributes().queueKey(QUEUE_KEY));
            member.qp.attachMulticast(group);
            member.receive(1);
            member.soft().onPacket(packet -> arrivals.incrementAndGet());
        }
        sender.qp.activate(new QueuePairAttributes().queueKey(QUEUE_KEY));
        AddressHandle handle = sender.pd.createAddressHandle(AddressVector.of(group, 0));

        sender.post(sender.send(2, 100).to(handle, SendRequest.MULTICAST_QUEUE_PAIR, QUEUE_KEY));

        // A poll of a member would run it, so none is polled until all have run.
        rig.await("the datagram at every member", () -> arrivals.get() == members.size());
        members.forEach(member -> member.received(1));
    }

    @OnEachTransport(TransportKind.LOOP)
    void aDeviceThatIsHeldUpStopsNoOtherPair(Rig rig) {
        Pair other = rig.pair();
        CompletableFuture<Void> released = holdUp(rig, rig.open());

        try {
            other.a().run(other.a().write(2, other.b().memory, 8));
        } finally {
            released.complete(null);
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void aDeviceThatIsHeldUpDoesNotStopTheOneWhoseThreadRunsIt(Rig rig) {
        Pair other = rig.pair();
        CompletableFuture<Void> released = holdUp(rig, rig.first(), rig.open());

        try {
            other.a().run(other.a().write(2, other.b().memory, 8));
        } finally {
            released.complete(null);
        }
    }

    private static CompletableFuture<Void> holdUp(Rig rig, Device device) {
        return holdUp(rig, rig.open(), device);
    }

    /** Stops a device in the middle of its cycle, as a breakpoint would, until the future that it returns is completed. */
    private static CompletableFuture<Void> holdUp(Rig rig, Device sender, Device device) {
        Pair pair = rig.connect(rig.end(sender, RC), rig.end(device, RC));
        CompletableFuture<Void> entered = new CompletableFuture<>();
        CompletableFuture<Void> released = new CompletableFuture<>();
        pair.b().soft().onPacket(packet -> {
            entered.complete(null);
            released.join();
        });
        new Thread(() -> pair.a().post(pair.a().write(1, pair.b().memory, 8))).start();
        entered.join();
        return released;
    }

    @OnEachTransport(TransportKind.LOOP)
    void aPeerThatIsHeldUpCausesNoTimeoutWhileAnotherAnswers(Rig rig) {
        Pair held = rig.pair(new QueuePairAttributes().timeout(1).retryCount(0), new QueuePairAttributes());
        Pair other = rig.connect(rig.end(rig.first(), RC), rig.end(rig.open(), RC));
        CompletableFuture<Void> released = holdUp(rig, rig.second());

        try {
            held.a().post(held.a().write(1, held.b().memory, 8));
            for (int id = 0; id < 5000; id++) {
                other.a().run(other.a().write(id, other.b().memory, 8));
                Expect.assertEmpty(held.a().sends);
            }
        } finally {
            released.complete(null);
        }
        held.a().sent(1);
    }

    @OnEachTransport(TransportKind.LOOP)
    void aDeviceThatClosesTellsAPeerThatIsHeldUpOfEveryConnection(Rig rig) {
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        List<CmPeer.Ids> connections = Stream.generate(
                        () -> client.connectTo(server, new ConnectionParameters(), new ConnectionParameters()))
                .limit(600)
                .toList();
        CompletableFuture<Void> released = holdUp(rig, rig.second());

        try {
            rig.first().close();
        } finally {
            released.complete(null);
        }

        rig.await(
                "a disconnect on every connection",
                () -> rig.second().counters().get("packets_received") >= 3L * connections.size());
    }

    @OnEachTransport(TransportKind.LOOP)
    void aPeerThatAnotherThreadIsRunningCausesNoTimeout(Rig rig) {
        Pair pair = rig.pair(new QueuePairAttributes().timeout(1).retryCount(0), new QueuePairAttributes());
        End a = pair.a();
        AtomicBoolean finished = new AtomicBoolean();
        Thread target = new Thread(() -> {
            WorkCompletion[] none = WorkCompletion.array(1);
            while (!finished.get()) {
                pair.b().receives.poll(none);
            }
        });
        target.start();

        try {
            IntStream.range(0, 20_000).forEach(id -> a.run(a.write(id, pair.b().memory, 8)));
        } finally {
            finished.set(true);
        }
        assertEquals(0, a.counter("ack_timeouts"));
    }
}
