package io.softverbs.provider.netty;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Opening, using and closing a device leaves nothing behind. */
@Timeout(value = 5, unit = TimeUnit.MINUTES)
class LeakStressIT {
    private static final int HEAP_SLACK = 1 << 20;

    @ParameterizedTest
    @EnumSource(value = TransportKind.class, mode = EnumSource.Mode.EXCLUDE, names = "SIMULATED")
    void onEachKindOfDevice(TransportKind kind) {
        assertNoLeak(() -> use(new Rig(kind)));
    }

    @Test
    void onNio() {
        assertNoLeak(() -> use(SocketKind.ipv4("nio").rig()));
    }

    @ParameterizedTest
    @MethodSource("io.softverbs.provider.netty.SocketKind#transports")
    void whenThePortIsTaken(String io) {
        SocketKind kind = SocketKind.ipv4(io);
        try (Device device = Verbs.open(kind.spec(0))) {
            String taken = kind.spec(device.queryPort().lid());
            assertNoLeak(() -> Expect.assertRefused(Errno.EADDRINUSE, () -> Verbs.open(taken)));
        }
    }

    @Test
    void whenASharedQueueClosesBeforeItsCompletionQueue() {
        try (Device device = Verbs.open("loop")) {
            ProtectionDomain pd = device.allocateProtectionDomain();
            CompletionQueue cq = device.createCompletionQueue(1024);
            assertNoLeak(() -> receiveThroughASharedQueue(pd, cq));
        }
    }

    private static void receiveThroughASharedQueue(ProtectionDomain pd, CompletionQueue cq) {
        try (SharedReceiveQueue srq = pd.createSharedReceiveQueue(1024, 1);
                QueuePair qp = pd.createQueuePair(QueuePairConfig.reliable(cq).sharedReceiveQueue(srq))) {
            qp.connect(qp.endpoint());
            srq.postReceive(new ReceiveRequest());
            qp.postSend(new SendRequest().send());
            while (cq.poll(WorkCompletion.array(1)) == 0) {
                Thread.onSpinWait();
            }
        }
    }

    private static void use(Rig opened) {
        try (Rig rig = opened) {
            Pair pair = rig.pair();
            pair.b().receive(1);
            pair.a().post(pair.a().send(2, 5000));
            pair.b().received(1);
            pair.a().sent(2);
        }
    }

    private static void assertNoLeak(Runnable round) {
        IntStream.range(0, 10).forEach(i -> round.run());
        HeldResources afterTen = HeldResources.settled();

        IntStream.range(10, 1000).forEach(i -> round.run());

        afterTen.assertNotExceeded(HEAP_SLACK);
    }
}
