package io.softverbs.provider.sim;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.LocalConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ScheduledExecutorService;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClusterFaultsTest {
    private final Simulation sim = new Simulation(11);
    private SimulatedEnd a;
    private SimulatedEnd b;

    private void connect(String spec) throws InterruptedException {
        a = new SimulatedEnd(sim.open(spec));
        b = new SimulatedEnd(sim.open(spec));
        a.connect(b);
        sim.advance(ofMillis(1));
    }

    @AfterEach
    void close() {
        sim.close();
    }

    private void read() {
        a.qp.postSend(new SendRequest()
                .read(b.memory.address(), b.memory.remoteKey())
                .sge(a.memory, 0, 8)
                .signaled());
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void aOneWayPartitionStopsOneDirection(String spec) throws Exception {
        connect(spec);
        sim.partitionOneWay(b.device, a.device);
        a.memory.putLong(0, 1);
        a.write(b, 8);
        read();
        sim.advance(ofMillis(100));
        assertEquals(1, b.memory.getLong(0));
        a.cq.awaitCompletion(Duration.ZERO);
        assertNull(a.cq.awaitCompletion(Duration.ZERO), "the READ's answer is held up");
        sim.heal(a.device, b.device);
        assertTrue(a.next().isSuccess());
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void eachDirectionOfALinkHasItsOwnDelay(String spec) throws Exception {
        connect(spec);
        sim.delay(a.device, b.device, ofMillis(3)).delay(b.device, a.device, ofMillis(4));
        Duration start = sim.now();
        read();
        assertTrue(a.next().isSuccess());
        assertEquals(7, sim.now().minus(start).toMillis());
    }

    @Test
    void lossOnOneLinkSparesTheOthers() throws Exception {
        connect("roce");
        SimulatedEnd c = new SimulatedEnd(a.device);
        SimulatedEnd d = new SimulatedEnd(sim.open("roce"));
        c.connect(d);
        sim.loss(a.device, b.device, 0.1);
        c.transfer(d, 200_000);
        assertEquals(0, a.counter("drop_injected"));
        a.transfer(b, 200_000);
        assertTrue(a.counter("drop_injected") > 0);
        assertEquals(0, b.counter("drop_injected"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void aPauseStopsANodesThreadsButNotItsDevice(String spec) throws Exception {
        connect(spec);
        sim.spawn(b.device, "parent", () -> sim.spawn("counter", this::count));
        sim.advance(ofMillis(20));
        sim.pause(b.device, ofSeconds(1));
        long count = b.memory.getLong(0);
        sim.advance(ofMillis(900));
        read();
        assertTrue(a.next().isSuccess());
        assertEquals(count, a.memory.getLong(0));
        sim.advance(ofMillis(200));
        assertTrue(count > 0 && b.memory.getLong(0) > count);
    }

    private void count() throws InterruptedException {
        for (long i = 1; ; i++) {
            b.memory.putLong(0, i);
            sim.sleep(ofMillis(1));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void aCrashEndsANodesThreadsAndTellsNoPeer(String spec) throws Exception {
        a = new SimulatedEnd(sim.open(spec));
        b = new SimulatedEnd(sim.open(spec));
        LocalConnection.open(a.qp, b.qp);
        ScheduledExecutorService executor = sim.newExecutor(b.device, "loop");
        SimulatedThread thread = sim.spawn(b.device, "counter", () -> {
            try (b.device) {
                count();
            }
        });
        sim.advance(ofMillis(20));
        sim.crash(b.device);
        assertFalse(thread.isAlive());
        assertTrue(executor.isTerminated());
        assertThrows(VerbsException.class, b.device::allocateProtectionDomain);
        sim.advance(ofSeconds(60));
        assertEquals(QueuePairState.RTS, a.qp.state());
        read();
        assertFalse(a.next().isSuccess());
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void aRestartedNodeServesAtItsOldAddressAndKnowsNoOldConnection(String spec) throws Exception {
        connect(spec);
        assertThrows(VerbsException.class, () -> sim.restart(b.device));
        sim.spawn(b.device, "suicide", () -> {
            sim.crash(b.device);
            throw new AssertionError("it outlived its node");
        });
        sim.run();
        assertThrows(VerbsException.class, () -> sim.spawn(b.device, "late", () -> {}));
        Device again = sim.restart(b.device);
        assertThrows(VerbsException.class, () -> sim.restart(b.device));
        assertEquals(b.device.address(), again.address());
        read();
        assertFalse(a.next().isSuccess());
        Listener listener = Listener.open(again, 7471);
        sim.spawn(again, "server", () -> EchoProgram.serve(again, listener, 2));
        assertEquals(2, EchoProgram.count(a.device, listener.address(), 2));
    }

    @Test
    void aFullNetworkSlowsSendersAndLosesNothing() throws Exception {
        sim.maxPacketsInFlight(8).delay(ofMillis(1));
        List<SimulatedEnd> nodes = new ArrayList<>();
        List<Runnable> writes = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            SimulatedEnd node = new SimulatedEnd(sim.open("roce"));
            for (SimulatedEnd peer : nodes) {
                QueuePair here = node.qp.protectionDomain().createQueuePair(QueuePairConfig.reliable(node.cq));
                QueuePair there = peer.qp.protectionDomain().createQueuePair(QueuePairConfig.reliable(peer.cq));
                LocalConnection.open(here, there);
                writes.add(() -> here.postSend(writeOf(node, peer)));
                writes.add(() -> there.postSend(writeOf(peer, node)));
            }
            nodes.add(node);
        }
        Duration start = sim.now();
        writes.forEach(Runnable::run);
        for (SimulatedEnd node : nodes) {
            for (int i = 1; i < nodes.size(); i++) {
                assertTrue(node.next().isSuccess());
            }
            assertTrue(node.counter("network_full_waits") > 0);
            assertEquals(0, node.counter("drop_injected"));
        }
        assertTrue(sim.now().minus(start).toMillis() >= 56 * 16 / 8, "8 packets cross in a millisecond");
    }

    private static SendRequest writeOf(SimulatedEnd from, SimulatedEnd to) {
        return new SendRequest()
                .write(to.memory.remoteBuffer(), 100_000)
                .sge(from.memory, 0, 65_536)
                .signaled();
    }
}
