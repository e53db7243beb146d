package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.CompletionStatus.RNR_RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EBUSY;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.MemoryWindow.Type.TYPE_2;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.provider.conformance.Outcomes.assertAccessError;
import static io.softverbs.provider.conformance.Outcomes.assertDropped;
import static io.softverbs.provider.conformance.Outcomes.assertInvalidRequest;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.assertRemoteFailure;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.WorkRequest;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Cases that no single rule covers: two faults at once, faults with immediates, and work that is cut short. */
class CombinationsTest {
    @OnEachTransport
    void badSourceIsFoundBeforeABadRemoteKey(Rig rig) {
        for (Verb verb : Verb.on(rig, verb -> verb.isRemote() && verb.pushes())) {
            Pair pair = rig.pair();
            assertLocalFailure(
                    pair, BadEntry.UNKNOWN_KEY.spoil(pair.a(), verb.at(pair.a(), 0, 0)), LOC_PROT_ERR, "lkey");
        }
    }

    @OnEachTransport
    void badRemoteKeyIsFoundBeforeABadResultBuffer(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::fetches)) {
            Pair pair = rig.pair();
            assertAccessError(pair, BadEntry.UNKNOWN_KEY.spoil(pair.a(), verb.at(pair.a(), 0, 0)), "rkey");
        }
    }

    @OnEachTransport
    void misalignmentIsFoundBeforeABadKeyAndALocalLengthBeforeBoth(Rig rig) {
        Pair pair = rig.pair();
        assertInvalidRequest(pair, Verb.FETCH_ADD.at(pair.a(), 4, 0), "aligned");
        pair = rig.pair();
        assertLocalFailure(pair, Verb.FETCH_ADD.at(pair.a(), 4, 0).sge(pair.a().memory, 0, 4), LOC_LEN_ERR);
    }

    @OnEachTransport
    void receiveThatIsTooSmallAndUnregisteredFailsForItsLength(Rig rig) {
        Pair pair = rig.pair();
        pair.b().qp.postReceive(BadEntry.UNKNOWN_KEY.spoil(pair.b(), new ReceiveRequest().id(2)));
        SendRequest request = pair.a().send(1, 9);
        pair.a().post(request);
        pair.b().receiveFailed(2, LOC_LEN_ERR);
        assertRemoteFailure(pair.a(), request, REM_INV_REQ_ERR);
    }

    @OnEachTransport
    void refusedWriteDeliversNoImmediate(Rig rig) {
        for (int length : new int[] {8, 10_000}) {
            Pair pair = rig.pair();
            MemoryRegion readOnly = pair.b().registerWith(length, REMOTE_READ);
            pair.b().receive(2);
            assertAccessError(
                    pair, Verb.WRITE_IMM.at(pair.a(), readOnly).sge(pair.a().memory, 0, length), "REMOTE_WRITE");
            // Only a write of one packet has shown its immediate, and so taken the receive, when it is refused.
            boolean tookReceive = length == 8 && !rig.isIwarp();
            assertFalse(pair.b()
                    .receiveFailed(2, tookReceive ? CompletionStatus.LOC_ACCESS_ERR : WR_FLUSH_ERR, "REMOTE_WRITE")
                    .hasImmediate());
        }
    }

    @OnEachTransport
    void messageThatWritesNothingNeverLooksAtTheReceivesEntries(Rig rig) {
        Pair pair = rig.pair();
        for (SendRequest request : List.of(pair.a().send(1, 0), Verb.WRITE_IMM.between(pair))) {
            pair.b().qp.postReceive(BadEntry.UNKNOWN_KEY.spoil(pair.b(), new ReceiveRequest().id(2)));
            pair.a().run(request);
            pair.b().received(2);
        }
    }

    @OnInfiniBand
    void aCompletionShowsAnImmediateOfZero(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(1);
        pair.a().run(new SendRequest().send().immediate(0).signaled());
        String text = pair.b().received(1).toString();
        assertTrue(text.endsWith("RECEIVE, immediate 0x0"), text);
    }

    @OnInfiniBand
    void emptyRequestStillNeedsItsReceiveAndTheQueuePairsPermission(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::needsReceive)) {
            Pair pair = rig.pair(attributes().rnrRetry(0), attributes());
            assertLocalFailure(pair, verb.between(pair).clearSges(), RNR_RETRY_EXC_ERR);
        }
        for (Verb verb : List.of(Verb.WRITE, Verb.READ)) {
            Pair pair = rig.pair(attributes(), attributes().access(Set.of()));
            assertInvalidRequest(pair, verb.between(pair).clearSges(), "access flags");
        }
    }

    @OnEachTransport
    void emptyInlineRequestIsAnEmptyMessage(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(2);
        pair.a().run(pair.a().send(1, 0).inline(new byte[0]));
        assertEquals(0, pair.b().received(2).byteLength());
    }

    @OnEachTransport
    void failedSendWithInvalidateLeavesTheWindowBound(Rig rig) {
        Pair pair = rig.pair();
        End b = pair.b();
        int key = WindowsTest.bind(b, b.pd.allocateWindow(TYPE_2), WindowBinding.of(b.memory, 0, 8, REMOTE_READ));
        b.receive(2, 0, 4);
        pair.a().post(pair.a().send(1, 8).invalidate(key));
        b.receiveFailed(2, LOC_LEN_ERR);
        assertRefused(EBUSY, b.memory::close, "window");
    }

    @OnEachTransport
    void chainThatLoopsIsRefusedWhole(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        SharedReceiveQueue srq = a.pd.createSharedReceiveQueue(8, 1);
        for (int length = 1; length <= 5; length++) {
            for (int back = 0; back < length; back++) {
                SendRequest sends = loop(() -> Verb.WRITE.between(pair), length, back);
                ReceiveRequest receives = loop(ReceiveRequest::new, length, back);
                assertSame(
                        sends,
                        assertRefused(EINVAL, () -> a.qp.postSend(sends), "loops")
                                .badRequest());
                assertRefused(EINVAL, () -> a.qp.tryPostSend(sends), "loops");
                assertRefused(EINVAL, () -> a.qp.postReceive(receives), "loops");
                assertRefused(EINVAL, () -> srq.postReceive(receives), "loops");
            }
        }
        a.moveTo(ERR);
        a.assertQuietIn(ERR);
    }

    private static <R extends WorkRequest<R>> R loop(Supplier<R> maker, int length, int back) {
        List<R> chain = Stream.generate(maker).limit(length).toList();
        for (int i = 0; i < length; i++) {
            chain.get(i).next(chain.get(i + 1 < length ? i + 1 : back));
        }
        return chain.get(0);
    }

    @OnEachTransport
    void requestThatIsReusedForAnotherOperationForgetsTheLastOnesFields(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(2);
        pair.b().receive(3);
        SendRequest request = Verb.WRITE_IMM.between(pair);
        pair.a().run(request);
        pair.a().run(request.send());
        assertTrue(pair.b().received(2).hasImmediate());
        assertEquals(0, pair.b().received(3).flags());
    }

    @OnEachTransport
    void peerThatGoesAwayUnderLoadLeavesNoRequestUnfinished(Rig rig) {
        List<Consumer<End>> endings = List.of(
                end -> end.qp.close(),
                end -> end.moveTo(RESET),
                end -> end.moveTo(ERR),
                end -> end.soft().kill(),
                end -> end.device.close());
        for (Consumer<End> ending : endings) {
            End a = rig.end(rig.first(), RC);
            End b = rig.end(rig.open(), RC);
            rig.connect(a, b, attributes().timeout(10).retryCount(2), attributes());
            SendRequest last = a.read(40, b.memory, 8);
            for (int id = 0; id < 40; id++) {
                a.post(id % 2 == 0 ? a.read(id, b.memory, 50_000) : a.write(id, b.memory, 50_000));
            }
            ending.accept(b);
            a.post(last);
            boolean failed = false;
            for (int id = 0; id <= 40; id++) {
                WorkCompletion completion = nextCompletion(a.sends);
                assertEquals(id, completion.id());
                assertTrue(!failed || completion.status() == WR_FLUSH_ERR, completion::toString);
                failed |= !completion.isSuccess();
            }
            assertTrue(failed);
            assertEquals(ERR, a.qp.state());
        }
    }

    @OnEachTransport
    void queuePairThatIsClosedUnderLoadNeverTouchesItsBuffersAgain(Rig rig) {
        assertEndsItsReads(rig, end -> end.qp.close());
    }

    @OnEachTransport
    void queuePairThatIsResetUnderLoadNeverTouchesItsBuffersAgain(Rig rig) {
        assertEndsItsReads(rig, end -> end.moveTo(RESET));
    }

    private static void assertEndsItsReads(Rig rig, Consumer<End> ending) {
        Pair pair = rig.pair();
        End a = pair.a();
        pair.b().fill(0, End.MEMORY_BYTES);
        IntStream.range(0, 40).forEach(id -> a.post(a.read(id, pair.b().memory, End.MEMORY_BYTES)));
        ending.accept(a);
        a.memory.put(0, new byte[End.MEMORY_BYTES]);
        rig.settle();
        assertHolds(a.memory, 0, new byte[End.MEMORY_BYTES]);
        assertEmpty(a.sends);
    }

    @OnEachTransport
    void addressOfARegionThatClosedIsNotGivenToTheNext(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion old = pair.b().register(8);
        SendRequest stale = Verb.WRITE.at(pair.a(), old);
        old.close();
        MemoryRegion next = pair.b().register(8);
        assertNotEquals(old.address(), next.address());
        assertAccessError(pair, stale, "closed");
        assertEquals(0, next.getLong(0));
    }

    @OnInfiniBand
    void queuePairCanBeConnectedToItself(Rig rig) {
        End end = rig.end(rig.first(), RC);
        end.qp.connect(end.qp.endpoint());
        byte[] data = end.fill(0, 10_000);
        end.receive(2, 10_000, 10_000);
        end.run(end.send(1, 10_000));
        end.received(2);
        assertHolds(end.memory, 10_000, data);
    }

    @OnInfiniBand
    void packetsOfAnotherServiceAreDropped(Rig rig) {
        Pair pair = rig.connect(rig.end(rig.first(), UC), rig.end(rig.second(), RC));
        pair.b().receive(2);
        assertDropped(pair, pair.a().send(1, 8), "drop_wrong_type");
    }

    @OnInfiniBand
    void sendPostedInSqeIsFlushedHoweverSoonRtsFollows(Rig rig) {
        Pair pair = rig.pair(UC);
        End a = pair.a();
        for (int round = 0; round < 10; round++) {
            a.post(BadEntry.UNKNOWN_KEY.spoil(a, a.send(1, 8)));
            a.sendFailed(1, LOC_PROT_ERR);
            // A device with sockets now falls asleep, so that it has not seen the post when the move comes.
            LockSupport.parkNanos(3_000_000);
            a.post(a.send(2, 8));
            a.moveTo(RTS);
            a.sendFailed(2, WR_FLUSH_ERR, "SQE");
        }
        a.assertCounted(0, "packets_sent");
    }
}
