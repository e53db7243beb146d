package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.SUCCESS;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Opcode;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** What becomes of the other requests when a queue pair fails. */
class FlushTest {
    @OnEachTransport
    @Row("FLUSH-1")
    void localFailureLetsEarlierRequestsFinishAndFlushesLaterOnes(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        MemoryRegion untouched = pair.b().register(8);
        a.fill(0, 8);
        a.post(
                a.write(1, pair.b().memory, 30_000),
                a.read(2, pair.b().memory, 30_000),
                BadEntry.PAST_END.spoil(a, a.send(3, 8)),
                a.write(4, untouched, 8),
                a.send(5, 8));
        a.sent(1);
        a.sent(2);
        a.sendFailed(3, LOC_PROT_ERR);
        assertFlushed(a.sends, 4, 5, "request 3", "past the end");
        a.assertQuietIn(ERR);
        assertEquals(0, untouched.getLong(0));
    }

    @OnEachTransport
    @Row("FLUSH-1")
    void remoteFailureLetsEarlierRequestsFinishAndFlushesLaterOnes(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        byte[] data = pair.b().fill(0, 30_000);
        MemoryRegion untouched = pair.b().register(8);
        a.post(
                a.read(1, pair.b().memory, 30_000),
                a.write(2, pair.b().register(8), 8),
                Verb.READ.at(a, 0, 0).id(3),
                a.write(4, untouched, 0).inline(pattern(1, 8)),
                a.read(5, untouched, 8));
        a.sent(1);
        a.sent(2);
        a.sendFailed(3, REM_ACCESS_ERR);
        assertFlushed(a.sends, 4, 5, "request 3", "REM_ACCESS_ERR");
        assertHolds(a.memory, 0, data);
        assertEquals(0, untouched.getLong(0));
    }

    @OnEachTransport
    @Row("FLUSH-2")
    void bothQueuesFlushInOrder(Rig rig) {
        End a = rig.pair().a();
        a.holdSends();
        for (int id = 1; id <= 5; id++) {
            a.receive(10 + id);
            a.post(a.send(id, 8));
        }
        a.moveTo(ERR);
        assertFlushed(a.sends, 1, 5);
        assertFlushed(a.receives, 11, 15);
        a.assertQuietIn(ERR);
    }

    @OnEachTransport
    @Row("FLUSH-3")
    void responderThatRefusesARequestFlushesItsOwnWork(Rig rig) {
        List<Function<Pair, SendRequest>> faults = List.of(
                pair -> Verb.READ.at(pair.a(), 0, 0),
                pair -> Verb.FETCH_ADD.at(
                        pair.a(), pair.b().memory.address() + 1, pair.b().memory.remoteKey()),
                pair -> pair.a().send(1, 8));
        for (Function<Pair, SendRequest> fault : faults) {
            Pair pair = rig.pair();
            End b = pair.b();
            b.qp.postReceive(BadEntry.UNKNOWN_KEY.spoil(b, new ReceiveRequest().id(1)));
            b.receive(2);
            b.receive(3);
            b.holdSends();
            b.post(b.send(4, 8), b.send(5, 8));
            SendRequest request = fault.apply(pair);
            pair.a().post(request);
            b.receiveFailed(1, request.opcode() == Opcode.SEND ? LOC_PROT_ERR : WR_FLUSH_ERR);
            assertFlushed(b.receives, 2, 3, "refused");
            assertFlushed(b.sends, 4, 5, "refused");
        }
    }

    @OnInfiniBand
    @Row("FLUSH-4")
    void moveToErrTellsNobody(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(1);
        pair.a().moveTo(ERR);
        pair.a().assertQuietIn(ERR);
        pair.b().assertQuietIn(RTS);
        pair.a().assertCounted(0, "packets_sent");
    }

    @OnEachTransport
    @Row("FLUSH-5")
    void moveToErrUnderLoadCompletesEveryRequestOnce(Rig rig) {
        for (int finished : new int[] {0, 1, 20}) {
            Pair pair = rig.pair();
            End a = pair.a();
            for (int id = 0; id < 60; id++) {
                a.post(id % 3 == 0 ? a.read(id, pair.b().memory, 50_000) : a.write(id, pair.b().memory, 50_000));
            }
            IntStream.range(0, finished).forEach(a::sent);
            a.moveTo(ERR);
            boolean flushing = false;
            for (int id = finished; id < 60; id++) {
                WorkCompletion completion = nextCompletion(a.sends);
                flushing |= !completion.isSuccess();
                assertEquals(id, completion.id());
                assertEquals(flushing ? WR_FLUSH_ERR : SUCCESS, completion.status());
            }
            a.assertQuietIn(ERR);
        }
    }
}
