package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionOpcode.SEND;
import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkRequest;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** What a post accepts, what it refuses, and when slots return. */
class PostingTest {
    @OnInfiniBand
    @Row("POST-1")
    void sendIsRefusedBeforeRts(Rig rig) {
        for (QueuePairState state : List.of(RESET, INIT, RTR)) {
            End end = StateRules.endIn(rig, RC, state);
            SendRequest first = end.send(1, 8);
            assertSame(
                    first,
                    assertRefused(EINVAL, () -> end.post(first, end.send(2, 8)), state)
                            .badRequest());
            end.assertQuietIn(state);
        }
    }

    @OnEachTransport
    @Row({"POST-1", "POST-2"})
    void nothingIsPostedInReset(Rig rig) {
        End end = rig.end(rig.first(), RC);
        ReceiveRequest receive = new ReceiveRequest();
        assertSame(
                receive,
                assertRefused(EINVAL, () -> end.qp.postReceive(receive), "RESET")
                        .badRequest());
        assertRefused(EINVAL, () -> end.qp.tryPostReceive(receive), "RESET");
        assertRefused(EINVAL, () -> end.qp.tryPostSend(end.send(1, 8)), "RESET");
    }

    @OnEachTransport
    @Row("POST-3")
    void receivePostedInInitWaitsForTheConnection(Rig rig) {
        End a = rig.end(rig.first(), RC);
        End b = rig.end(rig.second(), RC);
        StateRules.step(b, INIT);
        b.receive(1);
        rig.connect(a, b);
        a.run(a.send(2, 8));
        assertEquals(8, b.received(1).byteLength());
    }

    @OnEachTransport
    @Row("POST-4")
    void requestPostedInErrIsFlushed(Rig rig) {
        End end = rig.pair().a();
        end.moveTo(ERR);
        end.post(end.send(1, 8), end.send(2, 8));
        end.receive(3);
        assertFlushed(end.sends, 1, 2, "ERR", "the application moved it there");
        assertFlushed(end.receives, 3, 3, "ERR");
    }

    @OnEachTransport
    @Row("POST-5")
    void chainStopsAtTheRefusedRequest(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        ReceiveRequest badReceive =
                withEntries(new ReceiveRequest().id(3), b, b.qp.sizes().maxReceiveSges() + 1);
        ReceiveRequest receives = new ReceiveRequest()
                .id(1)
                .next(new ReceiveRequest().id(2).next(badReceive.next(new ReceiveRequest().id(4))));
        assertSame(
                badReceive,
                assertRefused(EINVAL, () -> b.qp.postReceive(receives), "request 3")
                        .badRequest());
        SendRequest badSend = new SendRequest().id(3);
        VerbsException refusal =
                assertRefused(EINVAL, () -> a.post(a.send(1, 0), a.send(2, 0), badSend, a.send(4, 0)), "request 3");
        assertSame(badSend, refusal.badRequest());
        for (int id = 1; id <= 2; id++) {
            a.sent(id);
            b.received(id);
        }
        assertDelivers(a, b);
        a.assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("POST-6")
    void fullQueueRefusesAndKeepsItsState(Rig rig) {
        Pair pair = rig.pair(RC, config -> config.maxSendRequests(4).maxReceiveRequests(4));
        End a = pair.a();
        End b = pair.b();
        int receives = b.qp.sizes().maxReceiveRequests();
        int sends = a.qp.sizes().maxSendRequests();
        IntStream.range(0, receives).forEach(b::receive);
        IntStream.range(0, sends).forEach(id -> a.post(a.write(id, b.memory, 8)));
        assertRefused(ENOMEM, () -> b.receive(99), "full", receives);
        assertRefused(ENOMEM, () -> a.post(a.send(99, 8)), "full", sends);
        assertFalse(b.qp.tryPostReceive(new ReceiveRequest()));
        assertFalse(a.qp.tryPostSend(a.send(99, 8)));
        IntStream.range(0, sends).forEach(a::sent);
        a.run(a.send(1, 8));
        assertFalse(b.qp.tryPostReceive(new ReceiveRequest()), "the slot is held until its completion is polled");
        b.received(0);
        assertTrue(b.qp.tryPostReceive(new ReceiveRequest()));
    }

    @OnEachTransport
    void tryPostTakesAWholeChainOrNothing(Rig rig) {
        Pair pair = rig.pair(RC, config -> config.maxSendRequests(4));
        End a = pair.a();
        int depth = a.qp.sizes().maxSendRequests();
        SendRequest chain = null;
        for (int id = depth; id >= 0; id--) {
            chain = a.write(id, pair.b().memory, 8).next(chain);
        }
        SendRequest tooLong = chain;
        assertRefused(ENOMEM, () -> a.qp.tryPostSend(tooLong), "never fit", "of " + (depth + 1), "holds " + depth);
        a.post(a.write(99, pair.b().memory, 8));
        assertFalse(a.qp.tryPostSend(chain.next()));
        a.sent(99);
        a.assertQuietIn(RTS);
        assertTrue(a.qp.tryPostSend(chain.next()));
        IntStream.rangeClosed(1, depth).forEach(a::sent);
    }

    @OnEachTransport
    void tryPostRefusesReceivesThatCanNeverFit(Rig rig) {
        End b = rig.pair(RC, config -> config.maxReceiveRequests(1)).b();
        SharedReceiveQueue srq = b.pd.createSharedReceiveQueue(1, 1);
        ReceiveRequest two = new ReceiveRequest().next(new ReceiveRequest());
        assertRefused(ENOMEM, () -> b.qp.tryPostReceive(two), "never fit", "holds 1");
        assertRefused(ENOMEM, () -> srq.tryPostReceive(two), "never fit", "holds 1");
        assertTrue(b.qp.tryPostReceive(two.next()));
        assertTrue(srq.tryPostReceive(two.next()));
    }

    @OnEachTransport
    @Row({"POST-7", "POST-8"})
    void tooManyEntriesAreEinvalOnAReceiveAndEnomemOnASend(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        int scatter = b.qp.sizes().maxReceiveSges();
        int gather = a.qp.sizes().maxSendSges();
        assertRefused(
                EINVAL,
                () -> b.qp.postReceive(withEntries(new ReceiveRequest(), b, scatter + 1)),
                "max_recv_sge",
                scatter + 1,
                scatter);
        assertRefused(
                ENOMEM, () -> a.post(withEntries(a.send(1, 0), a, gather + 1)), "max_send_sge", gather + 1, gather);
        b.qp.postReceive(withEntries(new ReceiveRequest().id(2), b, scatter));
        a.run(a.send(3, scatter));
        a.run(withEntries(a.write(4, b.memory, 0), a, gather));
        assertEquals(scatter, b.received(2).byteLength());
    }

    /** Gives a request that many entries of one byte. */
    static <R extends WorkRequest<R>> R withEntries(R request, End end, int count) {
        request.clearSges();
        for (int i = 0; i < count; i++) {
            request.addSge(end.memory, i, 1);
        }
        return request;
    }

    @OnEachTransport
    @Row("POST-9")
    void requestWithoutAnOperationOrWithAStrayFieldIsRefused(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        assertRefused(EINVAL, () -> a.post(a.request(1, 8)), "no opcode");
        assertRefused(EINVAL, () -> a.post(Verb.READ.between(pair).immediate(1)), "IMMEDIATE");
        assertRefused(EINVAL, () -> a.post(Verb.WRITE.between(pair).invalidate(1)), "INVALIDATE");
        assertRefused(EINVAL, () -> a.post(a.send(1, 8).invalidate(1).immediate(1)), "IMMEDIATE");
        assertRefused(EINVAL, () -> a.post(a.send(1, 8).remoteSrq(1)), "REMOTE_SRQ");
        a.assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("POST-11")
    void requestIsCopiedAtPost(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        byte[] data = a.fill(0, 16);
        ReceiveRequest receive = new ReceiveRequest().id(1).sge(b.memory, 0, 16);
        b.qp.postReceive(receive);
        receive.id(9).sge(b.memory, 100, 1);
        SendRequest send = a.send(2, 16);
        a.holdSends();
        a.post(send);
        send.id(9).read(0, 0).sge(a.memory, 100, 1).signaled(false);
        a.releaseSends();
        assertEquals(SEND, a.sent(2).opcode());
        b.received(1);
        assertHolds(b.memory, 0, data);
    }

    @OnEachTransport
    @Row("POST-12")
    void unsignaledSuccessIsSilentUnlessAllAreSignaled(Rig rig) {
        Pair pair = rig.pair();
        pair.a()
                .post(
                        Verb.WRITE.between(pair).signaled(false),
                        Verb.READ.between(pair).id(2));
        pair.a().sent(2);
        pair.a().assertQuietIn(RTS);
        pair = rig.pair(RC, config -> config.with(QueuePairConfig.Flag.SIGNAL_ALL));
        pair.a().post(Verb.WRITE.between(pair).signaled(false));
        pair.a().sent(1);
    }

    @OnEachTransport
    @Row("POST-13")
    void unsignaledFailureAndFlushAreReported(Rig rig) {
        End a = rig.pair().a();
        a.post(
                BadEntry.UNKNOWN_KEY.spoil(a, a.send(1, 8)).signaled(false),
                a.send(2, 8).signaled(false));
        a.sendFailed(1, LOC_PROT_ERR);
        a.sendFailed(2, WR_FLUSH_ERR, "request 1", "LOC_PROT_ERR");
    }

    @OnEachTransport
    @Row({"POST-14", "MISTAKE-9"})
    void slotsReturnWhenTheirCompletionOrALaterOneIsPolled(Rig rig) {
        Pair pair = rig.pair(RC, config -> config.maxSendRequests(8));
        End a = pair.a();
        int depth = a.qp.sizes().maxSendRequests();
        SendRequest write = Verb.WRITE.between(pair);
        for (int id = 1; id <= depth; id++) {
            a.post(write.id(id).signaled(id >= 3));
        }
        rig.settle();
        assertRefused(ENOMEM, () -> a.post(write), "only when", "completion", "polled");
        a.sent(3);
        for (int freed = 0; freed < 3; freed++) {
            assertTrue(a.qp.tryPostSend(write));
        }
        assertFalse(a.qp.tryPostSend(write));
    }

    @OnEachTransport
    @Row({"POST-15", "MISTAKE-9"})
    void queueOfUnsignaledSendsStaysFullUntilReset(Rig rig) {
        Pair pair = rig.pair(RC, config -> config.maxSendRequests(8));
        End a = pair.a();
        SendRequest write = Verb.WRITE.between(pair).signaled(false);
        for (int i = 0; i < a.qp.sizes().maxSendRequests(); i++) {
            a.post(write);
        }
        a.assertQuietIn(RTS);
        assertRefused(ENOMEM, () -> a.post(write), "only when", "polled", "signal some");
        a.moveTo(RESET);
        pair.b().moveTo(RESET);
        rig.connect(a, pair.b());
        assertDelivers(a, pair.b());
    }

    @OnEachTransport
    @Row("POST-16")
    void inlineDataIsCopiedAtPostFromAnyMemory(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        byte[] data = a.fill(0, 40);
        byte[] array = Arrays.copyOf(data, 10);
        ByteBuffer buffer = ByteBuffer.wrap(data.clone(), 10, 10);
        b.receive(1, 100, 40);
        a.holdSends();
        for (SendRequest request : List.of(a.send(2, 0), a.write(3, b.memory, 0))) {
            a.post(request.inline(array)
                    .addInline(buffer)
                    .addSge(a.memory, 20, 10)
                    .addSge(a.memory.address() + 30, 10, 0xBAD));
        }
        Arrays.fill(array, (byte) 0);
        Arrays.fill(buffer.array(), (byte) 0);
        a.memory.put(0, new byte[40]);
        a.memory.close();
        a.releaseSends();
        a.sent(2);
        a.sent(3);
        assertEquals(40, b.received(1).byteLength());
        rig.settle();
        assertHolds(b.memory, 100, data);
        assertHolds(b.memory, 0, data);
        assertEquals(10, buffer.position());
    }

    @OnEachTransport
    void inlineAddressMustLieInExactlyOneRegion(Rig rig) {
        End a = rig.pair().a();
        SendRequest request = a.send(1, 0).clearSges().addSge(0x5000, 8, 0).inline(true);
        assertRefused(EINVAL, () -> a.post(request), "0x5000");
        a.pd.register(Adapter.bufferFor(0x5000, 8), 0x5000L);
        a.pd.register(Adapter.bufferFor(0x5000, 8), 0x5000L);
        assertRefused(EINVAL, () -> a.post(request), "0x5000");
        assertRefused(EINVAL, () -> a.post(a.send(1, 0).inline(a.memory, End.MEMORY_BYTES - 7, 8)), "region");
        a.assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("POST-17")
    void inlineDataOverTheGrantIsRefused(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        int most = a.qp.sizes().maxInlineData();
        SendRequest write = Verb.WRITE.between(pair).inline(pattern(17, most));
        a.run(write);
        assertHolds(pair.b().memory, 0, pattern(17, most));
        assertRefused(ENOMEM, () -> a.post(write.addInline(new byte[1], 0, 1)), "max_inline_data", most + 1, most);
        SendRequest huge =
                a.send(1, Long.MAX_VALUE).addSge(a.memory, 0, Long.MAX_VALUE).addSge(a.memory, 0, 10);
        assertRefused(ENOMEM, () -> a.post(huge.inline(true)), "max_inline_data");
        a.assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("POST-18")
    void readAndAtomicsCannotBeInline(Rig rig) {
        Pair pair = rig.pair();
        for (Verb verb : Verb.on(rig, Verb::fetches)) {
            assertRefused(EINVAL, () -> pair.a().post(verb.between(pair).inline(true)), "INLINE");
        }
        pair.a().assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("POST-19")
    void fencedRequestSeesWhatEarlierReadsAndAtomicsFetched(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::fetches)) {
            Pair pair = rig.pair();
            End a = pair.a();
            End b = pair.b();
            byte[] data = b.fill(0, 8);
            MemoryRegion unfenced = b.register(8);
            MemoryRegion fenced = b.register(8);
            a.post(
                    verb.between(pair),
                    a.write(2, unfenced, 8),
                    a.write(3, fenced, 8).fenced());
            IntStream.rangeClosed(1, 3).forEach(a::sent);
            rig.settle();
            assertEquals(0, unfenced.getLong(0), "without the fence it does not wait");
            assertHolds(fenced, 0, data);
        }
    }

    @OnEachTransport
    @Row("POST-20")
    void messageOverTheLargestFailsLocally(Rig rig) {
        long most = rig.first().queryPort().maxMessageSize();
        for (long[] lengths : new long[][] {{most + 1}, {most, 1}, {Long.MAX_VALUE, Long.MAX_VALUE, 10}}) {
            Pair pair = rig.pair();
            SendRequest request = Verb.WRITE.between(pair).clearSges();
            LongStream.of(lengths).forEach(length -> request.addSge(pair.a().memory, 0, length));
            assertLocalFailure(pair, request, LOC_LEN_ERR, "max_msg_sz", most);
        }
    }
}
