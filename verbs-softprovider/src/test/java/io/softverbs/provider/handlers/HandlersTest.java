package io.softverbs.provider.handlers;

import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Subscription;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.Listener;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Events that are given to a handler on an executor. */
class HandlersTest {
    private static final int DEPTH = 1024;

    private final ManualLoop loop = new ManualLoop();
    private final List<Long> ids = new ArrayList<>();

    /** Returns a connected end whose sends complete on a new queue of the channel. */
    private static End sender(Rig rig, CompletionChannel channel, int capacity) {
        CompletionQueue cq = rig.first().createCompletionQueue(capacity, channel);
        End end = rig.end(rig.first(), RC, config -> config.sendCq(cq).maxSendRequests(DEPTH));
        return rig.connect(end, rig.end(rig.second(), RC)).a();
    }

    private static SendRequest emptyWrite(long id) {
        return new SendRequest().id(id).write(0, 0).signaled();
    }

    private static void post(End end, long firstId, int count) {
        for (long id = firstId; id < firstId + count; id++) {
            end.post(emptyWrite(id));
        }
    }

    /** Posts requests and waits until their completions are all queued. */
    private static void complete(Rig rig, End end, long firstId, int count) {
        if (Adapter.isInUse()) {
            post(end, firstId, count);
            // An adapter has no such counter. Each settling takes longer than several requests.
            IntStream.rangeClosed(0, count / 2).forEach(round -> rig.settle());
            return;
        }
        long wanted = end.counter("completions") + count;
        post(end, firstId, count);
        rig.await("the completions", () -> end.counter("completions") == wanted);
    }

    private static List<Long> range(long from, long to) {
        return LongStream.range(from, to).boxed().toList();
    }

    @OnEachTransport
    void getsWhatWasQueuedBeforeAndWhatComesOnLaterQueuesAndThenRests(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End early = sender(rig, channel, DEPTH);
        complete(rig, early, 0, 3);
        List<CompletionQueue> queues = new ArrayList<>();
        channel.onCompletion(loop, (cq, completion) -> {
            queues.add(cq);
            ids.add(completion.id());
        });
        loop.runAll();
        assertEquals(range(0, 3), ids);
        End late = sender(rig, channel, DEPTH);
        for (int id = 3; id < 9; id++) {
            End end = id % 2 == 0 ? early : late;
            post(end, id, 1);
            int count = id + 1;
            loop.runUntil(rig, "a completion", () -> ids.size() == count);
            assertSame(end.sends, queues.get(id));
        }
        assertEquals(range(0, 9), ids);
        rig.settle();
        loop.runAll();
        rig.settle();
        assertTrue(loop.isIdle());
        assertEquals(List.of(), early.soft().warnings());
    }

    @OnEachTransport
    void aBusyQueueHoldsUpNeitherAnotherQueueNorAnotherTask(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        complete(rig, sender(rig, channel, DEPTH), 0, 1000);
        complete(rig, sender(rig, channel, DEPTH), 5000, 1);
        channel.onCompletion(loop, (cq, completion) -> ids.add(completion.id()));
        loop.execute(() -> ids.add(6000L));
        loop.runAll();
        assertTrue(ids.indexOf(5000L) <= 32 && ids.indexOf(6000L) <= 128, ids::toString);
        assertTrue(ids.removeAll(List.of(5000L, 6000L)));
        assertEquals(range(0, 1000), ids);
    }

    @OnEachTransport
    void whatTheHandlerThrowsIsReportedAndLosesNothing(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        CompletionQueue closed = rig.first().createCompletionQueue(1);
        closed.close();
        channel.onCompletion(loop, (cq, completion) -> {
            ids.add(completion.id());
            if (completion.id() == 1) {
                throw new AssertionError("one");
            } else if (completion.id() == 2) {
                closed.requestNotification();
            }
        });
        post(end, 0, 4);
        loop.runUntil(rig, "four completions", () -> ids.size() == 4);
        assertEquals(2, loop.uncaught.size());
        assertSays(loop.uncaught.toString(), "one", "ENOENT");
    }

    @OnEachTransport
    void closingLeavesTheRestForAPollOrAnotherHandler(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        complete(rig, end, 0, 5);
        Subscription[] first = new Subscription[1];
        first[0] = channel.onCompletion(loop, (cq, completion) -> first[0].close());
        assertRefused(Errno.EBUSY, () -> channel.onCompletion(loop, (cq, completion) -> {}), "has a handler");
        loop.runAll();
        assertTrue(first[0].whenClosed().isDone());
        end.sent(1);
        channel.onCompletion(loop, (cq, completion) -> ids.add(completion.id()));
        first[0].close();
        loop.runAll();
        post(end, 5, 1);
        loop.runUntil(rig, "the last completion", () -> ids.contains(5L));
        assertEquals(range(2, 6), ids);
    }

    @OnEachTransport
    void aHandlerThatClosesItsQueuesHearsNoMoreOfThem(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        complete(rig, end, 0, 5);
        Subscription subscription = channel.onCompletion(loop, (cq, completion) -> {
            ids.add(completion.id());
            end.qp.close();
            cq.close();
        });
        loop.runAll();
        assertEquals(List.of(0L), ids);
        assertFalse(subscription.whenClosed().isDone());
        channel.close();
        loop.runUntil(rig, "the end", subscription.whenClosed()::isDone);
        assertEquals(List.of(), loop.uncaught);
        assertRefused(Errno.ENOENT, () -> channel.onCompletion(loop, (cq, completion) -> {}));
    }

    @OnEachTransport
    void anOverrunIsReportedAndOtherQueuesCarryOn(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End small = sender(rig, channel, 4);
        End other = sender(rig, channel, DEPTH);
        List<AsyncEvent.Type> events = new ArrayList<>();
        rig.first().onEvent(loop, event -> events.add(event.type()));
        post(small, 0, small.sends.capacity() + 1);
        small.awaitState(QueuePairState.ERR);
        channel.onCompletion(loop, (cq, completion) -> ids.add(completion.id()));
        post(other, 99, 1);
        loop.runUntil(rig, "the other queue", () -> ids.contains(99L));
        assertEquals(small.sends.capacity() + 1, ids.size());
        assertSays(loop.uncaught.toString(), "EOVERFLOW");
        assertEquals(AsyncEvent.Type.CQ_ERR, events.get(0));
    }

    @OnEachTransport
    void deviceAndManagerEventsArriveAndClosingTheDeviceEndsEverySubscription(Rig rig) {
        List<Object> events = new ArrayList<>();
        EventChannel channel = EventChannel.create(rig.first());
        List<Subscription> subscriptions = List.of(
                rig.first().onEvent(loop, event -> events.add(event.type())),
                channel.onEvent(loop, event -> events.add(event.type())),
                rig.first().createCompletionChannel().onCompletion(loop, (cq, completion) -> events.add(cq)));
        loop.runAll();
        ConnectionId id = channel.createId();
        id.resolveAddress(Listener.open(rig.second(), 0).address());
        loop.runUntil(rig, "the address", () -> events.contains(ConnectionEvent.Type.ADDR_RESOLVED));
        SoftDevice.of(rig.first()).kill();
        loop.runUntil(rig, "the failure", () -> events.size() == 3);
        assertTrue(events.containsAll(List.of(AsyncEvent.Type.DEVICE_FATAL, ConnectionEvent.Type.DEVICE_REMOVAL)));
        rig.first().close();
        for (Subscription subscription : subscriptions) {
            loop.runUntil(rig, "the end", subscription.whenClosed()::isDone);
            assertNull(subscription.whenClosed().join());
        }
        assertEquals(List.of(), loop.uncaught);
    }

    @OnEachTransport
    void anExecutorThatHasStoppedEndsTheSubscriptionAndNotTheDevice(Rig rig) throws Exception {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        ExecutorService executor = Executors.newSingleThreadExecutor();
        Subscription subscription = channel.onCompletion(executor, (cq, completion) -> {});
        executor.shutdown();
        assertTrue(executor.awaitTermination(20, TimeUnit.SECONDS));
        post(end, 0, 1);
        rig.await("the failure", subscription.whenClosed()::isCompletedExceptionally);
        end.sent(0);
    }

    @OnSimulation
    void aDirectExecutorRunsAnyNumberOfMessagesWithoutGrowingTheStack(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        List<Integer> depths = new ArrayList<>();
        channel.onCompletion(Runnable::run, (cq, completion) -> {
            if (completion.id() % 1000 == 0) {
                depths.add(Thread.currentThread().getStackTrace().length);
            }
            if (completion.id() < 20_000) {
                end.post(emptyWrite(completion.id() + 500));
            }
        });
        post(end, 0, 500);
        assertTrue(rig.simulation().runUntil(() -> depths.size() == 21, Duration.ofMinutes(10)));
        assertTrue(depths.stream().allMatch(depth -> Math.abs(depth - depths.get(0)) < 30), depths::toString);
    }

    @OnRealTransports
    void aPoolOfThreadsGetsEveryCompletionOnceInOrderAndOneAtATime(Rig rig) throws Exception {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        ExecutorService pool = Executors.newFixedThreadPool(3);
        Semaphore room = new Semaphore(0);
        AtomicInteger inside = new AtomicInteger();
        AtomicInteger overlaps = new AtomicInteger();
        try (Subscription subscription = channel.onCompletion(pool, (cq, completion) -> {
            overlaps.addAndGet(inside.getAndIncrement());
            ids.add(completion.id());
            inside.decrementAndGet();
            room.release();
        })) {
            // Each burst ends with the handler going to sleep, which is where a wake-up could be lost.
            int posted = 0;
            for (int round = 0; round < 300; round++) {
                int burst = round % 50 == 0 ? 400 : 1 + round % 3;
                post(end, posted, burst);
                posted += burst;
                assertTrue(room.tryAcquire(burst, Expect.PATIENCE.toSeconds(), TimeUnit.SECONDS));
            }
            assertEquals(range(0, posted), ids);
            assertEquals(0, overlaps.get());
            assertFalse(subscription.whenClosed().isDone());
        } finally {
            pool.shutdown();
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void wakingUpForAMessageAllocatesNothing(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        CompletionQueue idle = rig.first().createCompletionQueue(1);
        AtomicLong handled = new AtomicLong();
        channel.onCompletion(Runnable::run, (cq, completion) -> handled.incrementAndGet());
        SendRequest write = emptyWrite(0);
        WorkCompletion[] batch = WorkCompletion.array(1);
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        int rounds = 2000;
        long least = Long.MAX_VALUE;
        for (int attempt = 0; attempt < 10 && least >= rounds; attempt++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < rounds; i++) {
                long seen = handled.get();
                end.qp.postSend(write);
                while (handled.get() == seen) {
                    idle.poll(batch);
                }
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertTrue(least < rounds, least + " bytes for " + rounds + " messages");
    }

    @OnRealTransports
    void armingOnOneThreadAndDrainingOnAnotherDrawsNoWarning(Rig rig) throws Exception {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        ExecutorService worker = Executors.newSingleThreadExecutor();
        try {
            end.sends.requestNotification();
            for (long id = 0; id < 3; id++) {
                post(end, id, 1);
                assertSame(end.sends, channel.awaitEvent(Expect.PATIENCE));
                end.sends.requestNotification();
                // This thread waits again before the worker has got round to draining.
                assertNull(channel.awaitEvent(Duration.ofMillis(1)));
                long drained = id;
                CompletableFuture.runAsync(() -> end.sent(drained), worker).join();
            }
            complete(rig, end, 3, 1);
            channel.awaitEvent(Expect.PATIENCE);
            CompletableFuture.runAsync(end.sends::requestNotification, worker).join();
            assertNull(channel.awaitEvent(Duration.ofMillis(1)));
            assertEquals(List.of(), end.soft().warnings());
        } finally {
            worker.shutdown();
        }
    }

    @OnSimulation
    void anArmedQueueThatNobodyEverPollsDrawsTheWarningInTheEnd(Rig rig) throws Exception {
        CompletionChannel channel = rig.first().createCompletionChannel();
        End end = sender(rig, channel, DEPTH);
        complete(rig, end, 0, 1);
        end.sends.requestNotification();
        for (int wait = 1; wait <= 4; wait++) {
            assertNull(channel.awaitEvent(Duration.ofMillis(400)));
            assertEquals(wait < 3 ? 0 : 1, end.soft().warnings().size());
        }
        assertSays(end.soft().warnings().get(0), "already holds completions");
    }
}
