package io.softverbs.provider.conformance;

import static io.softverbs.api.AsyncEvent.Type.COMM_EST;
import static io.softverbs.api.CompletionOpcode.RDMA_WRITE;
import static io.softverbs.api.CompletionOpcode.RECEIVE;
import static io.softverbs.api.CompletionOpcode.RECEIVE_RDMA_WITH_IMM;
import static io.softverbs.api.CompletionOpcode.SEND;
import static io.softverbs.api.CompletionStatus.BAD_RESP_ERR;
import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.RNR_RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertAccessError;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.assertInvalidRequest;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.assertRemoteFailure;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.conformance.Outcomes.impatient;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Sends, writes and reads on a reliable connection whose link loses nothing. */
class ReliableTest {
    @OnEachTransport
    @Row({"RC-1", "RC-6"})
    void sendCompletesOnBothEnds(Rig rig) {
        Pair pair = rig.pair();
        byte[] data = pair.a().fill(0, 101);
        pair.b().receive(-2);
        WorkCompletion sent = pair.a().run(pair.a().send(Long.MIN_VALUE, 101));
        WorkCompletion received = pair.b().received(-2);
        assertEquals(SEND, sent.opcode());
        assertEquals(0, sent.byteLength());
        assertEquals("", sent.explanation());
        assertEquals(RECEIVE, received.opcode());
        assertEquals(101, received.byteLength());
        assertEquals(0, received.flags());
        assertHolds(pair.b().memory, 0, Arrays.copyOf(data, 200));
    }

    @OnEachTransport
    @Row("RC-2")
    void entriesAreGatheredAndScatteredInOrder(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        ByteBuffer message = ByteBuffer.allocate(12_004)
                .put(a.fill(30_000, 5_001))
                .put(a.fill(100, 3))
                .put(a.fill(9_000, 7_000));
        b.qp.postReceive(new ReceiveRequest()
                .id(1)
                .addSge(b.memory, 50_000, 1)
                .addSge(b.memory, 20_000, 9_000)
                .addSge(b.memory, 7, 4_000)
                .addSge(b.memory, 40_000, 10));
        a.run(a.send(2, 0).sge(a.memory, 30_000, 5_001).addSge(a.memory, 100, 3).addSge(a.memory, 9_000, 7_000));
        assertEquals(12_004, b.received(1).byteLength());
        ByteBuffer expected = ByteBuffer.allocate(End.MEMORY_BYTES)
                .put(50_000, message, 0, 1)
                .put(20_000, message, 1, 9_000)
                .put(7, message, 9_001, 3_003);
        assertHolds(b.memory, 0, expected.array());
    }

    @OnInfiniBand
    @Row("RC-3")
    void sendCarriesItsImmediateUnchanged(Rig rig) {
        Pair pair = rig.pair();
        for (int length : new int[] {0, 8, 10_000}) {
            for (int immediate : new int[] {0, Verb.IMMEDIATE}) {
                pair.b().receive(1);
                WorkCompletion sent = pair.a().run(pair.a().send(2, length).immediate(immediate));
                WorkCompletion received = pair.b().received(1);
                assertEquals(SEND, sent.opcode());
                assertTrue(sent.hasImmediate());
                assertEquals(RECEIVE, received.opcode());
                assertEquals(WorkCompletion.FLAG_IMMEDIATE, received.flags());
                assertEquals(immediate, received.immediate());
                assertEquals(length, received.byteLength());
            }
        }
    }

    @OnEachTransport
    @Row({"RC-4", "RC-6"})
    void writeUsesNoReceiveAndThePeerSeesNoCompletion(Rig rig) {
        Pair pair = rig.pair();
        byte[] data = pair.a().fill(0, 10_001);
        pair.b().receive(1);
        WorkCompletion sent = pair.a().run(pair.a().write(2, pair.b().memory, 10_001));
        assertEquals(RDMA_WRITE, sent.opcode());
        assertEquals(0, sent.byteLength());
        pair.b().assertQuietIn(RTS);
        assertHolds(pair.b().memory, 0, Arrays.copyOf(data, 10_100));
        pair.a().run(pair.a().send(3, 0));
        pair.b().received(1);
    }

    @OnEachTransport
    @Row("RC-5")
    void writeWithImmediateCompletesAReceiveAndLeavesItsBufferAlone(Rig rig) {
        Pair pair = rig.pair();
        End b = pair.b();
        for (int length : new int[] {0, 8, 10_000}) {
            MemoryRegion target = b.register(Math.max(1, length));
            byte[] data = pair.a().fill(0, length);
            b.receive(1, 0, 4);
            WorkCompletion sent = pair.a().run(pair.a().write(2, target, length).immediate(Verb.IMMEDIATE));
            WorkCompletion received = b.received(1);
            assertEquals(RDMA_WRITE, sent.opcode());
            assertEquals(RECEIVE_RDMA_WITH_IMM, received.opcode());
            assertEquals(WorkCompletion.FLAG_IMMEDIATE, received.flags());
            assertEquals(Verb.IMMEDIATE, received.immediate());
            assertEquals(length, received.byteLength());
            assertHolds(target, 0, data);
            assertEquals(0, b.memory.getLong(0));
        }
    }

    @OnEachTransport
    @Row("RC-7")
    void sendLongerThanTheReceiveFailsBothEnds(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isSend)) {
            for (int room : new int[] {0, 7, 9_999}) {
                Pair pair = rig.pair();
                pair.a().fill(0, room + 1);
                pair.b().receive(2, 0, room);
                SendRequest request = verb.between(pair).sge(pair.a().memory, 0, room + 1);
                pair.a().post(request);
                pair.b().receiveFailed(2, LOC_LEN_ERR, room + 1 + " bytes", room + " bytes");
                assertRemoteFailure(pair.a(), request, REM_INV_REQ_ERR, room + 1 + " bytes", room + " bytes");
                pair.b().assertQuietIn(ERR);
                assertEquals(0, pair.b().memory.getLong(room));
            }
        }
    }

    @OnEachTransport
    @Row("RC-8")
    void errorCompletionKeepsNothingOfTheLastOneInItsPlace(Rig rig) throws Exception {
        Pair pair = rig.pair();
        End b = pair.b();
        b.receive(1);
        b.receive(2);
        pair.a().run(Verb.WRITE_IMM.between(pair));
        WorkCompletion[] batch = {b.received(1)};
        b.moveTo(ERR);
        assertEquals(1, b.receives.poll(batch, Expect.PATIENCE));
        assertEquals(2, batch[0].id());
        assertEquals(WR_FLUSH_ERR, batch[0].status());
        assertEquals(b.qp.number(), batch[0].queuePairNumber());
        assertEquals(0, batch[0].flags());
        assertEquals(0, batch[0].byteLength());
    }

    @OnEachTransport
    @Row("RC-9")
    void eachQueueCompletesInPostOrder(Rig rig) {
        Pair pair = rig.pair();
        List<Verb> verbs = Verb.on(rig, verb -> true);
        Random random = new Random(9);
        List<Integer> receives = new ArrayList<>();
        for (int id = 0; id < 60; id++) {
            Verb verb = verbs.get(random.nextInt(verbs.size()));
            if (verb.needsReceive()) {
                pair.b().receive(id);
                receives.add(id);
            }
            pair.a()
                    .post(verb.between(pair)
                            .id(id)
                            .sge(pair.a().memory, 0, verb.isAtomic() ? 8 : random.nextInt(40_000)));
        }
        IntStream.range(0, 60).forEach(pair.a()::sent);
        receives.forEach(pair.b()::received);
    }

    @OnInfiniBand
    @Row({"RC-10", "POST-3"})
    void queuePairInRtrServesEveryOperation(Rig rig) {
        End b = serveInRtr(rig);
        assertEquals(RTR, b.qp.state());
    }

    @OnInfiniBand
    @Row("EV-2")
    void queuePairInRtrReportsTheFirstPacketOnce(Rig rig) {
        End b = serveInRtr(rig);
        b.raised(COMM_EST, "RTR");
        b.assertQuietIn(RTR);
    }

    private static End serveInRtr(Rig rig) {
        End a = rig.end(rig.first(), RC);
        End b = rig.end(rig.second(), RC);
        StateRules.readyToReceive(b, a);
        a.qp.connect(b.qp.endpoint());
        b.assertQuietIn(RTR);
        for (Verb verb : Verb.values()) {
            if (verb.needsReceive()) {
                b.receive(2);
            }
            a.run(verb.at(a, b.memory));
            if (verb.needsReceive()) {
                b.received(2);
            }
        }
        return b;
    }

    @OnInfiniBand
    @Row("RC-11")
    void peerThatIsNotReadyOrAbsentExhaustsTheRetries(Rig rig) {
        for (QueuePairState state : List.of(RESET, INIT, ERR)) {
            Pair pair = rig.pair(impatient(), attributes());
            StateRules.bring(pair.b().qp, state);
            pair.a().post(Verb.WRITE.between(pair));
            pair.a().sendFailed(1, RETRY_EXC_ERR, "2 tries");
            pair.a().assertQuietIn(ERR);
            pair.b().assertQuietIn(state);
            pair.b().assertCounted(2, "drop_qp_not_ready");
        }
        Pair pair = rig.pair(impatient(), attributes());
        pair.b().qp.close();
        pair.a().post(Verb.WRITE.between(pair));
        pair.a().sendFailed(1, RETRY_EXC_ERR, hex(pair.b().qp.number()));
    }

    @OnInfiniBand
    @Row("RC-12")
    void messageTakesOnePacketPerMtuAndPsnsWrap(Rig rig) {
        for (Mtu mtu : Mtu.values()) {
            QueuePairAttributes both =
                    attributes().pathMtu(mtu).sendPsn(0xFFFFFC).receivePsn(0xFFFFFC);
            Pair pair = rig.pair(both, both);
            for (int length : new int[] {0, 1, mtu.bytes(), mtu.bytes() + 1, 5 * mtu.bytes()}) {
                byte[] data = pair.a().fill(0, length);
                long before = pair.a().counter("packets_sent") - pair.a().counter("retransmits");
                pair.b().receive(1);
                pair.a().run(pair.a().send(2, length));
                assertEquals(length, pair.b().received(1).byteLength());
                assertHolds(pair.b().memory, 0, data);
                long packets = pair.a().counter("packets_sent") - pair.a().counter("retransmits") - before;
                assertEquals(Math.max(1, (length + mtu.bytes() - 1) / mtu.bytes()), packets);
            }
            pair.b().assertCounted(1, "psn_wraps");
            pair.b().assertQuietIn(RTS);
        }
    }

    @OnInfiniBand
    @Row("RC-15")
    void responderChecksStateThenPsnThenAccessFlagsThenResourcesThenKey(Rig rig) {
        // Each step mends the first fault of the step before.
        Function<Pair, SendRequest> badKey =
                pair -> Verb.WRITE_IMM.at(pair.a(), pair.b().memory.address(), 0);
        Pair pair =
                rig.pair(impatient().sendPsn(100), attributes().receivePsn(50).access(Set.of()));
        pair.b().moveTo(ERR);
        pair.a().post(badKey.apply(pair));
        pair.a().sendFailed(1, RETRY_EXC_ERR);
        rig.settle();
        pair.b().assertCounted(0, "drop_out_of_sequence");

        pair = rig.pair(impatient().sendPsn(100), attributes().receivePsn(50).access(Set.of()));
        pair.a().post(badKey.apply(pair));
        pair.a().sendFailed(1, RETRY_EXC_ERR);
        pair.b().assertQuietIn(RTS);
        assertTrue(pair.b().counter("drop_out_of_sequence") > 0);

        pair = rig.pair(attributes().rnrRetry(0), attributes().access(Set.of()));
        assertInvalidRequest(pair, badKey.apply(pair), "access flags");

        pair = rig.pair(attributes().rnrRetry(0), attributes());
        assertLocalFailure(pair, badKey.apply(pair), RNR_RETRY_EXC_ERR);
        pair = rig.pair(attributes(), attributes().responderResources(0));
        assertInvalidRequest(pair, Verb.READ.at(pair.a(), 0, 0), "max_dest_rd_atomic");

        pair = rig.pair();
        pair.b().receive(2);
        assertAccessError(pair, badKey.apply(pair), "rkey");
    }

    @OnInfiniBand
    @Row("RC-16")
    void packetFromAnotherPortIsDropped(Rig rig) {
        Adapter.lacks("a port with another address");
        Pair pair = rig.pair();
        End stranger = rig.end(rig.open(), RC);
        stranger.qp.connect(
                pair.b().qp.endpoint(), impatient().sendPsn(pair.b().qp.query().receivePsn()));
        stranger.fill(0, 8);
        stranger.post(stranger.write(1, pair.b().memory, 8));
        stranger.sendFailed(1, RETRY_EXC_ERR);
        pair.b().assertQuietIn(RTS);
        pair.b().assertCounted(2, "drop_wrong_source");
        assertEquals(0, pair.b().memory.getLong(0));
        assertDelivers(pair.a(), pair.b());
    }

    @OnInfiniBand
    @Row("RC-18")
    void writeWhosePacketsDisagreeWithThePeersMtuIsInvalid(Rig rig) {
        for (Mtu mtu : List.of(Mtu.MTU_256, Mtu.MTU_1024)) {
            Pair pair = rig.pair(attributes().pathMtu(mtu), attributes().pathMtu(Mtu.MTU_512));
            assertInvalidRequest(pair, pair.a().write(1, pair.b().memory, 1000), "MTU 512");
        }
    }

    @OnInfiniBand
    void readWhoseResponseDisagreesWithTheMtuIsABadResponse(Rig rig) {
        Pair pair = rig.pair(attributes().pathMtu(Mtu.MTU_512), attributes().pathMtu(Mtu.MTU_1024));
        assertLocalFailure(pair, pair.a().read(1, pair.b().memory, 2000), BAD_RESP_ERR, "MTU 512");
    }

    @OnInfiniBand
    @Row({"RETRY-1", "RETRY-3"})
    void sendWaitsForAReceiveForAsLongAsItTakes(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::needsReceive)) {
            Pair pair = rig.pair();
            byte[] data = pair.a().fill(0, 10_000);
            pair.a().post(verb.between(pair).sge(pair.a().memory, 0, 10_000));
            pair.a().awaitRnrWaits(8);
            pair.b().assertQuietIn(RTS);
            pair.b().receive(2);
            pair.a().sent(1);
            assertEquals(10_000, pair.b().received(2).byteLength());
            assertHolds(pair.b().memory, 0, data);
        }
    }

    @OnInfiniBand
    @Row("RETRY-2")
    void rnrRetryOfNGivesNPlusOneTries(Rig rig) {
        for (int retries = 0; retries <= 6; retries++) {
            Pair pair = rig.pair(attributes().rnrRetry(retries), attributes());
            assertLocalFailure(
                    pair, pair.a().send(1, 8), RNR_RETRY_EXC_ERR, retries + 1 + " tr", "rnr_retry " + retries);
            pair.b().assertCounted(retries + 1, "rnr_naks_sent");
        }
    }

    @OnInfiniBand
    @Row("RETRY-6")
    void retryCountOfNGivesNPlusOneTriesAndSevenIsFinite(Rig rig) {
        for (int retries : new int[] {0, 3, 7}) {
            Pair pair = rig.pair(impatient().retryCount(retries), attributes());
            pair.b().moveTo(ERR);
            pair.a().post(pair.a().send(1, 8));
            pair.a().sendFailed(1, RETRY_EXC_ERR, retries + 1 + " tr", "retry_cnt " + retries);
            pair.a().assertCounted(retries + 1, "packets_sent");
        }
    }
}
