package io.softverbs.provider.driver;

import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import io.softverbs.provider.testing.TransportKind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;

/** A queue that is reset or closed takes its unpolled completions with it, and leaves the others as they were. */
class UnpolledCompletionsTest {
    /** Returns a queue pair in ERR, on which each receive that is posted completes at once. */
    private static QueuePair failed(ProtectionDomain pd, CompletionQueue cq, int receives) {
        QueuePair qp = pd.createQueuePair(
                QueuePairConfig.reliable(cq).maxSendRequests(1).maxReceiveRequests(receives));
        fail(qp);
        return qp;
    }

    private static void fail(QueuePair qp) {
        qp.connect(qp.endpoint());
        qp.modify(new QueuePairAttributes().state(QueuePairState.ERR));
    }

    @OnEachTransport(TransportKind.SIMULATED)
    void theQueueActsAsAListWhateverIsPolledResetClosedOrResized(Rig rig) {
        SplittableRandom random = new SplittableRandom(11);
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        CompletionQueue cq = rig.first().createCompletionQueue(64);
        QueuePair[] pairs = new QueuePair[24];
        Arrays.setAll(pairs, unused -> failed(pd, cq, 128));
        // The low bits of an id say which queue pair it was posted to.
        Deque<Long> expected = new ArrayDeque<>();
        WorkCompletion[] batch = WorkCompletion.array(12);
        for (long step = 0; step < 30_000; step++) {
            int which = random.nextInt(pairs.length);
            int action = random.nextInt(100);
            if (action < 80 && expected.size() < cq.capacity()) {
                expected.addLast(step * pairs.length + which);
                pairs[which].postReceive(new ReceiveRequest().id(expected.getLast()));
            } else if (action >= 80 && action < 88) {
                int max = random.nextInt(batch.length);
                int count = cq.poll(batch, max);
                assertEquals(Math.min(max, expected.size()), count);
                for (int i = 0; i < count; i++) {
                    assertEquals(expected.removeFirst(), batch[i].id());
                    assertSays(batch[i].explanation(), "flushed", Expect.hex(batch[i].queuePairNumber()));
                }
            } else if (action >= 88 && action < 99) {
                expected.removeIf(id -> id % pairs.length == which);
                if (random.nextBoolean()) {
                    pairs[which].close();
                    pairs[which] = failed(pd, cq, 128);
                } else {
                    pairs[which].modify(new QueuePairAttributes().state(QueuePairState.RESET));
                    fail(pairs[which]);
                }
            } else if (action == 99) {
                cq.resize(random.nextInt(Math.max(1, expected.size()), 101));
            }
        }
        Expect.assertNoEvent(rig.first());
    }

    /** A walk of the queue for each close would read some five billion entries, and so pass any test's timeout. */
    @OnEachTransport(TransportKind.LOOP)
    void closingThemOneByOneDoesNotWalkTheQueueEachTime(Rig rig) {
        rig.options(options -> options.check(true));
        int pairs = 20_000;
        int receives = 32;
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        CompletionQueue cq = rig.first().createCompletionQueue(pairs * receives);
        List<QueuePair> all = new ArrayList<>();
        Runnable fill = () -> {
            for (int i = 0; i < pairs; i++) {
                all.add(failed(pd, cq, receives));
                for (int k = 0; k < receives; k++) {
                    all.get(i).postReceive(new ReceiveRequest().id(i));
                }
            }
        };
        // The checker records the stack of each post, and a new thread's is far shorter than JUnit's.
        CompletableFuture.runAsync(fill, task -> new Thread(task).start()).join();
        QueuePair survivor = all.remove(pairs / 2);
        Collections.shuffle(all, new Random(3));

        all.forEach(QueuePair::close);

        for (int k = 0; k < receives; k++) {
            assertEquals(survivor.number(), nextCompletion(cq).queuePairNumber());
        }
        assertEmpty(cq);
    }

    @OnInfiniBand
    void anXrcReceiveQueuePairTakesItsCompletionsFromEveryQueueOfItsDomain(Rig rig) {
        for (boolean closes : List.of(true, false)) {
            Route route = new Route(rig, QueuePairType.XRC_SEND);
            End tenant = rig.end(rig.second(), QueuePairType.RC);
            SharedReceiveQueue other = tenant.pd.createSharedReceiveQueue(1, 1, route.domain, tenant.receives);
            other.postReceive(new ReceiveRequest().sge(tenant.memory, 0, 8));
            route.receive(0, 8);
            route.sender.run(route.sender.send(1, 8).remoteSrq(other.number()));
            route.run(route.sender.send(2, 8));
            assertFalse(other.tryPostReceive(new ReceiveRequest()));

            if (closes) {
                route.receiver.close();
            } else {
                route.receiver.modify(new QueuePairAttributes().state(QueuePairState.RESET));
            }

            assertEmpty(tenant.receives);
            assertEmpty(route.receives);
            assertTrue(other.tryPostReceive(new ReceiveRequest()));
        }
    }

    @OnEachTransport
    void aQueueThatReusesItsSlotsBeforeThePollStillReportsEachId(Rig rig) {
        CompletionQueue sends = rig.first().createCompletionQueue(16);
        End a = rig.end(
                rig.first(),
                QueuePairType.RC,
                config -> config.sendCq(sends).maxSendRequests(1).with(QueuePairConfig.Flag.IGNORE_SEND_OVERFLOW));
        End b = rig.end(rig.second(), QueuePairType.RC);
        rig.connect(a, b);
        for (long id = 0; id < 16; id++) {
            SendRequest write = a.write(id, b.memory, 8);
            rig.await("a free slot", () -> a.qp.tryPostSend(write));
        }
        for (long id = 0; id < 16; id++) {
            a.sent(id);
        }
    }
}
