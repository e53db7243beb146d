package io.softverbs.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.api.cm.Listener;
import io.softverbs.provider.sim.Simulation;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Timeout;

/** Tests that {@link VerbsExtensionTest} runs and judges. The name keeps the build from running them itself. */
class Subjects {
    static final List<Device> DEVICES = new CopyOnWriteArrayList<>();
    static final CyclicBarrier ALL_RUNNING = new CyclicBarrier(2 * Transport.values().length);

    @VerbsTest(options = "mtu=512")
    void takesDevices(Device a, Device b, Testbed testbed, Transport transport) {
        DEVICES.addAll(List.of(a, b));
        assertEquals(transport.isIwarp(), a.transport() == TransportType.IWARP);
        CompletionQueue cq = a.createCompletionQueue(4);
        QueuePair ofA = a.allocateProtectionDomain().createQueuePair(QueuePairConfig.reliable(cq));
        QueuePair ofB =
                b.allocateProtectionDomain().createQueuePair(QueuePairConfig.reliable(b.createCompletionQueue(4)));
        testbed.connect(a, ofA, b, ofB);
        ofA.postSend(new SendRequest().id(1).read(0, 0).signaled());
        Completions.assertSuccess(cq, 1);
        Completions.assertNone(cq, Duration.ofMillis(1));
        assertEquals(Mtu.MTU_512, b.queryPort().activeMtu());
    }

    @VerbsTest(Transport.SIMULATED_ROCE)
    void waitsInVain(ConnectedPair pair, Simulation network) {
        network.loss(1);
        pair.a().queuePair().postSend(new SendRequest().id(77).send().signaled());
        Completions.await(pair.a().sendCq(), Duration.ofSeconds(1));
    }

    @VerbsTest({Transport.LOOP, Transport.SIMULATED_ROCE})
    @Timeout(value = 300, unit = TimeUnit.MILLISECONDS)
    void hangs(ConnectedPair pair) throws InterruptedException {
        pair.a().queuePair().postSend(new SendRequest().id(77).send().signaled());
        pair.a().device().awaitEvent();
    }

    @VerbsTest(Transport.LOOP)
    void expectsTheWrongOutcome(ConnectedPair pair) {
        pair.a()
                .queuePair()
                .postSend(new SendRequest().id(1).write(0, 0).sge(pair.a().memory(), 0, 8));
        Completions.assertSuccess(pair.a().sendCq(), 1);
    }

    @VerbsTest
    void failsAmongIdleQueues(Testbed testbed) {
        for (int i = 0; i < 3; i++) {
            testbed.pair().a().queuePair().setName("bystander");
        }
        ConnectedPair pair = testbed.pair();
        pair.b().queuePair().setName("waiter");
        Completions.await(pair.b().receiveCq(), Duration.ofMillis(1));
    }

    @VerbsTest(Transport.LOOP)
    void expectsSilence(ConnectedPair pair) {
        pair.a().queuePair().postSend(new SendRequest().id(1).write(0, 0).signaled());
        Completions.assertNone(pair.a().sendCq(), Duration.ofSeconds(10));
    }

    @VerbsTest(failOnLeak = true)
    void leaks(ConnectedPair pair) {
        pair.a().register(8);
        pair.a().device().createCompletionQueue(1).close();
        pair.a().protectionDomain().register(ByteBuffer.allocate(123));
    }

    @VerbsTest(failOnLeak = true)
    void leaksAListener(ConnectedPair pair) {
        Listener.open(pair.a().device(), 0).close();
        Listener.open(pair.b().device(), 0);
    }

    @VerbsTest(Transport.SIMULATED_IWARP)
    void failsWhileConnected(ConnectedPair pair) {
        Completions.await(pair.a().receiveCq());
    }

    @VerbsTest(value = Transport.LOOP, check = false)
    void misbehavesUnchecked(ConnectedPair pair) {
        pair.b().queuePair().postReceive(new ReceiveRequest().sge(pair.b().memory(), 0, 8));
        pair.b().memory().close();
    }

    @VerbsTest(Transport.LOOP)
    void takesItsReport(ConnectedPair pair, Testbed testbed) {
        misbehavesUnchecked(pair);
        assertEquals(1, testbed.takeBufferReports().size());
    }

    @VerbsTest(value = Transport.SIMULATED_IWARP, seeds = 3)
    void repeats(Testbed testbed) {
        assertEquals(testbed.seed(), testbed.simulation().seed());
    }

    @VerbsTest(Transport.LOOP)
    void wantsASimulation(Simulation network) {
        network.loss(1);
    }

    @VerbsTest(seeds = 2)
    void meetsTheOthers(ConnectedPair pair) throws Exception {
        ALL_RUNNING.await(30, TimeUnit.SECONDS);
        pair.a().queuePair().postSend(new SendRequest().id(1).read(0, 0).signaled());
        Completions.assertSuccess(pair.a().sendCq(), 1);
    }

    static class Inner {
        @VerbsTest(Transport.SIMULATED_ROCE)
        void fails() {
            throw new AssertionError("planted");
        }
    }
}
