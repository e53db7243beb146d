package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionOpcode.RDMA_READ;
import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.LOC_QP_OP_ERR;
import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.SUCCESS;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairState.SQD;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.hex;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The queues are real memory: what the device finds there is what it does. */
class RingsTest {
    // Offsets in the first WQE of an RC queue: control segment, remote address segment, then inline or data segment.
    private static final int OPCODE = 3;
    private static final int REMOTE_ADDRESS = 16;
    private static final int DATA = 32;

    /** Posts the first request of a pair, lets the test change its WQE, and only then lets the device fetch it. */
    private static void tamper(End end, SendRequest request, Consumer<ByteBuffer> change) {
        end.moveTo(SQD);
        end.post(request);
        change.accept(end.soft().sendQueueMemory(end.qp));
        end.moveTo(RTS);
    }

    @OnEachTransport
    void deviceObeysAChangedInlineByte(Rig rig) {
        Adapter.lacks("the emulator's rings");
        Pair pair = rig.pair();
        tamper(
                pair.a(),
                Verb.WRITE.between(pair).inline(new byte[] {1, 2, 3}),
                ring -> ring.put(DATA + 4 + 1, (byte) 9));
        pair.a().sent(1);
        rig.settle();
        assertHolds(pair.b().memory, 0, new byte[] {1, 9, 3, 0});
    }

    @OnEachTransport
    void deviceObeysAChangedOpcodeAddressAndLength(Rig rig) {
        Adapter.lacks("the emulator's rings");
        Pair pair = rig.pair();
        byte[] data = pair.b().fill(16, 5);
        tamper(pair.a(), Verb.WRITE.between(pair), ring -> {
            assertEquals(0x08, ring.get(OPCODE));
            ring.put(OPCODE, (byte) 0x10)
                    .putLong(REMOTE_ADDRESS, ring.getLong(REMOTE_ADDRESS) + 16)
                    .put(DATA + 3, (byte) 5);
        });
        assertEquals(RDMA_READ, pair.a().sent(1).opcode());
        assertHolds(pair.a().memory, 0, Arrays.copyOf(data, 8));
    }

    @OnEachTransport
    void deviceFailsAWqeThatMakesNoSense(Rig rig) {
        Adapter.lacks("the emulator's rings");
        Pair pair = rig.pair();
        tamper(pair.a(), Verb.WRITE.between(pair), ring -> ring.put(OPCODE, (byte) 0x7F));
        pair.a().sendFailed(1, LOC_QP_OP_ERR, "overwritten", "0x7f");
    }

    @OnSimulation
    void noChangeToAWqeStopsTheDeviceOrLosesARequest(Rig rig) {
        SplittableRandom random = new SplittableRandom(6);
        Pair pair = rig.pair();
        End a = pair.a();
        Set<CompletionStatus> outcomes = EnumSet.noneOf(CompletionStatus.class);
        for (int round = 0; round < 1500; round++) {
            SendRequest request = Verb.values()[random.nextInt(Verb.values().length)].between(pair);
            pair.b().receive(3);
            tamper(
                    a,
                    request,
                    ring -> ring.put(random.nextInt(4) == 0 ? OPCODE : random.nextInt(64), (byte)
                            random.nextInt(random.nextBoolean() ? 0x28 : 256)));
            a.post(Verb.READ.between(pair).id(2));
            rig.settle();
            a.moveTo(ERR);
            WorkCompletion completion = nextCompletion(a.sends);
            outcomes.add(completion.status());
            assertEquals(2, completion.id() == 1 ? nextCompletion(a.sends).id() : completion.id());
            a.moveTo(RESET);
            pair.b().moveTo(RESET);
            rig.connect(a, pair.b());
        }
        assertTrue(
                outcomes.containsAll(List.of(SUCCESS, LOC_QP_OP_ERR, LOC_PROT_ERR, LOC_LEN_ERR, REM_ACCESS_ERR)),
                outcomes::toString);
        assertDelivers(a, pair.b());
    }

    @OnEachTransport
    void wqesOfVaryingSizeWrapAroundTheRing(Rig rig) {
        Adapter.lacks("the emulator's rings");
        Pair pair = rig.pair(
                RC,
                config -> config.maxSendRequests(2)
                        .maxReceiveRequests(2)
                        .maxInlineData(300)
                        .maxSendSges(20));
        End a = pair.a();
        SplittableRandom random = new SplittableRandom(5);
        int ring = a.soft().sendQueueMemory(a.qp).capacity();
        int position = 0;
        int straddling = 0;
        for (int id = 0; id < 100; id++) {
            boolean inline = id % 2 == 0;
            byte[] data = pattern(id, 1 + random.nextInt(inline ? 300 : 20));
            a.memory.put(0, data);
            pair.b().receive(id);
            a.post(inline ? a.send(id, 0).inline(data) : PostingTest.withEntries(a.send(id, 0), a, data.length));
            a.sent(id);
            assertEquals(data.length, pair.b().received(id).byteLength());
            assertHolds(pair.b().memory, 0, data);
            int bytes = 16 + (inline ? 4 + data.length : 16 * data.length);
            straddling += position + bytes > ring ? 1 : 0;
            position = (position + (bytes + 63 & -64)) % ring;
        }
        assertTrue(straddling > 5, straddling + " WQEs passed the ring's end");
    }

    @OnEachTransport(TransportKind.LOOP)
    void ringCountersPassSixteenBits(Rig rig) {
        Pair pair = rig.pair();
        SendRequest send = pair.a().send(0, 8);
        for (int id = 0; id < 70_000; id++) {
            pair.b().receive(id);
            pair.a().run(send.id(id));
            pair.b().received(id);
        }
        assertEquals(70_000, pair.a().counter("wqe_fetches"));
    }

    @OnEachTransport
    void reportedLimitsHoldTogether(Rig rig) {
        // A queue of the default profile's depth with these entries is 32 MiB, which the test below tries once.
        rig.options(options -> options.profile(Profile.DEFAULT.withLimit(Limit.MAX_QP_WR, 100)));
        for (QueuePairType type : rig.isIwarp() ? List.of(RC) : List.of(RC, UC, UD)) {
            useEveryLimit(rig, type);
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void defaultLimitsHoldTogether(Rig rig) {
        useEveryLimit(rig, RC);
    }

    private static void useEveryLimit(Rig rig, QueuePairType type) {
        int depth = rig.first().limit(Limit.MAX_QP_WR);
        int entries = rig.first().limit(Limit.MAX_SGE);
        byte[] inline = pattern(1, rig.first().limit(Limit.MAX_INLINE_DATA));
        Pair pair = rig.pair(
                type,
                config -> config.maxSendRequests(depth)
                        .maxReceiveRequests(depth)
                        .maxSendSges(entries)
                        .maxReceiveSges(entries)
                        .maxInlineData(inline.length));
        End a = pair.a();
        End b = pair.b();
        Supplier<SendRequest> send = () -> type == UD ? a.sendTo(b, 0, 0) : a.send(0, 0);
        SendRequest[] largest = {send.get().inline(inline), PostingTest.withEntries(send.get(), a, entries)};
        ReceiveRequest receive = new ReceiveRequest();
        IntStream.range(0, entries).forEach(i -> receive.addSge(b.memory, 20L * i, 20));
        a.memory.put(0, inline);
        a.moveTo(SQD);
        for (int id = 0; id < depth; id++) {
            b.qp.postReceive(receive.id(id));
            a.post(largest[id % 2].id(id));
        }
        a.moveTo(RTS);
        int grh = type == UD ? 40 : 0;
        for (int id = 0; id < depth; id++) {
            a.sent(id);
            assertEquals(
                    grh + (id % 2 == 0 ? inline.length : entries),
                    b.received(id).byteLength());
        }
        assertHolds(b.memory, grh, inline);
    }

    @OnEachTransport
    void namingTheOperationsRaisesTheLimitsToExactlyWhatTheQueryGives(Rig rig) {
        Adapter.lacks("the emulator's WQE layout");
        QueueSizes most = rig.first().queryQueueLimits(QueuePairConfig.of(RC).operations(Opcode.SEND));
        assertTrue(most.maxInlineData() > rig.first().limit(Limit.MAX_INLINE_DATA), most::toString);
        assertTrue(most.maxSendSges() > rig.first().limit(Limit.MAX_SGE), most::toString);
        assertRefused(
                EINVAL,
                () -> rig.end(
                        rig.first(),
                        RC,
                        config -> config.operations(Opcode.SEND).maxInlineData(most.maxInlineData() + 1)),
                most.maxInlineData());
        assertRefused(
                EINVAL,
                () -> rig.end(
                        rig.first(),
                        RC,
                        config -> config.operations(Opcode.SEND).maxSendSges(most.maxSendSges() + 1)),
                most.maxSendSges());
        Pair pair = rig.pair(
                RC,
                config -> config.operations(Opcode.SEND)
                        .maxInlineData(most.maxInlineData())
                        .maxSendSges(most.maxSendSges()));
        End a = pair.a();
        byte[] data = a.fill(0, most.maxInlineData());
        pair.b().receive(1);
        pair.b().receive(2);
        a.post(a.send(1, 0).inline(data), PostingTest.withEntries(a.send(2, 0), a, most.maxSendSges()));
        assertEquals(data.length, pair.b().received(1).byteLength());
        assertEquals(most.maxSendSges(), pair.b().received(2).byteLength());
        assertHolds(pair.b().memory, 0, data);
        assertRefused(EINVAL, () -> a.post(Verb.WRITE.between(pair)), "RDMA_WRITE", "operations");
    }

    @OnEachTransport
    void countersShowThatInlineDataSavesTheSecondDma(Rig rig) {
        for (boolean inline : new boolean[] {false, true}) {
            Pair pair = rig.pair();
            pair.b().receive(2);
            pair.a().run(pair.a().send(1, 48).inline(inline));
            pair.b().received(2);
            assertEquals(1, pair.a().counter("wqe_fetches"));
            assertEquals(inline ? 0 : 1, pair.a().counter("dma_reads"));
            assertEquals(inline ? 0 : 48, pair.a().counter("dma_read_bytes"));
            assertEquals(inline ? 48 : 0, pair.a().counter("inline_bytes"));
            assertEquals(48, pair.b().counter("dma_write_bytes"));
        }
        assertEquals(48, rig.first().counters().get("inline_bytes"));
    }

    @OnEachTransport
    void dumpsShowEachSegmentAndCompletion(Rig rig) {
        Adapter.lacks("the emulator's rings");
        Pair pair = rig.pair();
        End a = pair.a();
        MemoryRegion remote = pair.b().memory;
        a.post(Verb.READ.between(pair).id(41));
        rig.settle();
        a.moveTo(SQD);
        a.post(
                a.send(42, 0).inline(new byte[] {(byte) 0xAB, 0x01}).solicited(),
                Verb.FETCH_ADD.between(pair).id(43).fenced());
        a.receive(44, 8, 100);
        assertSays(
                a.qp.dump(),
                "RC QP " + hex(a.qp.number()) + " in SQD",
                "3 of 64 slots used",
                "id 41, finished",
                "id 42, waiting",
                "control   SEND",
                "solicited",
                "inline    2 bytes: ab01",
                "control   FETCH_ADD",
                "fence",
                "swap or add 7",
                "address " + hex(remote.address()) + ", rkey " + hex(remote.remoteKey()),
                "id 44",
                "100 bytes at " + hex(a.memory.address() + 8) + ", lkey " + hex(a.memory.localKey()));
        assertSays(a.sends.dump(), "1 of " + a.sends.capacity(), "request 41", "RDMA_READ, 8 bytes");
        SharedReceiveQueue srq = a.pd.createSharedReceiveQueue(4, 1);
        srq.postReceive(new ReceiveRequest().id(45).sge(a.memory, 0, 7));
        assertSays(srq.dump(), "1 of 4 posted", "id 45", "7 bytes at");
    }
}
