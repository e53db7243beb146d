package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.Errno.ENOENT;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairState.SQD;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertNoEvent;
import static io.softverbs.provider.testing.Expect.pattern;
import static io.softverbs.provider.testing.Expect.uninterrupted;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** All verbs are thread-safe, and every wait ends. */
class ThreadsTest {
    private static final int THREADS = 8;
    private static final int MESSAGES = 8_000;

    /** Runs the task on eight threads, each with its index, and throws what any of them threw. */
    private static void onEightThreads(IntConsumer task) throws Exception {
        List<FutureTask<Object>> runs = IntStream.range(0, THREADS)
                .mapToObj(index -> new FutureTask<Object>(() -> task.accept(index), null))
                .toList();
        runs.forEach(ThreadsTest::start);
        try {
            for (FutureTask<Object> run : runs) {
                run.get(50, TimeUnit.SECONDS);
            }
        } finally {
            runs.forEach(run -> run.cancel(true));
        }
    }

    private static Thread start(Runnable task) {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    @OnRealTransports
    @Row("OBJ-10")
    void eightThreadsThatPostPollCreateAndCloseLoseAndDuplicateNothing(Rig rig) throws Exception {
        Traffic traffic = new Traffic(rig);
        onEightThreads(traffic::run);
        for (int id = 0; id < MESSAGES; id++) {
            assertEquals(1, traffic.sent.get(id), "send completions of one message");
            assertEquals(1, traffic.arrived.get(id), "arrivals of one message");
        }
        traffic.pairs.get(0).a().assertQuietIn(RTS);
        traffic.pairs.get(0).b().assertQuietIn(RTS);
    }

    /** Two connections that share their completion queues and a receive queue. Message n carries the number n. */
    private static final class Traffic {
        final AtomicIntegerArray sent = new AtomicIntegerArray(MESSAGES);
        final AtomicIntegerArray arrived = new AtomicIntegerArray(MESSAGES);
        final AtomicInteger completions = new AtomicInteger();
        final List<Pair> pairs;
        final CompletionQueue sends;
        final CompletionQueue receives;
        final SharedReceiveQueue srq;
        final MemoryRegion inbox;

        Traffic(Rig rig) {
            ProtectionDomain pd = rig.second().allocateProtectionDomain();
            sends = rig.first().createCompletionQueue(512);
            receives = rig.second().createCompletionQueue(512);
            srq = pd.createSharedReceiveQueue(96, 1);
            inbox = pd.register(Adapter.buffer(8 * MESSAGES), LOCAL_WRITE);
            pairs = Stream.generate(() -> rig.connect(
                            rig.end(
                                    rig.first(),
                                    RC,
                                    config -> config.sendCq(sends).maxSendRequests(16)),
                            rig.end(pd, RC, config -> config.receiveCq(receives).sharedReceiveQueue(srq))))
                    .limit(2)
                    .toList();
        }

        void run(int thread) {
            WorkCompletion[] batch = WorkCompletion.array(4);
            for (int id = thread; id < MESSAGES; id += THREADS) {
                ReceiveRequest receive = new ReceiveRequest().id(id).sge(inbox, 8L * id, 8);
                SendRequest send = new SendRequest()
                        .id(id)
                        .send()
                        .inline(ByteBuffer.allocate(8)
                                .order(ByteOrder.nativeOrder())
                                .putLong(0, id))
                        .signaled();
                while (!srq.tryPostReceive(receive)) {
                    poll(batch);
                }
                while (!pairs.get(id / THREADS % 2).a().qp.tryPostSend(send)) {
                    poll(batch);
                }
                if (id / THREADS % 16 == 0) {
                    churn(id);
                }
            }
            while (completions.get() < 2 * MESSAGES) {
                poll(batch);
            }
        }

        /** Makes a queue pair leave completions among the others' and closes it, which takes them out again. */
        private void churn(int id) {
            ProtectionDomain pd = pairs.get(0).a().pd;
            try (MemoryRegion region = pd.register(Adapter.buffer(8));
                    QueuePair qp = pd.createQueuePair(
                            QueuePairConfig.reliable(sends).maxSendRequests(2).maxReceiveRequests(2))) {
                qp.modify(attributes().state(INIT).port(1).partitionKeyIndex(0).access(Set.of()));
                qp.postReceive(new ReceiveRequest().id(-1).sge(region, 0, 8));
                qp.modify(attributes().state(ERR));
                sends.resize(512 + id % 3 * 300);
            }
        }

        private void poll(WorkCompletion[] batch) {
            int count = sends.poll(batch);
            for (int i = 0; i < count; i++) {
                if (batch[i].id() != -1) {
                    record(batch[i], sent, batch[i].id());
                }
            }
            count = uninterrupted(() -> receives.poll(batch, Duration.ofNanos(100_000)));
            for (int i = 0; i < count; i++) {
                record(batch[i], arrived, inbox.getLong(8 * batch[i].id()));
            }
        }

        private void record(WorkCompletion completion, AtomicIntegerArray counts, long message) {
            assertTrue(completion.isSuccess(), completion::toString);
            counts.incrementAndGet((int) message);
            completions.incrementAndGet();
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    @Row("OBJ-10")
    void manyThreadsOpenUseAndCloseDevicesOfOneFabric(Rig rig) throws Exception {
        AtomicInteger delivered = new AtomicInteger();
        onEightThreads(thread -> {
            for (int round = 0; round < 10; round++) {
                try (Device device = Verbs.open("loop?fabric=threads")) {
                    Pair pair = rig.connect(rig.end(device, RC), rig.end(device, RC));
                    assertDelivers(pair.a(), pair.b());
                    delivered.incrementAndGet();
                }
            }
        });
        assertEquals(10 * THREADS, delivered.get());
    }

    @OnRealTransports
    @Row("EV-1")
    void eachEventWakesOneWaiterAndNamesItsObject(Rig rig) throws Exception {
        List<End> ends = Stream.generate(() -> rig.pair().a()).limit(THREADS).toList();
        List<FutureTask<AsyncEvent>> waits = Stream.generate(() -> blocked(rig, rig.first()::awaitEvent))
                .limit(THREADS)
                .map(Blocked::result)
                .toList();
        ends.forEach(end -> end.qp.modify(attributes().state(SQD).notifyWhenDrained(true)));
        Set<Object> sources = new HashSet<>();
        for (FutureTask<AsyncEvent> wait : waits) {
            sources.add(wait.get(Expect.PATIENCE.toSeconds(), TimeUnit.SECONDS).source());
        }
        assertEquals(ends.stream().map(end -> end.qp).collect(Collectors.toSet()), sources);
        assertNoEvent(rig.first());
    }

    private record Blocked<T>(Thread thread, FutureTask<T> result) {
        Throwable failure() {
            return assertThrows(ExecutionException.class, result::get).getCause();
        }
    }

    /** Makes a call on a thread of its own, and returns once that has gone to sleep in it. */
    private static <T> Blocked<T> blocked(Rig rig, Callable<T> call) {
        FutureTask<T> result = new FutureTask<>(call);
        Thread thread = start(result);
        rig.await("the thread to block", () -> thread.getState() == Thread.State.TIMED_WAITING);
        return new Blocked<>(thread, result);
    }

    @OnRealTransports
    void everyWaitEndsOnAnInterruptAndWhenItsObjectCloses(Rig rig) throws Exception {
        Device device = rig.open();
        CompletionChannel channel = device.createCompletionChannel();
        CompletionQueue cq = device.createCompletionQueue(1);
        Map<AutoCloseable, Callable<Object>> waits = new LinkedHashMap<>();
        waits.put(channel, channel::awaitEvent);
        waits.put(cq, () -> cq.poll(WorkCompletion.array(1), Duration.ofSeconds(Long.MAX_VALUE)));
        waits.put(device, device::awaitEvent);
        for (var wait : waits.entrySet()) {
            Blocked<Object> interrupted = blocked(rig, wait.getValue());
            Blocked<Object> closed = blocked(rig, wait.getValue());
            interrupted.thread.interrupt();
            assertInstanceOf(InterruptedException.class, interrupted.failure());
            wait.getKey().close();
            assertEquals(
                    ENOENT,
                    assertInstanceOf(VerbsException.class, closed.failure()).errno());
        }
    }

    @OnRealTransports
    void blockedThreadIsWokenThoughNobodyPolls(Rig rig) throws Exception {
        CompletionChannel channel = rig.second().createCompletionChannel();
        CompletionQueue cq = rig.second().createCompletionQueue(4, channel);
        Pair pair = rig.connect(rig.end(rig.first(), RC), rig.end(rig.second(), RC, config -> config.receiveCq(cq)));
        pair.b().receive(2);
        cq.requestNotification();
        Blocked<CompletionQueue> waiter = blocked(rig, channel::awaitEvent);
        pair.a().post(pair.a().send(1, End.MEMORY_BYTES));
        assertSame(cq, waiter.result.get());
        pair.b().received(2);
    }

    @OnRealTransports
    void interruptedThreadCanRunTheDevice(Rig rig) {
        Pair pair = rig.pair();
        WorkCompletion[] batch = WorkCompletion.array(1);
        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        Thread.currentThread().interrupt();
        pair.a().post(pair.a().read(1, pair.b().memory, End.MEMORY_BYTES));
        while (pair.a().sends.poll(batch) + pair.b().receives.poll(batch) == 0 && System.nanoTime() < deadline) {
            Thread.onSpinWait();
        }
        assertTrue(Thread.interrupted(), "the interrupt is still the caller's to see");
        assertEquals(End.MEMORY_BYTES, batch[0].byteLength(), batch[0]::toString);
        assertDelivers(pair.a(), pair.b());
    }

    @OnRealTransports
    void readerThatSeesTheLastWordOfAWriteSeesAllOfIt(Rig rig) throws Exception {
        Pair pair = rig.pair();
        int length = 20_000;
        for (long round = 1; round <= 50; round++) {
            byte[] data = pattern(round, length);
            pair.a().memory.put(0, data);
            long last = pair.a().memory.getLong(length - 8);
            FutureTask<Object> writer =
                    new FutureTask<>(() -> pair.a().post(pair.a().write(1, pair.b().memory, length)), null);
            start(writer);
            while (pair.b().memory.getLongAcquire(length - 8) != last) {
                assertFalse(Thread.currentThread().isInterrupted());
            }
            assertHolds(pair.b().memory, 0, data);
            writer.get();
            pair.a().sent(1);
        }
    }
}
