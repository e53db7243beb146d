package io.softverbs.provider.check;

import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.time.Duration;
import java.util.List;

/** Waits that only the program can end, and messages that vanish. None of these warnings needs the checker. */
class StallWarningsTest {
    private static void assertWarning(End end, Object... phrases) {
        List<String> warnings = end.soft().warnings();
        assertEquals(1, warnings.size(), warnings::toString);
        assertSays(warnings.get(0), phrases);
    }

    @OnSimulation
    void aSendThatFindsNoReceiveForASecondDrawsOneWarningAtEachEnd(Rig rig) {
        Pair pair = rig.pair();
        pair.a().post(pair.a().send(1, 8));
        rig.simulation().advance(Duration.ofMillis(900));
        assertEquals(List.of(), pair.a().soft().warnings());
        assertEquals(List.of(), pair.b().soft().warnings());
        rig.simulation().advance(Duration.ofSeconds(2));
        assertWarning(pair.a(), pair.b().qp, "no receive", " ms", "rnr_retry 7");
        assertWarning(pair.b(), pair.b().qp, "no receive", " ms");
        pair.b().receive(2);
        pair.a().sent(1);
    }

    @OnSimulation
    void shortWaitsForReceivesDoNotAddUp(Rig rig) {
        Pair pair = rig.pair();
        for (int id = 0; id < 4; id++) {
            pair.a().post(pair.a().send(id, 8));
            rig.simulation().advance(Duration.ofMillis(600));
            pair.b().receive(id);
            pair.a().sent(id);
        }
        assertEquals(List.of(), pair.a().soft().warnings());
        assertEquals(List.of(), pair.b().soft().warnings());
    }

    @OnSimulation
    void aRequestLeftInADrainedQueue(Rig rig) {
        Pair pair = rig.pair();
        pair.a().moveTo(QueuePairState.SQD);
        pair.a().post(pair.a().write(5, pair.b().memory, 8));
        rig.simulation().advance(Duration.ofSeconds(3));
        assertWarning(pair.a(), "request 5", pair.a().qp, "SQD");
    }

    @OnSimulation
    void aLostRequestWithNoTimeout(Rig rig) {
        Pair pair = rig.pair(new QueuePairAttributes().timeout(0), new QueuePairAttributes());
        pair.a().run(pair.a().write(1, pair.b().memory, 8));
        rig.simulation().advance(Duration.ofSeconds(3));
        assertEquals(List.of(), pair.a().soft().warnings());
        pair.b().qp.close();
        pair.a().post(pair.a().write(2, pair.b().memory, 8));
        rig.simulation().advance(Duration.ofSeconds(3));
        assertWarning(pair.a(), pair.a().qp, "timeout is 0");
        assertEmpty(pair.a().sends);
    }

    @OnSimulation
    void aWaitForAnUnsignaledRequest(Rig rig) throws InterruptedException {
        Pair pair = rig.pair();
        pair.a().post(pair.a().write(5, pair.b().memory, 8).signaled(false));
        assertNull(pair.a().sends.awaitCompletion(Duration.ofMillis(900)));
        assertEquals(List.of(), pair.a().soft().warnings());
        Duration before = rig.simulation().now();
        assertNull(pair.a().sends.awaitCompletion(Duration.ofSeconds(3)));
        assertEquals(Duration.ofSeconds(3), rig.simulation().now().minus(before));
        assertNull(pair.a().sends.awaitCompletion(Duration.ofSeconds(3)));
        assertWarning(pair.a(), pair.a().sends, "request 5", pair.a().qp, "unsignaled");
    }

    @OnSimulation
    void anEndlessWaitOnAChannelForAnUnsignaledRequest(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(8, channel);
        Pair pair = rig.connect(
                rig.end(rig.first(), QueuePairType.RC, config -> config.sendCq(cq)),
                rig.end(rig.second(), QueuePairType.RC));
        pair.a().run(pair.a().write(4, pair.b().memory, 8));
        cq.requestNotification();
        pair.a().post(pair.a().read(5, pair.b().memory, 8).signaled(false));
        assertRefused(Errno.EDEADLK, channel::awaitEvent);
        assertWarning(pair.a(), cq, "request 5", pair.a().qp, "unsignaled");
    }

    @OnSimulation
    void waitsThatMayBeForSomethingElseThanAnUnsignaledRequestDrawNothing(Rig rig) throws InterruptedException {
        CompletionQueue cq = rig.first().createCompletionQueue(8);
        Pair pair = rig.connect(
                rig.end(
                        rig.first(),
                        QueuePairType.RC,
                        config -> config.sendCq(cq).receiveCq(cq)),
                rig.end(rig.second(), QueuePairType.RC));
        End end = pair.a();
        end.post(end.write(1, pair.b().memory, 8).signaled(false));
        end.run(end.write(2, pair.b().memory, 8));
        assertNull(cq.awaitCompletion(Duration.ofSeconds(2)));
        rig.simulation()
                .spawn("poster", () -> end.post(end.write(3, pair.b().memory, 8).signaled(false)));
        assertNull(cq.awaitCompletion(Duration.ofSeconds(2)));
        end.receive(4);
        end.post(end.write(5, pair.b().memory, 8).signaled(false));
        assertNull(cq.awaitCompletion(Duration.ofSeconds(2)));
        assertEquals(List.of(), end.soft().warnings());
    }

    @OnInfiniBand
    void datagramsThatFindNoReceive(Rig rig) {
        Pair pair = rig.pair(QueuePairType.UD);
        pair.a().run(pair.a().sendTo(pair.b(), 1, 8));
        pair.a().run(pair.a().sendTo(pair.b(), 2, 8));
        assertWarning(pair.b(), pair.b().qp, "no receive", "dropped");
    }

    @OnInfiniBand
    void anUnreliableSendThatFindsNoReceive(Rig rig) {
        Pair pair = rig.pair(QueuePairType.UC);
        pair.a().run(pair.a().send(1, 8));
        assertWarning(pair.b(), pair.b().qp, "no receive", "dropped");
    }

    private static Pair pairOn(Rig rig, CompletionChannel channel) {
        CompletionQueue cq = rig.second().createCompletionQueue(8, channel);
        return rig.connect(
                rig.end(rig.first(), QueuePairType.RC),
                rig.end(rig.second(), QueuePairType.RC, config -> config.receiveCq(cq)));
    }

    private static void deliverAndWaitInVain(Rig rig, Pair pair, CompletionChannel channel)
            throws InterruptedException {
        pair.b().receive(1);
        pair.a().run(pair.a().send(1, 8));
        rig.settle();
        assertNull(channel.awaitEvent(Duration.ofMillis(1)));
        assertNull(channel.awaitEvent(Duration.ofMillis(1)));
    }

    @OnEachTransport
    void aWaitForAQueueThatWasNeverArmed(Rig rig) throws InterruptedException {
        CompletionChannel channel = rig.second().createCompletionChannel();
        Pair pair = pairOn(rig, channel);
        deliverAndWaitInVain(rig, pair, channel);
        assertWarning(pair.b(), pair.b().receives, "never armed");
    }

    @OnEachTransport
    void aWaitForAQueueThatWasNotArmedAgain(Rig rig) throws InterruptedException {
        CompletionChannel channel = rig.second().createCompletionChannel();
        Pair pair = pairOn(rig, channel);
        pair.b().receives.requestNotification();
        pair.b().receive(0);
        pair.a().run(pair.a().send(0, 8));
        assertSame(pair.b().receives, channel.awaitEvent(Expect.PATIENCE));
        pair.b().received(0);
        deliverAndWaitInVain(rig, pair, channel);
        assertWarning(pair.b(), pair.b().receives, "not armed again");
    }

    @OnEachTransport
    void aWaitForAQueueThatIsArmedForSolicitedOnly(Rig rig) throws InterruptedException {
        CompletionChannel channel = rig.second().createCompletionChannel();
        Pair pair = pairOn(rig, channel);
        pair.b().receives.requestSolicitedNotification();
        deliverAndWaitInVain(rig, pair, channel);
        assertWarning(pair.b(), pair.b().receives, "solicited");
    }

    @OnSimulation
    void aCompletionThatComesLongAfterAnEndlessWaitBegan(Rig rig) {
        CompletionChannel channel = rig.second().createCompletionChannel();
        Pair pair = pairOn(rig, channel);
        pair.b().receive(1);
        rig.simulation().spawn("sender", () -> {
            rig.simulation().sleep(Duration.ofSeconds(5));
            pair.a().run(pair.a().send(1, 8));
        });
        assertRefused(Errno.EDEADLK, channel::awaitEvent);
        assertWarning(pair.b(), pair.b().receives, "never armed");
    }
}
