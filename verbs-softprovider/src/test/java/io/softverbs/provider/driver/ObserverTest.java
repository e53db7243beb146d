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
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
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

    @OnEachTransport({TransportKind.LOOP, TransportKind.ROCE, TransportKind.IWARP})
    void aReceiveThatIsPostedWhileTheDeviceFillsTheSameBufferIsNoFinding(Rig rig) {
        rig.options(options -> options.check(true));
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        int messages = 1000;
        int length = 16_384;
        for (int id = 0; id < 8; id++) {
            b.receive(id, 0, length);
        }
        Semaphore credits = new Semaphore(8);
        CompletableFuture<Void> sender = CompletableFuture.runAsync(() -> {
            for (int id = 0; id < messages; id++) {
                credits.acquireUninterruptibly();
                a.memory.put(0, pattern(id, length));
                a.run(a.send(id, length));
            }
        });
        for (int id = 0; id < messages; id++) {
            b.received(id);
            b.receive(id + 8, 0, length);
            credits.release();
        }
        sender.join();
        assertEquals(List.of(), b.soft().takeBufferReports());
    }
}
