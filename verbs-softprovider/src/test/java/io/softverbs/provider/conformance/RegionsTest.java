package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.Access.REMOTE_ATOMIC;
import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.Access.REMOTE_WRITE;
import static io.softverbs.api.Access.ZERO_BASED;
import static io.softverbs.api.CompletionOpcode.RECEIVE;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.REM_OP_ERR;
import static io.softverbs.api.Errno.EBUSY;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertAccessError;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.conformance.Outcomes.assertInvalidRequest;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.assertRemoteFailure;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.hex;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Set;
import java.util.stream.Stream;

/** Registration, and the checks of keys, rights and bounds on both ends. */
class RegionsTest {
    @OnEachTransport
    @Row("MR-1")
    void remoteChangeNeedsLocalWrite(Rig rig) {
        End end = rig.end(rig.first(), RC);
        assertRefused(EINVAL, () -> end.registerWith(8, REMOTE_WRITE), "REMOTE_WRITE", "LOCAL_WRITE");
        assertRefused(EINVAL, () -> end.registerWith(8, REMOTE_ATOMIC), "REMOTE_ATOMIC", "LOCAL_WRITE");
        assertEquals(Set.of(REMOTE_READ), end.registerWith(8, REMOTE_READ).access());
    }

    @OnEachTransport
    @Row("MR-2")
    void emptyRegionRegistersAndHoldsNoByte(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion empty = pair.b().register(0);
        assertEquals(0, empty.length());
        assertAccessError(pair, pair.a().read(1, empty, 1), "1 byte past the end");
    }

    @OnEachTransport
    @Row({"MR-3", "MR-4"})
    void sourceNeedsNoRightAndReceiveOnlyLocalWrite(Rig rig) {
        Pair pair = rig.pair();
        byte[] data = pattern(3, 32);
        MemoryRegion source = pair.a().pd.register(Adapter.buffer(data).asReadOnlyBuffer());
        MemoryRegion inbox = pair.b().registerWith(32, LOCAL_WRITE);
        pair.b().qp.postReceive(new ReceiveRequest().id(1).sge(inbox, 0, 32));
        pair.a().run(pair.a().send(2, 0).sge(source, 0, 32));
        pair.a().run(pair.a().write(3, pair.b().memory, 0).sge(source, 0, 32));
        pair.b().received(1);
        assertHolds(inbox, 0, data);
        assertHolds(pair.b().memory, 0, data);
    }

    @OnEachTransport
    @Row("MR-5")
    void badReceiveIsPostedAndFailsBothEndsWhenAMessageArrives(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isSend)) {
            for (BadEntry fault : BadEntry.values()) {
                Pair pair = rig.pair();
                pair.b().qp.postReceive(fault.spoil(pair.b(), new ReceiveRequest().id(2)));
                pair.b().assertQuietIn(RTS);
                SendRequest request = verb.between(pair);
                pair.a().post(request);
                pair.b().receiveFailed(2, LOC_PROT_ERR, fault.phrase);
                assertRemoteFailure(pair.a(), request, REM_OP_ERR, fault.phrase);
                pair.b().assertQuietIn(ERR);
            }
        }
    }

    @OnEachTransport
    @Row("MR-6")
    void receiveMayOverrunItsRegionIfTheMessageFits(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion inbox = pair.b().register(16);
        byte[] data = pair.a().fill(0, 16);
        pair.b().qp.postReceive(new ReceiveRequest().id(1).sge(inbox, 0, 4096));
        pair.a().run(pair.a().send(2, 16));
        pair.b().received(1);
        assertHolds(inbox, 0, data);
    }

    @OnEachTransport
    @Row("MR-7")
    void badSourceFailsLocallyAndSendsNothing(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::pushes)) {
            for (BadEntry fault : BadEntry.ofSources()) {
                Pair pair = rig.pair();
                long sent = pair.a().countSoFar("packets_sent");
                assertLocalFailure(pair, fault.spoil(pair.a(), verb.between(pair)), LOC_PROT_ERR, fault.phrase);
                pair.a().assertCounted(sent, "packets_sent");
            }
        }
    }

    @OnEachTransport
    @Row("MR-7")
    void badLastEntryOfALongMessageSendsNothing(Rig rig) {
        Pair pair = rig.pair();
        pair.a().fill(0, 20_000);
        SendRequest request = pair.a()
                .write(1, pair.b().memory, 20_000)
                .addSge(pair.a().memory.address(), 8, 0);
        assertLocalFailure(pair, request, LOC_PROT_ERR, "entry 2 of 2");
        assertHolds(pair.b().memory, 0, new byte[20_000]);
    }

    @OnEachTransport
    @Row("MR-8")
    void badResultBufferIsFoundWhenTheResponseArrives(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::fetches)) {
            for (BadEntry fault : BadEntry.values()) {
                Pair pair = rig.pair();
                assertLocalFailure(pair, fault.spoil(pair.a(), verb.between(pair)), LOC_PROT_ERR, fault.phrase);
                assertEquals(verb.isAtomic() ? 7 : 0, pair.b().memory.getLong(0), "the peer has run it");
            }
        }
    }

    @OnEachTransport
    @Row("MR-9")
    void unknownOrForeignRemoteKeyIsAnAccessError(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isRemote)) {
            Pair pair = pairWithReceive(rig);
            assertAccessError(pair, verb.at(pair.a(), pair.b().memory.address(), 0), "belongs to no region");
            MemoryRegion foreign = pair.b().memory;
            pair = pairWithReceive(rig);
            assertAccessError(pair, verb.at(pair.a(), foreign), "another protection domain");
            assertEquals(0, foreign.getLong(0));
        }
    }

    @OnEachTransport
    @Row("MR-10")
    void eachOperationNeedsItsOwnRightAndNoOther(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isRemote)) {
            Pair pair = pairWithReceive(rig);
            pair.b().receive(10);
            pair.a().run(verb.at(pair.a(), pair.b().registerWith(8, LOCAL_WRITE, verb.right)));
            Access[] others = Stream.of(End.allRights())
                    .filter(right -> right != verb.right)
                    .toArray(Access[]::new);
            MemoryRegion target = pair.b().registerWith(8, others);
            assertAccessError(pair, verb.at(pair.a(), target), "lacks " + verb.right);
            assertEquals(0, target.getLong(0));
        }
    }

    @OnEachTransport
    @Row("MR-11")
    void remoteRangeMustLieWhollyInside(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isRemote)) {
            // An atomic must stay aligned, or it would be invalid before it is out of bounds.
            int step = verb.isAtomic() ? 8 : 1;
            Pair pair = pairWithReceive(rig);
            MemoryRegion target = pair.b().memory;
            assertAccessError(
                    pair,
                    verb.at(pair.a(), target.address() - step, target.remoteKey()),
                    step + " byte",
                    "before the start");
            pair = pairWithReceive(rig);
            pair.b().receive(10);
            target = pair.b().memory;
            long lastWord = target.address() + target.length() - 8;
            pair.a().run(verb.at(pair.a(), lastWord, target.remoteKey()));
            assertAccessError(
                    pair, verb.at(pair.a(), lastWord + step, target.remoteKey()), step + " byte", "past the end");
        }
    }

    @OnEachTransport
    void addressesThatWrapAroundMissTheRegion(Rig rig) {
        for (long address : new long[] {-4, Long.MAX_VALUE - 3, Long.MIN_VALUE}) {
            Pair pair = rig.pair();
            assertAccessError(
                    pair, Verb.WRITE.at(pair.a(), address, pair.b().memory.remoteKey()), hex(address));
        }
    }

    @OnInfiniBand
    @Row("MR-12")
    void queuePairMustAllowTheOperationToo(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isRemote)) {
            Set<Access> others = EnumSet.of(REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC);
            others.remove(verb.right);
            Pair pair = rig.pair(attributes(), attributes().access(others));
            pair.b().receive(9);
            assertInvalidRequest(pair, verb.between(pair), "access flags", verb.right);
        }
    }

    @OnEachTransport
    @Row("MR-13")
    void addressesCountFromZeroOrFromTheChosenAddress(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion zeroBased = pair.b().pd.register(Adapter.bufferFor(0, 64), LOCAL_WRITE, REMOTE_WRITE, ZERO_BASED);
        MemoryRegion atTheTop = pair.b().pd.register(Adapter.bufferFor(-64, 64), -64L, LOCAL_WRITE, REMOTE_WRITE);
        byte[] data = pattern(13, 8);
        MemoryRegion source = pair.a().pd.register(Adapter.bufferFor(0x1000, 8).put(0, data), 0x1000L);
        assertEquals(0, zeroBased.address());
        assertEquals(-64, atTheTop.address());
        pair.a()
                .run(Verb.WRITE
                        .at(pair.a(), 16, zeroBased.remoteKey())
                        .clearSges()
                        .addSge(0x1000, 8, source.localKey()));
        pair.a().run(Verb.WRITE.at(pair.a(), -8, atTheTop.remoteKey()).sge(source, 0, 8));
        assertHolds(zeroBased, 16, data);
        assertHolds(atTheTop, 56, data);
        assertRefused(EINVAL, () -> pair.b().pd.register(Adapter.buffer(64), -63L), "address space");
    }

    @OnEachTransport
    @Row("MR-14")
    void deregisteringUnderRunningReadsFailsOneAndStopsAllWrites(Rig rig) {
        Pair pair = rig.pair();
        int length = 1 << 20;
        MemoryRegion source = pair.b().register(length);
        source.put(0, pattern(14, length));
        ByteBuffer buffer = Adapter.buffer(length);
        MemoryRegion sink = pair.a().pd.register(buffer, LOCAL_WRITE);
        SendRequest read = pair.a().read(0, source, 0).sge(sink, 0, length);
        for (int id = 0; id < 8; id++) {
            pair.a().post(read.id(id));
        }
        sink.close();
        buffer.put(0, new byte[length]);
        // The device may have outrun the test, so one more makes sure that a read meets the closed region.
        pair.a().post(read.id(8));
        WorkCompletion completion;
        do {
            completion = nextCompletion(pair.a().sends);
        } while (completion.isSuccess());
        assertEquals(LOC_PROT_ERR, completion.status());
        assertSays(completion.explanation(), "deregistered");
        assertFlushed(pair.a().sends, completion.id() + 1, 8);
        rig.settle();
        assertEquals(ByteBuffer.allocate(length), buffer);
    }

    @OnEachTransport
    @Row("MR-15")
    void trafficObeysReregisteredRights(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion target = pair.b().registerWith(8, LOCAL_WRITE, REMOTE_WRITE);
        pair.a().run(Verb.WRITE.at(pair.a(), target));
        target.reregister(Set.of(REMOTE_READ));
        assertEquals(Set.of(REMOTE_READ), target.access());
        pair.a().run(Verb.READ.at(pair.a(), target));
        assertAccessError(pair, Verb.WRITE.at(pair.a(), target), "lacks REMOTE_WRITE");
    }

    @OnEachTransport
    @Row("MR-15")
    void trafficObeysAReregisteredDomain(Rig rig) {
        Pair old = rig.pair();
        Pair current = rig.pair();
        MemoryRegion target = old.b().memory;
        target.reregister(current.b().pd);
        assertSame(current.b().pd, target.protectionDomain());
        current.a().run(Verb.READ.at(current.a(), target));
        assertAccessError(old, Verb.READ.at(old.a(), target), "another protection domain");
        old.b().qp.close();
        old.b().pd.close();
        current.b().qp.close();
        current.b().memory.close();
        assertRefused(EBUSY, current.b().pd::close, "region");
    }

    @OnEachTransport
    @Row("MR-15")
    void trafficObeysReregisteredMemory(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion target = pair.b().registerWith(8, REMOTE_READ);
        long oldAddress = target.address();
        byte[] data = pattern(15, 32);
        target.reregister(Adapter.buffer(data));
        assertEquals(32, target.length());
        pair.a().run(pair.a().read(1, target, 32));
        assertHolds(pair.a().memory, 0, data);
        assertAccessError(pair, Verb.READ.at(pair.a(), oldAddress, target.remoteKey()), "before the start");
    }

    @OnEachTransport
    @Row({"MR-16", "MR-17"})
    void refusedReregistrationLeavesTheRegionAsItWas(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion target = pair.b().memory;
        assertRefused(EINVAL, () -> target.reregister(Set.of(REMOTE_WRITE)), "LOCAL_WRITE");
        assertRefused(EINVAL, () -> target.reregister(ByteBuffer.allocateDirect(0)), "0");
        assertRefused(EINVAL, () -> target.reregister(pair.a().pd), "device");
        assertEquals(Set.of(End.allRights()), target.access());
        byte[] data = pair.a().fill(0, End.MEMORY_BYTES);
        pair.a().run(pair.a().write(1, target, End.MEMORY_BYTES));
        assertHolds(target, 0, data);
        target.close();
    }

    @OnEachTransport
    @Row("ZERO-1")
    void emptySendConsumesAReceive(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(1);
        pair.b().qp.postReceive(new ReceiveRequest().id(2));
        for (int id = 1; id <= 2; id++) {
            pair.a().run(new SendRequest().id(id).send().signaled());
            WorkCompletion completion = pair.b().received(id);
            assertEquals(RECEIVE, completion.opcode());
            assertEquals(0, completion.byteLength());
        }
    }

    @OnEachTransport
    @Row("ZERO-2")
    void emptyEntryIsSkippedUnchecked(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        byte[] data = a.fill(0, 16);
        b.qp.postReceive(new ReceiveRequest()
                .id(1)
                .addSge(1, 0, 2)
                .addSge(b.memory, 0, 4)
                .addSge(3, 0, 4)
                .addSge(b.memory, 4, 12));
        a.run(a.send(2, 8).addSge(5, 0, 6).addSge(a.memory, 8, 8).addSge(7, 0, 8));
        assertEquals(16, b.received(1).byteLength());
        assertHolds(b.memory, 0, data);
    }

    @OnEachTransport
    @Row("ZERO-3")
    void emptyReadOrWriteNeedsNoKey(Rig rig) {
        Pair pair = rig.pair();
        pair.b().qp.postReceive(new ReceiveRequest().id(2));
        for (Verb verb : Verb.on(rig, verb -> verb.isRemote() && !verb.isAtomic())) {
            assertEquals(
                    0, pair.a().run(verb.at(pair.a(), 0xBAD, 0xBAD).clearSges()).byteLength());
        }
        if (rig.first().supports(Capability.WRITE_WITH_IMM)) {
            WorkCompletion completion = pair.b().received(2);
            assertEquals(0, completion.byteLength());
            assertEquals(Verb.IMMEDIATE, completion.immediate());
        }
        pair.b().assertQuietIn(RTS);
    }

    private static Pair pairWithReceive(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(9);
        return pair;
    }
}
