package io.softverbs.provider.conformance;

import static io.softverbs.api.AsyncEvent.Type.CQ_ERR;
import static io.softverbs.api.AsyncEvent.Type.QP_FATAL;
import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EOVERFLOW;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairState.SQD;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.impatient;
import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertNoEvent;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static io.softverbs.provider.testing.Expect.uninterrupted;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Completion queues: sizes, polling, overrun and notification. */
class CompletionQueueTest {
    /** Returns a pair whose end A completes its sends on this queue. */
    private static Pair sendingInto(Rig rig, CompletionQueue cq) {
        return rig.connect(rig.end(rig.first(), RC, config -> config.sendCq(cq)), rig.end(rig.second(), RC));
    }

    private static Pair receivingInto(Rig rig, CompletionQueue cq) {
        return rig.connect(rig.end(rig.first(), RC), rig.end(rig.second(), RC, config -> config.receiveCq(cq)));
    }

    /** Has A complete these requests, and leaves the completions unpolled. */
    private static void complete(Rig rig, Pair pair, int first, int last) {
        IntStream.rangeClosed(first, last)
                .forEach(id -> pair.a().post(Verb.WRITE.between(pair).id(id)));
        rig.settle();
    }

    private static void assertEvents(Rig rig, CompletionChannel channel, CompletionQueue... expected) {
        for (CompletionQueue cq : expected) {
            assertSame(cq, uninterrupted(() -> channel.awaitEvent(Expect.PATIENCE)));
        }
        rig.settle();
        assertNull(uninterrupted(() -> channel.awaitEvent(Duration.ZERO)));
    }

    @OnEachTransport
    @Row("CQ-1")
    void capacityAndVectorMustBeWithinTheLimits(Rig rig) {
        Device device = rig.first();
        int most = device.limit(Limit.MAX_CQE);
        CompletionQueue cq = device.createCompletionQueue(1);
        for (int capacity : new int[] {-1, 0, most + 1}) {
            assertRefused(EINVAL, () -> device.createCompletionQueue(capacity), capacity, most);
            assertRefused(EINVAL, () -> cq.resize(capacity), capacity, most);
        }
        for (int vector : new int[] {-1, device.limit(Limit.NUM_COMP_VECTORS)}) {
            assertRefused(
                    EINVAL,
                    () -> device.createCompletionQueue(
                            CompletionQueueConfig.ofCapacity(1).vector(vector)),
                    "vector is " + vector);
        }
    }

    @OnEachTransport
    @Row({"CQ-2", "CQ-3"})
    void resizeKeepsTheEntriesAndCannotDropAny(Rig rig) {
        CompletionQueue cq = rig.first().createCompletionQueue(5);
        assertTrue(cq.capacity() >= 5);
        Pair pair = sendingInto(rig, cq);
        int next = 0;
        // Each round starts at another place of another lap of the ring.
        for (int capacity : new int[] {40, 5, 7, 8, 5, 33, 6}) {
            complete(rig, pair, next, next + 4);
            assertRefused(EINVAL, () -> cq.resize(4), "4", Adapter.isInUse() ? "unpolled" : "5 unpolled");
            cq.resize(capacity);
            assertTrue(cq.capacity() >= capacity);
            complete(rig, pair, next + 5, next + capacity - 1);
            IntStream.range(next, next + capacity).forEach(pair.a()::sent);
            next += capacity;
        }
        pair.a().assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("CQ-4")
    void pollGivesAtMostWhatWasAskedOldestFirst(Rig rig) throws Exception {
        Pair pair = rig.pair();
        CompletionQueue cq = pair.a().sends;
        WorkCompletion[] batch = WorkCompletion.array(4);
        assertEquals(0, cq.poll(batch));
        assertEquals(0, cq.poll(batch, Duration.ofMillis(1)));
        complete(rig, pair, 1, 7);
        assertEquals(0, cq.poll(batch, 0));
        assertEquals(2, cq.poll(batch, 2));
        assertEquals(
                List.of(1L, 2L, 0L, 0L),
                Stream.of(batch).map(WorkCompletion::id).toList());
        assertEquals(4, cq.poll(batch));
        assertEquals(
                List.of(3L, 4L, 5L, 6L),
                Stream.of(batch).map(WorkCompletion::id).toList());
        assertRefused(EINVAL, () -> cq.poll(batch, 5), "5", "4");
        assertEquals(1, cq.poll(batch));
    }

    @OnEachTransport
    void arrayWithoutCompletionsToFillIsRefusedAndLosesNone(Rig rig) {
        Pair pair = rig.pair();
        complete(rig, pair, 1, 2);
        assertRefused(EINVAL, () -> pair.a().sends.poll(new WorkCompletion[2]), "WorkCompletion.array");
        assertEquals(1, pair.a().sends.poll(new WorkCompletion[] {new WorkCompletion(), null}));
        pair.a().sent(2);
    }

    @OnEachTransport
    @Row("CQ-5")
    void sharedQueueKeepsEachQueuePairsOrder(Rig rig) {
        CompletionQueue cq = rig.first().createCompletionQueue(64);
        List<Pair> pairs = Stream.generate(() -> sendingInto(rig, cq)).limit(3).toList();
        Map<Integer, Long> expected = new HashMap<>();
        for (int id = 0; id < 20; id++) {
            for (Pair pair : pairs) {
                pair.a().post(pair.a().read(id, pair.b().memory, 1 + 15_000L * pairs.indexOf(pair)));
                expected.put(pair.a().qp.number(), 0L);
            }
        }
        for (int i = 0; i < 60; i++) {
            WorkCompletion completion = nextCompletion(cq);
            assertTrue(completion.isSuccess(), completion::toString);
            assertEquals(expected.put(completion.queuePairNumber(), completion.id() + 1), completion.id());
        }
    }

    @OnEachTransport
    @Row({"CQ-6", "CQ-7"})
    void overrunFailsTheQueueAndThoseThatCompleteIntoIt(Rig rig) {
        CompletionQueue cq = rig.first().createCompletionQueue(4);
        Pair overrunning = sendingInto(rig, cq);
        Pair later = sendingInto(rig, cq);
        Pair apart = rig.pair();
        complete(rig, overrunning, 1, cq.capacity());
        assertNoEvent(rig.first());
        complete(rig, overrunning, 98, 99);
        assertEvent(rig.first(), CQ_ERR, cq, "overran", cq.capacity());
        overrunning.a().raised(QP_FATAL, "overran");
        assertEquals(ERR, overrunning.a().qp.state());
        IntStream.rangeClosed(1, cq.capacity()).forEach(overrunning.a()::sent);
        assertRefused(EOVERFLOW, () -> cq.poll(WorkCompletion.array(1)), "overran");
        assertRefused(EOVERFLOW, () -> cq.poll(WorkCompletion.array(1), Expect.PATIENCE), "overran");
        assertEquals(RTS, later.a().qp.state());
        complete(rig, later, 1, 1);
        later.a().raised(QP_FATAL, "overran");
        assertEquals(ERR, later.a().qp.state());
        assertDelivers(apart.a(), apart.b());
    }

    @OnInfiniBand
    @Row("CQ-7")
    void messageWhoseCompletionIsLostToAnOverrunIsNotAcknowledged(Rig rig) {
        CompletionQueue cq = rig.second().createCompletionQueue(1);
        End a = rig.end(rig.first(), RC);
        End b = rig.end(rig.second(), RC, config -> config.receiveCq(cq));
        rig.connect(a, b);
        IntStream.rangeClosed(0, cq.capacity()).forEach(b::receive);
        IntStream.range(0, cq.capacity()).forEach(id -> a.run(a.send(id, 8)));
        a.moveTo(SQD);
        a.qp.modify(impatient());
        a.moveTo(RTS);
        a.post(a.send(9, 8));
        a.sendFailed(9, RETRY_EXC_ERR);
        assertEvent(b.device, CQ_ERR, cq);
        b.raised(QP_FATAL);
    }

    @OnEachTransport
    @Row({"CQ-8", "CQ-12", "CQ-16"})
    void armingGivesOneEventAtTheNextNewCompletion(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(16, channel);
        Pair pair = sendingInto(rig, cq);
        complete(rig, pair, 1, 1);
        cq.requestNotification();
        cq.requestNotification();
        assertEvents(rig, channel);
        complete(rig, pair, 2, 4);
        assertEvents(rig, channel, cq);
        complete(rig, pair, 5, 5);
        assertEvents(rig, channel);
        // The event that was taken needs no acknowledgement.
        pair.a().qp.close();
        cq.close();
        channel.close();
    }

    @OnEachTransport
    @Row({"CQ-9", "CQ-10"})
    void solicitedArmingWakesOnlyForSolicitedReceives(Rig rig) {
        CompletionChannel channel = rig.second().createCompletionChannel();
        CompletionQueue cq = rig.second().createCompletionQueue(32, channel);
        Pair pair = receivingInto(rig, cq);
        IntStream.range(0, 8).forEach(pair.b()::receive);
        for (Verb verb : Verb.on(rig, Verb::needsReceive)) {
            cq.requestSolicitedNotification();
            pair.a().run(verb.between(pair));
            pair.a().run(Verb.WRITE.between(pair).solicited());
            assertEvents(rig, channel);
            pair.a().run(verb.between(pair).sge(pair.a().memory, 0, 10_000).solicited());
            assertEvents(rig, channel, cq);
        }
    }

    @OnEachTransport
    @Row("CQ-9")
    void solicitedArmingWakesForAnError(Rig rig) {
        CompletionChannel channel = rig.second().createCompletionChannel();
        CompletionQueue cq = rig.second().createCompletionQueue(32, channel);
        Pair pair = receivingInto(rig, cq);
        pair.b().receive(1);
        cq.requestSolicitedNotification();
        pair.b().moveTo(ERR);
        assertEvents(rig, channel, cq);
    }

    @OnEachTransport
    @Row("CQ-10")
    void solicitedFlagMeansNothingToTheSender(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(4, channel);
        Pair pair = sendingInto(rig, cq);
        cq.requestSolicitedNotification();
        pair.b().receive(2);
        pair.a().run(pair.a().send(1, 8).solicited());
        assertEvents(rig, channel);
    }

    @OnEachTransport
    @Row("CQ-11")
    void armingForAnyCompletionOutranksSolicitedArmingInEitherOrder(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(4, channel);
        Pair pair = sendingInto(rig, cq);
        cq.requestSolicitedNotification();
        cq.requestNotification();
        complete(rig, pair, 1, 1);
        assertEvents(rig, channel, cq);
        cq.requestNotification();
        cq.requestSolicitedNotification();
        complete(rig, pair, 2, 2);
        assertEvents(rig, channel, cq);
    }

    @OnEachTransport
    @Row("CQ-13")
    void eachArmingThatFiresLeavesAnEventOfItsOwn(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(4, channel);
        Pair pair = sendingInto(rig, cq);
        for (int id = 1; id <= 3; id++) {
            cq.requestNotification();
            complete(rig, pair, id, id);
        }
        assertEvents(rig, channel, cq, cq, cq);
    }

    @OnEachTransport
    @Row("CQ-14")
    void eventNamesItsQueueAndContext(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue one = rig.first()
                .createCompletionQueue(
                        CompletionQueueConfig.ofCapacity(4).channel(channel).context("one"));
        CompletionQueue two = rig.first()
                .createCompletionQueue(
                        CompletionQueueConfig.ofCapacity(4).channel(channel).context("two"));
        one.requestNotification();
        two.requestNotification();
        complete(rig, sendingInto(rig, two), 1, 1);
        complete(rig, sendingInto(rig, one), 1, 1);
        assertEvents(rig, channel, two, one);
        assertEquals(List.of("one", "two"), List.of(one.context(), two.context()));
    }

    @OnEachTransport
    @Row("CQ-15")
    void armingWithoutAChannelIsHarmless(Rig rig) {
        Pair pair = rig.pair();
        pair.a().sends.requestNotification();
        pair.b().receives.requestSolicitedNotification();
        assertDelivers(pair.a(), pair.b());
    }

    @OnEachTransport
    void timestampsRiseOnQueuesThatAskedForThem(Rig rig) {
        Pair pair = sendingInto(
                rig,
                rig.first()
                        .createCompletionQueue(
                                CompletionQueueConfig.ofCapacity(4).timestamps()));
        pair.b().receive(3);
        long first = pair.a().run(Verb.READ.between(pair)).timestampNanos();
        long second = pair.a().run(pair.a().send(2, 8)).timestampNanos();
        assertTrue(0 < first && first <= second, first + ", " + second);
        assertTrue(first < pair.a().run(Verb.READ.between(pair)).timestampNanos());
        assertEquals(0, pair.b().received(3).timestampNanos());
    }
}
