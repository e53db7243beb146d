package io.softverbs.provider.driver;

import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.ChildJvm;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** The memory of closed rings serves new ones, and a lack of it disturbs nothing else. */
class RingReuseTest {
    private static List<String> runWithLittleMemory(Class<?> program, String... arguments) throws IOException {
        List<String> flags = List.of("-Xms256m", "-Xmn200m", "-XX:MaxDirectMemorySize=16m", "-XX:+DisableExplicitGC");
        try (ChildJvm child = new ChildJvm(entry -> true, flags, program, arguments)) {
            return child.remainingLines().stream()
                    .filter(line -> !line.startsWith("SLF4J") && !line.startsWith("WARNING") && !line.isBlank())
                    .toList();
        }
    }

    @Test
    void queuesAndDevicesCanComeAndGoWithoutTheCollector() throws IOException {
        assertEquals(List.of("done"), runWithLittleMemory(Churn.class));
    }

    /** Each kind of ring here takes several times the JVM's direct memory, unless it is reused. */
    static final class Churn {
        private Churn() {}

        public static void main(String[] arguments) {
            for (int round = 0; round < 500; round++) {
                try (Device device = Verbs.open("loop")) {
                    ProtectionDomain pd = device.allocateProtectionDomain();
                    CompletionQueue cq = device.createCompletionQueue(1000 + round);
                    cq.resize(2000 + round);
                    assertRefused(
                            Errno.EINVAL,
                            () -> pd.createQueuePair(
                                    QueuePairConfig.reliable(cq).maxSendSges(99)));
                    pd.createSharedReceiveQueue(1000, 7).resize(2000);
                    pd.createQueuePair(QueuePairConfig.reliable(cq)
                            .maxSendRequests(1024)
                            .maxReceiveRequests(1024)
                            .maxReceiveSges(8));
                }
            }
            System.out.println("done");
        }
    }

    @Test
    void aRefusalForLackOfMemoryLeavesNothingAndHoldsNoLock() throws IOException {
        assertEquals(List.of("done"), runWithLittleMemory(Exhaustion.class));
    }

    /** The JDK waits half a second before it refuses direct memory. The device must be usable meanwhile. */
    static final class Exhaustion {
        private Exhaustion() {}

        public static void main(String[] arguments) throws InterruptedException {
            Device device = Verbs.open("loop");
            ProtectionDomain pd = device.allocateProtectionDomain();
            CompletionQueue cq = device.createCompletionQueue(16);
            SharedReceiveQueue srq = pd.createSharedReceiveQueue(4, 32);
            Connection connection = Connection.create(device);
            QueuePairConfig huge =
                    QueuePairConfig.reliable(cq).maxReceiveRequests(32_768).maxReceiveSges(32);
            List<AutoCloseable> before = SoftDevice.of(device).openObjects();
            List<Thread> checks = new ArrayList<>();
            for (Runnable verb : List.<Runnable>of(
                    () -> pd.createQueuePair(huge),
                    () -> connection.createQueuePair(pd, huge),
                    () -> device.createCompletionQueue(1 << 19),
                    () -> pd.createSharedReceiveQueue(32_767, 32),
                    () -> cq.resize(1 << 19),
                    () -> srq.resize(32_767))) {
                checks.add(new Thread(() -> assertRefusedWithoutTheLock(device, verb)));
            }

            checks.forEach(Thread::start);
            for (Thread check : checks) {
                check.join();
            }

            assertEquals(before, SoftDevice.of(device).openObjects());
            assertEquals(List.of(16, 4), List.of(cq.capacity(), srq.maxRequests()));
            connection.createQueuePair(pd, QueuePairConfig.reliable(cq));
            System.out.println("done");
        }

        /** A busy machine may miss the wait, so this tries again. A verb that holds the lock can never pass. */
        private static void assertRefusedWithoutTheLock(Device device, Runnable verb) {
            boolean usable = false;
            for (int attempt = 0; attempt < 10 && !usable; attempt++) {
                Thread caller = new Thread(() -> assertRefused(Errno.ENOMEM, verb::run, "direct memory"));
                caller.start();
                while (caller.isAlive()) {
                    if (!usable && waitsForMemory(caller)) {
                        device.counters();
                        usable = waitsForMemory(caller);
                    }
                    LockSupport.parkNanos(5_000_000);
                }
            }
            assertTrue(usable, "the device was locked while a verb waited for memory");
        }

        private static boolean waitsForMemory(Thread thread) {
            return Arrays.stream(thread.getStackTrace())
                    .anyMatch(frame -> frame.getMethodName().equals("reserveMemory"));
        }
    }

    @Test
    void aDeviceThatGetsNoMemoryIsRefusedAndLeavesNoThreadOrSocket() throws IOException {
        assertEquals(List.of("done"), runWithLittleMemory(NoRoomToOpen.class, "16", "loop", "iwarp:127.0.0.1"));
        // This is enough for the first buffer, so the refusal comes after the socket has been opened.
        assertEquals(List.of("done"), runWithLittleMemory(NoRoomToOpen.class, "68", "roce:127.0.0.1:PORT"));
        // This is enough to read frames but not to write them, which must not show only at the first connection.
        assertEquals(List.of("done"), runWithLittleMemory(NoRoomToOpen.class, "600", "iwarp:127.0.0.1"));
    }

    /** Its arguments are the KiB of direct memory to leave, and the devices to try. */
    static final class NoRoomToOpen {
        static ByteBuffer hog;

        private NoRoomToOpen() {}

        public static void main(String[] arguments) throws IOException, InterruptedException {
            int port;
            try (DatagramSocket probe = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
                port = probe.getLocalPort();
            }
            hog = ByteBuffer.allocateDirect((16 << 20) - Integer.parseInt(arguments[0]) * 1024);
            for (String spec : List.of(arguments).subList(1, arguments.length)) {
                assertRefused(Errno.ENOMEM, () -> Verbs.open(spec.replace("PORT", "" + port)), "memory");
            }
            for (Thread thread : Thread.getAllStackTraces().keySet()) {
                if (thread.getName().startsWith("softverbs")) {
                    thread.join(Expect.PATIENCE.toMillis());
                    assertFalse(thread.isAlive(), thread::getName);
                }
            }
            new DatagramSocket(port, InetAddress.getLoopbackAddress()).close();

            System.out.println("done");
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void aPostOrPollThatRacesWithACloseNeverTouchesTheNextQueue(Rig rig) {
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        AtomicReference<QueuePair> victim = new AtomicReference<>(failedPair(pd));
        AtomicBoolean over = new AtomicBoolean();
        CompletableFuture<Void> racer = CompletableFuture.runAsync(() -> {
            while (!over.get()) {
                useUntilClosed(victim.get());
            }
        });
        try {
            for (int round = 0; round < 3000 && !racer.isDone(); round++) {
                closeWithItsQueue(victim.getAndSet(failedPair(pd)));
                // This takes the rings that were just closed.
                QueuePair heir = failedPair(pd);
                heir.postSend(new SendRequest().id(1).send());
                heir.postReceive(new ReceiveRequest().id(1));
                CompletionQueue cq = heir.config().sendCq();
                assertEquals(
                        List.of(1L, 1L),
                        List.of(nextCompletion(cq).id(), nextCompletion(cq).id()));
                assertEmpty(cq);
                closeWithItsQueue(heir);
            }
        } finally {
            over.set(true);
        }
        racer.join();
    }

    private static QueuePair failedPair(ProtectionDomain pd) {
        QueuePair qp = pd.createQueuePair(QueuePairConfig.reliable(pd.device().createCompletionQueue(1024)));
        qp.connect(qp.endpoint());
        qp.modify(new QueuePairAttributes().state(QueuePairState.ERR));
        return qp;
    }

    private static void closeWithItsQueue(QueuePair qp) {
        qp.close();
        qp.config().sendCq().close();
    }

    private static void useUntilClosed(QueuePair qp) {
        CompletionQueue cq = qp.config().sendCq();
        WorkCompletion[] batch = WorkCompletion.array(4);
        try {
            for (int i = 0; i < 100; i++) {
                qp.tryPostSend(new SendRequest().id(2).send());
                qp.tryPostReceive(new ReceiveRequest().id(2));
                cq.requestNotification();
                for (int count = cq.poll(batch); count > 0; count--) {
                    assertEquals(
                            List.of(2L, qp.number()),
                            List.of(batch[count - 1].id(), batch[count - 1].queuePairNumber()));
                }
            }
        } catch (VerbsException e) {
            assertEquals(Errno.ENOENT, e.errno(), e::toString);
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void aViewOfAClosedSendRingIsNoWayIntoANewOne(Rig rig) {
        End closed = rig.end(rig.first(), QueuePairType.RC);
        ByteBuffer view = closed.soft().sendQueueMemory(closed.qp);
        closed.qp.close();
        Pair pair = rig.pair();

        pair.a().run(pair.a().write(1, pair.b().memory, 8));

        assertEquals(ByteBuffer.allocate(view.capacity()), view);
    }

    /** With the most requests, entries and inline data at once, the rings of an rxe queue pair take 1.5 GiB. */
    @Test
    void theLargestQueuesOfAProfileAreAccepted() throws IOException {
        try (ChildJvm child = new ChildJvm(entry -> true, List.of("-XX:MaxDirectMemorySize=2g"), Largest.class)) {
            assertEquals(List.of("done"), child.remainingLines());
        }
    }

    static final class Largest {
        private Largest() {}

        public static void main(String[] arguments) {
            Device device = Verbs.open("loop?profile=rxe");
            QueuePairConfig config =
                    QueuePairConfig.reliable(device.createCompletionQueue(device.limit(Limit.MAX_CQE)));
            QueueSizes most = device.queryQueueLimits(config);
            ProtectionDomain pd = device.allocateProtectionDomain();
            pd.createSharedReceiveQueue(device.limit(Limit.MAX_SRQ_WR), device.limit(Limit.MAX_SRQ_SGE));
            QueuePair qp = pd.createQueuePair(config.maxSendRequests(most.maxSendRequests())
                    .maxReceiveRequests(most.maxReceiveRequests())
                    .maxSendSges(most.maxSendSges())
                    .maxReceiveSges(most.maxReceiveSges())
                    .maxInlineData(most.maxInlineData()));
            assertEquals(most, qp.sizes());
            System.out.println("done");
        }
    }
}
