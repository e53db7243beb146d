package io.softverbs.provider.sim;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Device;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.LocalConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExecutorTest {
    private final Simulation sim = new Simulation(5);
    private final ScheduledExecutorService executor = sim.newExecutor("loop");
    private final List<Long> seconds = new ArrayList<>();

    private void noteTime() {
        seconds.add(sim.now().toSeconds());
    }

    @AfterEach
    void close() {
        sim.close();
    }

    @Test
    void tasksRunAtTheirVirtualTimesUnlessCancelled() throws Exception {
        Future<?> last = executor.schedule(this::noteTime, 9, SECONDS);
        Future<?> second = executor.schedule(this::noteTime, 2, SECONDS);
        executor.execute(this::noteTime);
        assertTrue(executor.schedule(this::noteTime, 1, HOURS).cancel(false));
        assertThrows(TimeoutException.class, () -> last.get(1, SECONDS));
        second.get();
        assertEquals(List.of(0L, 2L), seconds);
        sim.run();
        assertEquals(List.of(0L, 2L, 9L), seconds);
        assertEquals(9, sim.now().toSeconds());
    }

    @Test
    void periodicTasksKeepTheirRateOrDelayAndDoNotKeepARunGoing() throws Exception {
        Runnable slow = () -> {
            noteTime();
            sim.advance(Duration.ofSeconds(1));
        };
        Future<?> rate = executor.scheduleAtFixedRate(slow, 1, 3, SECONDS);
        sim.advance(Duration.ofSeconds(9));
        rate.cancel(false);
        Future<?> delay = executor.scheduleWithFixedDelay(slow, 1, 3, SECONDS);
        sim.advance(Duration.ofSeconds(11));
        sim.run();
        assertEquals(List.of(1L, 4L, 7L, 10L, 14L, 18L), seconds);
        assertFalse(delay.isDone());
    }

    @Test
    void aPeriodicTaskThatOverrunsItsPeriodDoesNotKeepARunGoing() throws Exception {
        Future<?> overrunning = executor.scheduleAtFixedRate(() -> sim.advance(Duration.ofSeconds(2)), 0, 1, SECONDS);
        sim.spawn("worker", () -> sim.sleep(Duration.ofSeconds(5)));
        sim.run(Duration.ofSeconds(60));
        assertEquals(5, sim.now().toSeconds());
        assertFalse(overrunning.isDone());
    }

    @Test
    void aFutureHoldsItsExceptionAndAPlainTaskFailsTheRun() throws Exception {
        Callable<Integer> broken = () -> Integer.parseInt("x");
        assertThrows(ExecutionException.class, executor.submit(broken)::get);
        assertEquals(7, executor.invokeAny(List.of(broken, () -> 7)));
        assertEquals(8, executor.invokeAll(List.of(broken, () -> 8)).get(1).get());
        executor.execute(() -> assertEquals(1, 2));
        assertThrows(AssertionError.class, sim::run);
    }

    @Test
    void shuttingDownRunsWhatIsScheduledAndRefusesMore() throws Exception {
        Future<?> once = executor.schedule(this::noteTime, 4, SECONDS);
        Future<?> periodic = executor.scheduleAtFixedRate(this::noteTime, 1, 1, SECONDS);
        executor.shutdown();
        assertThrows(RejectedExecutionException.class, () -> executor.execute(this::noteTime));
        assertTrue(executor.awaitTermination(1, HOURS));
        assertTrue(once.isDone() && periodic.isCancelled());
        assertEquals(List.of(4L), seconds);
    }

    @ParameterizedTest
    @CsvSource({"roce, false", "iwarp, false", "roce, true", "iwarp, true"})
    void handlersGetEveryCompletionBeforeTheRunEnds(String spec, boolean direct) throws Exception {
        List<Long> ids = new ArrayList<>();
        readWithHandler(spec, direct ? Runnable::run : executor, ids::add);
        sim.run();
        assertEquals(List.of(0L, 1L, 2L), ids);
    }

    @Test
    void whatAHandlerThrowsFailsTheRun() {
        assertThrows(AssertionError.class, () -> {
            try {
                readWithHandler("roce", executor, id -> assertEquals(-1, id));
            } catch (RuntimeException e) {
                throw e.getCause();
            }
            sim.run();
        });
    }

    /** The handler runs on whichever thread runs the device, which may be the one that called run. */
    @ParameterizedTest
    @CsvSource({"false", "true"})
    void whatADirectHandlerThrowsFailsTheRunToo(boolean executorLives) throws Exception {
        sim.holdUps(Duration.ZERO);
        if (!executorLives) {
            executor.shutdown();
            sim.run();
        }
        Thread.UncaughtExceptionHandler before = Thread.currentThread().getUncaughtExceptionHandler();
        readWithHandler("roce", Runnable::run, id -> assertTrue(id > 0));
        assertThrows(AssertionError.class, sim::run);
        assertEquals(before, Thread.currentThread().getUncaughtExceptionHandler());
    }

    private void readWithHandler(String spec, Executor chosen, LongConsumer handler) {
        Device device = sim.open(spec);
        CompletionChannel channel = device.createCompletionChannel();
        CompletionQueue cq =
                device.createCompletionQueue(CompletionQueueConfig.ofCapacity(8).channel(channel));
        QueuePair qp = device.allocateProtectionDomain().createQueuePair(QueuePairConfig.reliable(cq));
        LocalConnection.open(qp, new SimulatedEnd(sim.open(spec)).qp);
        channel.onCompletion(chosen, (queue, completion) -> handler.accept(completion.id()));
        for (int id = 0; id < 3; id++) {
            qp.postSend(new SendRequest().id(id).read(0, 0).signaled());
        }
    }
}
