package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.Access.REMOTE_ATOMIC;
import static io.softverbs.api.AsyncEvent.Type.QP_REQ_ERR;
import static io.softverbs.api.CompletionOpcode.COMPARE_AND_SWAP;
import static io.softverbs.api.CompletionOpcode.FETCH_AND_ADD;
import static io.softverbs.api.CompletionOpcode.RDMA_READ;
import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.conformance.Outcomes.assertInvalidRequest;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.assertOneWarning;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The requests that fetch data, and the depths that bound them. */
class ReadsAndAtomicsTest {
    @OnEachTransport
    @Row({"READ-1", "RC-6"})
    void readFetchesAndThePeerSeesNothing(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(9);
        for (int length : new int[] {1, 4096, 4097, End.MEMORY_BYTES}) {
            byte[] data = pair.b().fill(0, length);
            WorkCompletion completion = pair.a().run(pair.a().read(1, pair.b().memory, length));
            assertEquals(RDMA_READ, completion.opcode());
            assertEquals(length, completion.byteLength());
            assertHolds(pair.a().memory, 0, Arrays.copyOf(data, End.MEMORY_BYTES));
        }
        pair.b().assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("READ-1")
    void readScattersOverAsManyEntriesAsTheDeviceReports(Rig rig) {
        int entries = rig.first().limit(Limit.MAX_SGE_RD);
        Pair pair = rig.pair(RC, config -> config.maxSendSges(entries));
        byte[] data = pair.b().fill(0, entries * 500);
        SendRequest read = pair.a().read(1, pair.b().memory, 0).clearSges();
        for (int i = 0; i < entries; i++) {
            read.addSge(pair.a().memory, 1000L * (entries - i), 500);
        }
        pair.a().run(read);
        for (int i = 0; i < entries; i++) {
            assertHolds(pair.a().memory, 1000L * (entries - i), Arrays.copyOfRange(data, 500 * i, 500 * i + 500));
        }
    }

    @OnEachTransport
    @Row("READ-2")
    void readsBeyondTheDepthWaitAndSoDoLaterRequests(Rig rig) {
        Pair pair = rig.pair(attributes().initiatorDepth(1), attributes().responderResources(1));
        End a = pair.a();
        byte[] data = pair.b().fill(0, 8);
        MemoryRegion copy = pair.b().register(8);
        // The write has no fence, yet it sees the first read's data, since the second read holds it back.
        a.post(
                Verb.READ.between(pair),
                a.read(2, pair.b().memory, End.MEMORY_BYTES),
                a.write(3, copy, 8),
                Verb.FETCH_ADD.between(pair).id(4));
        IntStream.rangeClosed(1, 4).forEach(a::sent);
        assertHolds(copy, 0, data);
    }

    @OnEachTransport
    @Row("READ-3")
    void readNeverStartsAtDepthZeroAndTheDeviceWarns(Rig rig) {
        Pair pair = rig.pair(attributes().initiatorDepth(0), attributes());
        End a = pair.a();
        a.post(Verb.READ.between(pair), a.write(2, pair.b().memory, 8));
        a.assertQuietIn(RTS);
        assertOneWarning(a, "max_rd_atomic 0", "never start");
        a.moveTo(ERR);
        assertFlushed(a.sends, 1, 2);
    }

    @OnInfiniBand
    @Row("READ-4")
    void responderWithDepthZeroFindsReadsAndAtomicsInvalid(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::fetches)) {
            Pair pair = rig.pair(attributes(), attributes().responderResources(0));
            assertInvalidRequest(pair, verb.between(pair), "max_dest_rd_atomic of 0");
        }
    }

    @OnInfiniBand
    @Row("READ-5")
    void moreReadsInFlightThanTheResponderServesAreInvalid(Rig rig) {
        // As on hardware, a responder that answers each read before the next arrives sees no fault, so try again.
        for (int attempt = 0; attempt < 100; attempt++) {
            Pair pair = rig.pair(attributes().initiatorDepth(16), attributes().responderResources(2));
            End a = pair.a();
            a.post(IntStream.range(0, 16)
                    .mapToObj(id -> a.read(id, pair.b().memory, 8))
                    .toArray(SendRequest[]::new));
            for (int id = 0; id < 16; id++) {
                WorkCompletion completion = nextCompletion(a.sends);
                if (!completion.isSuccess()) {
                    assertTrue(id >= 2, "the first two fit");
                    assertEquals(REM_INV_REQ_ERR, completion.status());
                    assertSays(completion.explanation(), "max_dest_rd_atomic of 2");
                    pair.b().raised(QP_REQ_ERR, "max_dest_rd_atomic of 2");
                    return;
                }
            }
        }
        throw new AssertionError("the responder never refused");
    }

    @OnEachTransport
    @Row("READ-7")
    void readSeesTheWriteBeforeIt(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        byte[] data = a.fill(0, 30_000);
        a.post(
                a.write(1, pair.b().memory, 30_000),
                a.read(2, pair.b().memory, 0).sge(a.memory, 30_000, 30_000));
        a.sent(1);
        a.sent(2);
        assertHolds(a.memory, 30_000, data);
    }

    @OnEachTransport
    @Row({"ATOM-1", "RC-6"})
    void fetchAndAddReturnsTheOldValueAndWraps(Rig rig) {
        Pair pair = rig.pair();
        pair.b().memory.putLong(0, -2);
        WorkCompletion completion = pair.a().run(pair.a().fetchAndAdd(1, pair.b().memory, 5));
        assertEquals(FETCH_AND_ADD, completion.opcode());
        assertEquals(8, completion.byteLength());
        assertEquals(-2, pair.a().memory.getLong(0));
        assertEquals(3, pair.b().memory.getLong(0));
        assertEquals(0, pair.b().memory.getLong(8));
    }

    @OnEachTransport
    @Row({"ATOM-2", "ATOM-3"})
    void compareAndSwapStoresOnlyOnEqualityAndAlwaysReturnsTheOldValue(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion word = pair.b().memory;
        long old = 0x0102030405060708L;
        word.putLong(0, old);
        for (long compare : new long[] {old ^ Long.MIN_VALUE, old}) {
            pair.a().memory.putLong(0, 0);
            WorkCompletion completion =
                    pair.a().run(pair.a().request(1, 8).compareAndSwap(word.address(), word.remoteKey(), compare, -9));
            assertEquals(COMPARE_AND_SWAP, completion.opcode());
            assertEquals(8, completion.byteLength());
            assertEquals(old, pair.a().memory.getLong(0));
            assertEquals(compare == old ? -9 : old, word.getLong(0));
        }
    }

    @OnEachTransport
    @Row("ATOM-4")
    void targetAndResultAreInNativeByteOrder(Rig rig) {
        Pair pair = rig.pair();
        ByteBuffer target =
                ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder()).putLong(0, 0x01FF);
        ByteBuffer result = Adapter.buffer(9).order(ByteOrder.nativeOrder());
        MemoryRegion word = pair.b().pd.register(target, LOCAL_WRITE, REMOTE_ATOMIC);
        pair.a().run(pair.a().fetchAndAdd(1, word, 1).sge(pair.a().pd.register(result, LOCAL_WRITE), 1, 8));
        assertEquals(0x0200, target.getLong(0));
        assertEquals(0x01FF, result.getLong(1));
    }

    @OnEachTransport
    @Row("ATOM-5")
    void misalignedAtomicIsInvalid(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isAtomic)) {
            Pair pair = rig.pair();
            MemoryRegion word = pair.b().memory;
            assertInvalidRequest(pair, verb.at(pair.a(), word.address() + 4, word.remoteKey()), "aligned");
        }
    }

    @OnEachTransport
    @Row("ATOM-6")
    void atomicResultMustBeEightBytes(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isAtomic)) {
            for (int length : new int[] {0, 7, 9}) {
                Pair pair = rig.pair();
                assertLocalFailure(
                        pair, verb.between(pair).sge(pair.a().memory, 0, length), LOC_LEN_ERR, "8 bytes", length);
                assertEquals(0, pair.b().memory.getLong(0));
            }
        }
    }

    @OnEachTransport
    @Row("ATOM-8")
    void atomicsOfManyQueuePairsOnOneWordEachSeeAValueOfTheirOwn(Rig rig) {
        End owner = rig.end(rig.second(), RC);
        List<End> clients = Stream.generate(
                        () -> rig.connect(rig.end(rig.open(), RC), rig.end(owner.pd, RC, config -> {}))
                                .a())
                .limit(3)
                .toList();
        for (int id = 0; id < 50; id++) {
            for (End client : clients) {
                client.post(client.fetchAndAdd(id, owner.memory, 1).sge(client.memory, 8L * id, 8));
            }
        }
        Set<Long> seen = new HashSet<>();
        for (End client : clients) {
            for (int id = 0; id < 50; id++) {
                client.sent(id);
                seen.add(client.memory.getLong(8L * id));
            }
        }
        assertEquals(150, seen.size());
        assertEquals(150, owner.memory.getLong(0));
    }
}
