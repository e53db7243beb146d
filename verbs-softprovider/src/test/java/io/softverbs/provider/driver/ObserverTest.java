package io.softverbs.provider.driver;

import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import io.softverbs.provider.ring.WorkRing;
import io.softverbs.provider.ring.WqeOpcode;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** What a device's observer sees, and what it leaves alone. */
class ObserverTest {
    private static final class Recorder implements DeviceObserver {
        final List<String> seen = new ArrayList<>();

        @Override
        public void onVerb() {
            seen.add("verb");
        }

        @Override
        public void onRegionAccess(Region region, long offset, long length, boolean write) {
            seen.add((write ? "put " : "get ") + length + " at " + offset);
        }

        @Override
        public void onSendPosted(Qp qp, QueuePairConfig config, int ordinal, WqeOpcode operation, SendRequest request) {
            seen.add("posted " + ordinal);
        }

        @Override
        public void onFetched(Qp qp, int ordinal, Message message) {
            seen.add("fetched " + message);
        }

        @Override
        public void onDmaDone(Span span, int bytes, boolean write) {
            seen.add((write ? "wrote " : "read ") + bytes + " at " + span.regionOffset());
        }

        @Override
        public void onFinished(Qp qp, WorkRing ring, int slot, CompletionStatus status, Cq cq) {
            seen.add("finished " + slot + " with " + status);
        }

        @Override
        public void onPolled(WorkRing queue, int slot, WorkCompletion completion) {
            seen.add("polled id " + completion.id());
        }

        @Override
        public void onStateChanged(Qp qp, QueuePairState previous) {
            seen.add(previous + " to " + qp.state());
        }
    }

    @OnSimulation
    void itSeesEachStepOfASendInOrder(Rig rig) {
        Recorder recorder = new Recorder();
        ((DeviceHandle) rig.first()).hca().setObserver(recorder);
        Pair pair = rig.pair();
        pair.b().receive(1);
        recorder.seen.clear();

        pair.a().memory.putLong(16, 5);
        pair.a().post(pair.a().send(7, 0).sge(pair.a().memory, 16, 8));
        rig.settle();
        assertEquals(1, pair.a().sends.poll(WorkCompletion.array(1)));
        pair.a().moveTo(QueuePairState.SQD);

        assertEquals(
                "put 8 at 16, verb, posted 0, fetched SEND of 8 bytes, read 8 at 16, finished 0 with SUCCESS, "
                        + "verb, polled id 7, verb, RTS to SQD",
                String.join(", ", recorder.seen));
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.ROCE, TransportKind.IWARP})
    void underTheCheckerPostsAndPollsStillNeedNoEngineLock(Rig rig) throws Exception {
        rig.options(options -> options.check(true));
        Pair pair = rig.pair();
        End a = pair.a();
        a.post(a.write(1, pair.b().memory, 8));
        rig.await("the completion", () -> a.counter("completions") == 1);
        Engine engine = ((DeviceHandle) a.device).hca().engine();

        engine.lock();
        try {
            CompletableFuture.runAsync(() -> {
                        assertEquals(1, a.sends.poll(WorkCompletion.array(1)));
                        a.receive(2, 64, 8);
                        a.post(a.write(3, pair.b().memory, 8));
                        a.memory.getLongAcquire(128);
                    })
                    .get(Expect.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        } finally {
            engine.unlock();
        }

        a.sent(3);
    }

    /** Another thread can post between the device's check of a write and the write. Here the post is made to fall there. */
    @OnSimulation
    void aReceiveThatIsPostedWhileTheDeviceFillsTheSameBufferIsNoFinding(Rig rig) {
        rig.options(options -> options.check(true));
        Hca hca = ((DeviceHandle) rig.second()).hca();
        DeviceObserver checker = hca.observer();
        Deque<Runnable> duringDma = new ArrayDeque<>();
        InvocationHandler interleaver = (proxy, method, arguments) -> {
            Object result = method.invoke(checker, arguments);
            if (method.getName().equals("onDma") && !duringDma.isEmpty()) {
                duringDma.remove().run();
            }
            return result;
        };
        hca.setObserver((DeviceObserver) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {DeviceObserver.class}, interleaver));
        Pair pair = rig.pair();
        End b = pair.b();
        b.receive(1, 0, 64);
        duringDma.add(() -> b.receive(2, 0, 64));

        for (int id = 1; id <= 2; id++) {
            pair.a().memory.put(0, pattern(id, 64));
            pair.a().run(pair.a().send(id, 64));
            b.received(id);
        }

        assertEquals(List.of(), b.soft().takeBufferReports());
    }
}
