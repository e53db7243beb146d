package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.AsyncEvent.Type.QP_LAST_WQE_REACHED;
import static io.softverbs.api.AsyncEvent.Type.SRQ_LIMIT_REACHED;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.conformance.Outcomes.assertDropped;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.stream.IntStream;

/** Receives that several queue pairs draw on. */
class SharedReceiveQueueTest {
    /** A queue on the second device, and memory in its own domain. Receive n has 100 bytes at offset 100 n. */
    private record Shared(SharedReceiveQueue srq, MemoryRegion memory) {
        static Shared on(Rig rig, int maxRequests) {
            ProtectionDomain pd = rig.second().allocateProtectionDomain();
            return new Shared(
                    pd.createSharedReceiveQueue(maxRequests, 2), pd.register(Adapter.buffer(10_000), LOCAL_WRITE));
        }

        ReceiveRequest request(int id) {
            return new ReceiveRequest().id(id).sge(memory, 100L * id, 100);
        }

        void post(int first, int last) {
            IntStream.rangeClosed(first, last).forEach(id -> srq.postReceive(request(id)));
        }

        Pair pair(Rig rig, QueuePairType type) {
            return pairIn(rig, memory.protectionDomain(), type);
        }

        Pair pairInAnotherDomain(Rig rig) {
            return pairIn(rig, rig.second().allocateProtectionDomain(), RC);
        }

        private Pair pairIn(Rig rig, ProtectionDomain pd, QueuePairType type) {
            return rig.connect(rig.end(rig.first(), type), rig.end(pd, type, config -> config.sharedReceiveQueue(srq)));
        }

        void assertLandsIn(Pair pair, int id) {
            byte[] data = pattern(id, 100);
            pair.a().memory.put(0, data);
            pair.a().run(pair.a().send(id, 100));
            pair.b().received(id);
            assertHolds(memory, 100L * id, data);
        }
    }

    @OnEachTransport
    @Row({"SRQ-1", "SRQ-2"})
    void sizesMustBeWithinTheLimitsAndTheLimitStartsUnarmed(Rig rig) {
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        int requests = rig.first().limit(Limit.MAX_SRQ_WR);
        int entries = rig.first().limit(Limit.MAX_SRQ_SGE);
        assertRefused(EINVAL, () -> pd.createSharedReceiveQueue(0, 1), "max_wr is 0");
        assertRefused(EINVAL, () -> pd.createSharedReceiveQueue(requests + 1, 1), requests + 1, requests);
        assertRefused(EINVAL, () -> pd.createSharedReceiveQueue(1, entries + 1), entries + 1, entries);
        assertEquals(requests, pd.createSharedReceiveQueue(requests, 1).maxRequests());
        SharedReceiveQueue srq = pd.createSharedReceiveQueue(1, entries);
        assertEquals(entries, srq.maxSges());
        assertEquals(0, srq.limit());
    }

    @OnEachTransport
    @Row("SRQ-3")
    void queuePairOnASharedQueueHasNoReceivesOfItsOwn(Rig rig) {
        Shared shared = Shared.on(rig, 4);
        End end = rig.end(
                rig.second(),
                RC,
                config -> config.sharedReceiveQueue(shared.srq)
                        .maxReceiveRequests(1 << 28)
                        .maxReceiveSges(-1)
                        .receiveCq(rig.second().createCompletionQueue(4)));
        rig.connect(rig.end(rig.first(), RC), end);
        assertEquals(0, end.qp.sizes().maxReceiveRequests());
        assertRefused(EINVAL, () -> end.receive(1), "shared receive queue");
    }

    @OnInfiniBand
    @Row("SRQ-4")
    void unreliableConnectionCannotShare(Rig rig) {
        Shared shared = Shared.on(rig, 4);
        assertRefused(EINVAL, () -> shared.pair(rig, UC), "UC", "shared receive queue");
    }

    @OnEachTransport
    @Row("SRQ-5")
    void fullQueueAndLongListAreRefusedAtTheirRequest(Rig rig) {
        Shared shared = Shared.on(rig, 2);
        ReceiveRequest wide = shared.request(9).addSge(shared.memory, 0, 1).addSge(shared.memory, 1, 1);
        assertSame(
                wide,
                assertRefused(
                                EINVAL,
                                () -> shared.srq.postReceive(shared.request(1).next(wide)),
                                "3 SGEs")
                        .badRequest());
        ReceiveRequest third = shared.request(3);
        assertFalse(shared.srq.tryPostReceive(shared.request(2).next(third)));
        assertSame(
                third,
                assertRefused(
                                ENOMEM,
                                () -> shared.srq.postReceive(shared.request(2).next(third)),
                                "full")
                        .badRequest());
        Pair pair = shared.pair(rig, RC);
        shared.assertLandsIn(pair, 1);
        shared.assertLandsIn(pair, 2);
    }

    @OnEachTransport
    @Row("SRQ-6")
    void oldestReceiveServesWhicheverQueuePairNeedsOne(Rig rig) {
        Shared shared = Shared.on(rig, 3);
        List<Pair> pairs = List.of(shared.pair(rig, RC), shared.pair(rig, RC));
        shared.post(0, 1);
        for (int id = 0; id < 20; id++) {
            shared.post(id + 2, id + 2);
            shared.assertLandsIn(pairs.get(id % 3 % 2), id);
        }
    }

    @OnEachTransport
    @Row("SRQ-8")
    void keysAreThoseOfTheSharedQueuesDomainAndNotOfTheQueuePairs(Rig rig) {
        Shared shared = Shared.on(rig, 4);
        Pair pair = shared.pairInAnotherDomain(rig);
        shared.post(1, 1);
        shared.assertLandsIn(pair, 1);
        shared.srq.postReceive(new ReceiveRequest().id(2).sge(pair.b().memory, 0, 8));
        pair.a().post(pair.a().send(1, 8));
        pair.b().receiveFailed(2, LOC_PROT_ERR, "another protection domain");
    }

    @OnEachTransport
    void slotsReturnInWhateverOrderTheirCompletionsArePolled(Rig rig) {
        Shared shared = Shared.on(rig, 2);
        Pair slow = shared.pair(rig, RC);
        Pair quick = shared.pair(rig, RC);
        shared.post(0, 0);
        slow.a().run(slow.a().send(0, 8));
        for (int id = 1; id < 10; id++) {
            shared.post(id, id);
            assertFalse(shared.srq.tryPostReceive(shared.request(99)));
            shared.assertLandsIn(quick, id);
        }
        // Its unpolled completion vanishes, and the slot must not vanish with it.
        slow.b().qp.close();
        shared.post(10, 11);
        shared.assertLandsIn(quick, 10);
        shared.assertLandsIn(quick, 11);
    }

    @OnInfiniBand
    @Row("SRQ-7")
    void emptyQueueMakesASendWaitAndDropsADatagram(Rig rig) {
        Shared shared = Shared.on(rig, 4);
        Pair datagrams = shared.pair(rig, UD);
        assertDropped(datagrams, datagrams.a().sendTo(datagrams.b(), 1, 8), "drop_no_receive");
        Pair pair = shared.pair(rig, RC);
        pair.a().post(pair.a().send(1, 8));
        pair.a().awaitRnrWaits(0);
        shared.post(2, 3);
        pair.a().sent(1);
        pair.b().received(2);
        datagrams.a().run(datagrams.a().sendTo(datagrams.b(), 1, 8));
        assertEquals(48, datagrams.b().received(3).byteLength());
    }

    @OnEachTransport
    @Row({"SRQ-9", "SRQ-10"})
    void limitFiresOnceWhenFewerAreLeft(Rig rig) {
        Shared shared = Shared.on(rig, 8);
        Pair pair = shared.pair(rig, RC);
        shared.post(1, 5);
        shared.srq.armLimit(4);
        shared.assertLandsIn(pair, 1);
        pair.b().assertQuietIn(RTS);
        assertEquals(4, shared.srq.limit());
        shared.assertLandsIn(pair, 2);
        assertEvent(rig.second(), SRQ_LIMIT_REACHED, shared.srq, "fewer than 4");
        assertEquals(0, shared.srq.limit());
        shared.assertLandsIn(pair, 3);
        pair.b().assertQuietIn(RTS);
        shared.srq.armLimit(2);
        shared.assertLandsIn(pair, 4);
        assertEvent(rig.second(), SRQ_LIMIT_REACHED, shared.srq, "fewer than 2");
    }

    @OnEachTransport
    @Row("SRQ-11")
    void limitCannotExceedTheSize(Rig rig) {
        SharedReceiveQueue srq = Shared.on(rig, 8).srq;
        srq.armLimit(6);
        assertRefused(EINVAL, () -> srq.armLimit(9), "9", "8");
        assertRefused(EINVAL, () -> srq.resize(5), "5", "6");
        assertEquals(6, srq.limit());
        assertEquals(8, srq.maxRequests());
    }

    @OnEachTransport
    @Row("SRQ-12")
    void resizeKeepsWhatIsPostedAndMakesRoom(Rig rig) {
        Shared shared = Shared.on(rig, 3);
        Pair pair = shared.pair(rig, RC);
        shared.post(1, 3);
        shared.assertLandsIn(pair, 1);
        shared.assertLandsIn(pair, 2);
        shared.post(4, 5);
        assertRefused(EINVAL, () -> shared.srq.resize(2), "3 receives");
        shared.srq.resize(40);
        shared.post(6, 42);
        assertFalse(shared.srq.tryPostReceive(shared.request(43)));
        IntStream.rangeClosed(3, 42).forEach(id -> shared.assertLandsIn(pair, id));
    }

    @OnEachTransport
    @Row("SRQ-13")
    void failedQueuePairLeavesTheReceivesToTheOthers(Rig rig) {
        Shared shared = Shared.on(rig, 4);
        Pair failing = shared.pair(rig, RC);
        Pair other = shared.pair(rig, RC);
        shared.post(1, 2);
        failing.b().moveTo(ERR);
        failing.b().moveTo(ERR);
        failing.b().raised(QP_LAST_WQE_REACHED);
        failing.b().assertQuietIn(ERR);
        shared.assertLandsIn(other, 1);
        shared.assertLandsIn(other, 2);
    }

    @OnSimulation
    @Row("SRQ-13")
    void receiveThatAMessageHadBegunToFillIsFlushedBeforeTheLastWqeEvent(Rig rig) {
        Shared shared = Shared.on(rig, 1);
        Pair pair = shared.pair(rig, RC);
        shared.srq.postReceive(new ReceiveRequest().id(1).sge(shared.memory, 0, 10_000));
        rig.simulation()
                .inject(Fault.drop(packet -> packet.kind() == WirePacket.Kind.SEND)
                        .skip(1));
        pair.a().post(pair.a().send(2, 10_000));
        rig.settle();
        pair.b().moveTo(ERR);
        pair.b().raised(QP_LAST_WQE_REACHED);
        assertFlushed(pair.b().receives, 1, 1);
        assertTrue(shared.srq.tryPostReceive(shared.request(3)));
    }
}
