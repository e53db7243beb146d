package io.softverbs.provider.conformance;

import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.hex;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** What the provider for real adapters does beyond the verbs that it shares with the emulator. */
@EnabledIfSystemProperty(named = Adapter.PROPERTY, matches = ".+")
class AdapterOnlyTest {
    private static final int ROUNDS = 300;

    @OnRealTransports
    void isListedAndOpensByEachFormOfItsSpec(Rig rig) {
        String name = rig.first().name();
        assertTrue(Verbs.devices().contains(name), Verbs.devices()::toString);
        for (String spec : List.of(name + ":1", " " + name.toUpperCase(Locale.ROOT) + " ? SL = 0")) {
            try (Device device = Verbs.open(spec)) {
                assertEquals(List.of(name, rig.first().gid()), List.of(device.name(), device.gid()));
            }
        }
        assertRefused(Errno.ENODEV, () -> Verbs.open("ibv:absent0"), "absent0", name.substring("ibv:".length()));
        assertRefused(Errno.ENODEV, () -> Verbs.open(name + ":99"), "no port 99");
        assertRefused(
                Errno.EINVAL,
                () -> Verbs.open(name + "?gid=200"),
                "gid is 200",
                rig.first().gid());
    }

    @OnRealTransports
    void refusesMemoryThatItCannotPinAndKeepsTheErrno(Rig rig) {
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        ByteBuffer page = Adapter.bufferFor(0, 8);
        assertRefused(Errno.EOPNOTSUPP, () -> pd.register(ByteBuffer.allocate(8)), "HEAP_MEMORY", "allocateDirect");
        assertRefused(Errno.EOPNOTSUPP, () -> pd.register(List.of(page, page)), "JOINED_MEMORY", "registerSegment");
        VerbsException refusal = assertRefused(Errno.EINVAL, () -> pd.register(page, 0x1008L), "0x1008", "errno 22");
        assertEquals(22, refusal.rawErrno());
    }

    @OnRealTransports
    void explainsWhatThisEndCanKnowOfAFailure(Rig rig) {
        for (BadEntry fault :
                EnumSet.of(BadEntry.UNKNOWN_KEY, BadEntry.OTHER_DOMAIN, BadEntry.BEFORE_START, BadEntry.PAST_END)) {
            Pair pair = rig.pair();
            pair.a().post(fault.spoil(pair.a(), Verb.WRITE.between(pair)));
            assertSays(nextCompletion(pair.a().sends).explanation(), fault.phrase);
        }
        Pair pair = rig.pair();
        pair.a().qp.setName("replica 2");
        pair.a().receive(2);
        pair.a().moveTo(QueuePairState.ERR);
        assertSays(nextCompletion(pair.a().receives).explanation(), "\"replica 2\"", "the application moved it there");
    }

    @OnInfiniBand
    void namesThePeerAndTheRightInARemoteFailure(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion readOnly = pair.b().registerWith(8, Access.REMOTE_READ);
        pair.a().post(Verb.WRITE.at(pair.a(), readOnly), pair.a().send(2, 8));
        assertSays(
                nextCompletion(pair.a().sends).explanation(),
                "RDMA_WRITE of 8 bytes at " + hex(readOnly.address()),
                hex(readOnly.remoteKey()),
                "QP " + hex(pair.b().qp.number()),
                "REMOTE_WRITE");
        assertSays(nextCompletion(pair.a().sends).explanation(), "request 1 failed with REM_ACCESS_ERR");
    }

    @OnRealTransports
    void postingAndPollingAllocateNothing(Rig rig) {
        Pair pair = rig.pair();
        for (Verb verb : Verb.on(rig, verb -> true)) {
            assertAllocatesNothing(pair, verb.between(pair), verb.needsReceive());
        }
        assertAllocatesNothing(pair, pair.a().send(1, 0).inline(new byte[8]).addInline(ByteBuffer.allocate(8)), true);
        if (rig.first().supports(Capability.UD)) {
            Pair datagrams = rig.pair(UD);
            assertAllocatesNothing(datagrams, datagrams.a().sendTo(datagrams.b(), 1, 8), true);
        }
    }

    private static void assertAllocatesNothing(Pair pair, SendRequest request, boolean needsReceive) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        WorkCompletion[] batch = WorkCompletion.array(4);
        ReceiveRequest receive = new ReceiveRequest().sge(pair.b().memory, 0, 100);
        // Linking allocates at first; an allocation per message would show in every attempt.
        long least = Long.MAX_VALUE;
        for (int attempt = 0; attempt < 10 && least >= ROUNDS; attempt++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int round = 0; round < ROUNDS; round++) {
                if (needsReceive) {
                    pair.b().qp.postReceive(receive);
                }
                pair.a().qp.postSend(request);
                take(pair.a().sends, batch);
                if (needsReceive) {
                    take(pair.b().receives, batch);
                }
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertTrue(least < ROUNDS, ROUNDS + " times " + request + " allocated " + least + " bytes");
    }

    private static void take(CompletionQueue cq, WorkCompletion[] batch) {
        while (cq.poll(batch) == 0) {
            assertFalse(Thread.currentThread().isInterrupted());
            LockSupport.parkNanos(1);
        }
        assertTrue(batch[0].isSuccess());
    }

    @OnRealTransports
    void closingUnderThreadsThatPostPollAndWaitGivesThemEnoent(Rig rig) throws Exception {
        for (int round = 0; round < 12; round++) {
            Device device = rig.open();
            QueuePairType type = round % 2 == 0 && device.supports(Capability.UD) ? UD : RC;
            Pair pair = rig.connect(rig.end(device, type), rig.end(rig.second(), type));
            End a = pair.a();
            SendRequest request = type == UD ? a.sendTo(pair.b(), 1, 8) : Verb.WRITE.between(pair);
            CountDownLatch running = new CountDownLatch(4);
            List<FutureTask<Errno>> threads = List.of(
                    untilRefused(running, () -> a.qp.tryPostSend(request)),
                    untilRefused(running, () -> a.qp.tryPostReceive(new ReceiveRequest())),
                    untilRefused(running, () -> a.sends.poll(WorkCompletion.array(8))),
                    untilRefused(running, () -> a.receives.poll(WorkCompletion.array(1), Duration.ofMillis(1))));
            running.await();
            if (type == UD) {
                request.addressHandle().close();
            }
            for (AutoCloseable object : round % 3 == 0 ? List.of(device) : List.of(a.qp, a.sends, a.receives)) {
                object.close();
            }
            for (FutureTask<Errno> thread : threads) {
                assertEquals(Errno.ENOENT, thread.get());
            }
        }
    }

    private static FutureTask<Errno> untilRefused(CountDownLatch running, Callable<?> verb) {
        FutureTask<Errno> task = new FutureTask<>(() -> {
            try {
                verb.call();
                running.countDown();
                while (true) {
                    verb.call();
                }
            } catch (VerbsException e) {
                return e.errno();
            }
        });
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return task;
    }

    @OnRealTransports
    void aClosedDeviceLeavesNoThreadAndNoDescriptor(Rig rig) {
        BooleanSupplier allEnded = () -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("softverbs ibv"));
        int[] descriptors = new int[2];
        // The first round lets librdmacm open what it keeps for the process.
        for (int round = 0; round < descriptors.length; round++) {
            try (Device a = rig.open();
                    Device b = rig.open()) {
                CmPeer client = new CmPeer(a);
                CmPeer server = new CmPeer(b);
                ConnectionParameters timed = new ConnectionParameters().timeout(Duration.ofMinutes(1));
                CmPeer.Ids ids = client.connectTo(server, timed, timed);
                client.assertCarries(ids.active(), server, ids.passive());
                a.createCompletionQueue(1, a.createCompletionChannel());
            }
            rig.await("the devices' threads to end", allEnded);
            descriptors[round] = new File("/proc/self/fd").list().length;
        }
        assertEquals(descriptors[0], descriptors[1]);
    }
}
