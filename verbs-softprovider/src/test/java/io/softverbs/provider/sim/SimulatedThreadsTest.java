package io.softverbs.provider.sim;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Listener;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SimulatedThreadsTest {
    private final Simulation sim = new Simulation(3);
    private final WorkCompletion[] batch = WorkCompletion.array(1);

    @AfterEach
    void close() {
        sim.close();
    }

    private static void assertSays(Throwable thrown, String... parts) {
        for (String part : parts) {
            assertTrue(thrown.getMessage().contains(part), thrown::getMessage);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void aBlockingServerAndClientRunAndTheSeedRepeatsThem(String spec) throws Exception {
        for (int seed = 1; seed <= 10; seed++) {
            assertEquals(EchoProgram.capture(spec, seed), EchoProgram.capture(spec, seed));
        }
        assertNotEquals(EchoProgram.capture(spec, 1), EchoProgram.capture(spec, 2));
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void twoThreadsShareAListenerAndTheMainThreadIsAClient(String spec) throws Exception {
        Device server = sim.open(spec);
        Listener listener = Listener.open(server, 0);
        sim.spawn("first", () -> EchoProgram.serve(server, listener, 3));
        sim.spawn("second", () -> EchoProgram.serve(server, listener, 3));
        sim.advance(ofMillis(50));
        assertNull(listener.awaitRequest(ofMillis(5)));
        assertEquals(3, EchoProgram.count(sim.open(spec), listener.address(), 3));
        assertEquals(3, EchoProgram.count(sim.open(spec), listener.address(), 3));
        sim.run();
        assertEquals(List.of(), sim.warnings());
    }

    @Test
    void seedsReachEveryInterleavingOfTwoShortThreads() throws Exception {
        Set<String> orders = new HashSet<>();
        for (int seed = 1; seed <= 2_000 && orders.size() < 20; seed++) {
            try (Simulation run = new Simulation(seed)) {
                SimulatedEnd end = new SimulatedEnd(run.open("roce"));
                StringBuilder order = new StringBuilder();
                for (String name : List.of("a", "b")) {
                    run.spawn(name, () -> {
                        for (int i = 0; i < 3; i++) {
                            end.memory.putLong(0, i);
                            order.append(name);
                        }
                    });
                }
                run.run();
                orders.add(order.toString());
            }
        }
        assertEquals(20, orders.size(), orders::toString);
    }

    @Test
    void sleepsJoinsAndClocksAreInVirtualTime() throws Exception {
        sim.holdUps(Duration.ZERO);
        SimulatedThread sleeper = sim.spawn("sleeper", () -> sim.sleep(Duration.ofHours(2)));
        sim.spawn("joiner", () -> {
            assertFalse(sleeper.join(Duration.ofHours(1)));
            assertTrue(sleeper.isAlive());
            sleeper.join();
        });
        sim.run();
        assertFalse(sleeper.isAlive());
        assertEquals(Duration.ofHours(2).toNanos(), sim.nanoTime());
        assertEquals(Instant.parse("1970-01-01T02:00:00Z"), sim.clock().instant());
    }

    @Test
    void anInterruptEndsAWait() throws Exception {
        CompletionQueue cq = sim.open("roce").createCompletionQueue(4);
        SimulatedThread waiter = sim.spawn(
                "waiter", () -> assertThrows(InterruptedException.class, () -> cq.awaitCompletion(ofSeconds(60))));
        sim.advance(ofSeconds(1));
        waiter.interrupt();
        sim.run(ofSeconds(1));
        assertFalse(waiter.isAlive());
    }

    @Test
    void aQueuePassesItemsInOrderAndBlocksAtBothEnds() throws Exception {
        BlockingQueue<Integer> queue = sim.newQueue("numbers", 2);
        List<Integer> taken = new ArrayList<>();
        sim.spawn("producer", () -> {
            for (int i = 0; i < 5; i++) {
                queue.put(i);
            }
            assertTrue(sim.now().toSeconds() >= 1);
        });
        sim.spawn("consumer", () -> {
            sim.sleep(ofSeconds(1));
            for (int i = 0; i < 5; i++) {
                taken.add(queue.take());
            }
            assertNull(queue.poll(1, TimeUnit.HOURS));
        });
        sim.run();
        assertEquals(List.of(0, 1, 2, 3, 4), taken);
        assertEquals(1, sim.now().toHours());
    }

    @Test
    void threadsThatPollAQueueAndFindItemsAreNoDeadlock() throws Exception {
        BlockingQueue<Integer> queue = sim.newQueue("numbers", 1);
        int rounds = 600;
        List<Integer> taken = new ArrayList<>();
        sim.spawn("worker", () -> {
            for (int i = 0; i < rounds; i++) {
                for (int polls = 0; polls < 100; polls++) {
                    assertNull(queue.poll());
                }
                assertTrue(queue.offer(i));
                taken.add(queue.poll());
            }
        });
        sim.run();
        assertEquals(rounds, taken.size());
    }

    @Test
    void runThrowsTheFirstFailureAndStopsTheRest() {
        IOException failure = new IOException("first");
        CompletionQueue cq = sim.open("roce").createCompletionQueue(4);
        SimulatedThread other = sim.spawn("other", () -> {
            try (cq) {
                sim.sleep(ofSeconds(2));
            }
            throw new IOException("second");
        });
        sim.spawn("failing", () -> {
            sim.sleep(ofSeconds(1));
            throw failure;
        });
        assertSame(failure, assertThrows(IOException.class, sim::run));
        assertSays(failure.getSuppressed()[0], "\"failing\"", "seed 3");
        assertFalse(other.isAlive());
        assertEquals(0, cq.poll(batch), "what a stopped thread held stays open, to be looked at");
    }

    @Test
    void aFailureEndsTheWaitOfTheMainThread() {
        CompletionQueue cq = sim.open("roce").createCompletionQueue(4);
        sim.spawn("failing", () -> {
            throw new IllegalStateException("broken");
        });
        assertSays(assertThrows(RuntimeException.class, () -> cq.awaitCompletion(ofSeconds(1))), "failing", "broken");
        sim.spawn("failing again", () -> assertEquals(1, 2));
        assertThrows(AssertionError.class, () -> sim.advance(ofSeconds(1)));
    }

    @Test
    void aDeadlockSaysWhatEachThreadWaitsForAndWhere() {
        Device device = sim.open("roce");
        BlockingQueue<String> queue = sim.newQueue("inbox", 1);
        SimulatedThread taker = sim.spawn("taker", () -> assertEquals("", queue.take()));
        sim.spawn("joiner", taker::join);
        sim.spawn("sleeper", () -> device.createCompletionChannel().awaitEvent());
        sim.spawn("server", () -> Listener.open(device, 0).awaitRequest());
        VerbsException deadlock = assertThrows(VerbsException.class, sim::run);
        assertEquals(Errno.EDEADLK, deadlock.errno());
        assertSays(
                deadlock,
                "seed 3",
                "\"taker\" waits for an item in the queue \"inbox\"",
                "\"joiner\" waits for the end of thread \"taker\"",
                "\"sleeper\" waits for an event of a completion channel",
                "\"server\" waits for an event of the connection manager",
                "Listener.awaitRequest",
                "ThreadsTest.java");
    }

    @Test
    void spinningOnMemoryThatNothingWillChangeIsADeadlock() {
        SimulatedEnd end = new SimulatedEnd(sim.open("roce"));
        sim.spawn("spinner", () -> {
            while (end.memory.getLong(0) == 0) {
                Thread.onSpinWait();
            }
        });
        assertSays(assertThrows(VerbsException.class, sim::run), "\"spinner\" polls in vain");
    }

    @Test
    void aRunThatPassesItsLimitSaysWhatWaits() {
        CompletionQueue cq = sim.open("roce").createCompletionQueue(4);
        cq.setName("replies");
        sim.spawn("waiter", () -> cq.awaitCompletion(ofSeconds(60)));
        VerbsException late = assertThrows(VerbsException.class, () -> sim.run(ofSeconds(1)));
        assertEquals(Errno.ETIMEDOUT, late.errno());
        assertSays(late, "\"waiter\" waits for a completion on", "replies");
    }

    @Test
    void threadSleepIsReported() {
        sim.spawn("napper", () -> Thread.sleep(600_000));
        assertSays(assertThrows(VerbsException.class, sim::run), "\"napper\" is in Thread.sleep", "ThreadsTest.java");
    }

    @Test
    void aMonitorThatIsHeldAcrossAWaitIsReported() {
        Object monitor = new Object();
        for (int i = 0; i < 2; i++) {
            int order = i;
            sim.spawn("locker " + i, () -> {
                sim.sleep(ofSeconds(order));
                synchronized (monitor) {
                    sim.sleep(ofSeconds(5));
                }
            });
        }
        assertSays(
                assertThrows(VerbsException.class, sim::run),
                "\"locker 1\" is blocked on a monitor",
                "ThreadsTest.java");
    }

    @Test
    void aThreadThatSwallowsItsStopDoesNotHangTheRun() {
        SimulatedThread stubborn = sim.spawn("stubborn", () -> {
            while (true) {
                try {
                    sim.sleep(ofSeconds(1));
                } catch (Throwable e) {
                    // It carries on, as a careless server would.
                }
            }
        });
        assertThrows(VerbsException.class, () -> sim.run(ofSeconds(3)));
        assertFalse(stubborn.isAlive());
        assertTrue(sim.warnings().get(0).contains("keeps catching"), sim.warnings()::toString);
    }

    @Test
    void aForeignThreadDrawsOneWarning() throws Exception {
        CompletionQueue cq = sim.open("roce").createCompletionQueue(4);
        for (int i = 0; i < 2; i++) {
            Thread foreign = new Thread(() -> cq.poll(batch), "intruder " + i);
            foreign.start();
            foreign.join();
        }
        assertEquals(1, sim.warnings().size());
        assertTrue(sim.warnings().get(0).contains("\"intruder 0\""), sim.warnings()::toString);
    }

    @Test
    void spinningThreadsDoNotSkipEachOthersTimeouts() throws Exception {
        for (int seed = 1; seed <= 5; seed++) {
            try (Simulation run = new Simulation(seed)) {
                SimulatedEnd leader = new SimulatedEnd(run.open("roce"));
                SimulatedEnd follower = new SimulatedEnd(run.open("roce"));
                leader.connect(follower);
                run.spawn("leader", () -> beat(run, leader, follower));
                run.spawn("follower", () -> expectBeats(run, follower));
                run.run();
            }
        }
    }

    private void beat(Simulation run, SimulatedEnd leader, SimulatedEnd follower) {
        for (long next = 0; next < 200_000_000; leader.cq.poll(batch)) {
            if (run.nanoTime() >= next) {
                next += 5_000_000;
                leader.memory.putLong(0, next);
                leader.write(follower, 8);
            }
        }
    }

    private static void expectBeats(Simulation run, SimulatedEnd follower) {
        long last = 0;
        long heardAt = 0;
        while (last < 200_000_000) {
            long beat = follower.memory.getLongAcquire(0);
            heardAt = beat == last ? heardAt : run.nanoTime();
            last = beat;
            assertTrue(run.nanoTime() - heardAt < 20_000_000, "a false suspicion");
        }
    }

    @Test
    void aThreadThatSpinsOnTheClockReachesItsDeadline() throws Exception {
        sim.spawn("spinner", () -> {
            while (sim.nanoTime() < 1_000_000_000) {
                Thread.onSpinWait();
            }
        });
        sim.run();
        assertEquals(1, sim.now().toSeconds());
    }

    @Test
    void theCostOfAnEmptyPollDoublesUpToItsLimit() throws Exception {
        CompletionQueue cq = sim.open("roce").createCompletionQueue(4);
        assertEquals(10_000_000, costOfPoll(cq));
        sim.holdUps(Duration.ZERO).spawn("poller", () -> assertEquals(100_000, costOfPoll(cq)));
        sim.run();
        sim.pollCost(Duration.ofNanos(300));
        assertEquals(300, costOfPoll(cq));
        sim.spawn("poller", () -> assertEquals(300, costOfPoll(cq)));
        sim.run();
        assertThrows(VerbsException.class, () -> sim.pollCost(Duration.ZERO));
    }

    private long costOfPoll(CompletionQueue cq) {
        long before = 0;
        for (int i = 0; i < 20; i++) {
            before = sim.nanoTime();
            cq.poll(batch);
        }
        return sim.nanoTime() - before;
    }
}
