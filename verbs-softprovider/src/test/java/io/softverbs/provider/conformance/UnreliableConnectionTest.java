package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.REMOTE_WRITE;
import static io.softverbs.api.CompletionStatus.LOC_QP_OP_ERR;
import static io.softverbs.api.MemoryWindow.Type.TYPE_2;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.assertDropped;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.assertOneWarning;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.MemoryWindow;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.Fault;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.Set;

/** UC: nothing is acknowledged, and a faulty message vanishes. */
class UnreliableConnectionTest {
    @OnInfiniBand
    @Row("UC-1")
    void sendsAndWritesWorkWithAndWithoutImmediates(Rig rig) {
        Pair pair = rig.pair(UC);
        for (Verb verb : Verb.on(rig, Verb::pushes)) {
            byte[] data = pattern(verb.ordinal(), 10_000);
            pair.a().memory.put(0, data);
            if (verb.needsReceive()) {
                pair.b().receive(2);
            }
            pair.a().run(verb.between(pair).sge(pair.a().memory, 0, data.length));
            if (verb.needsReceive()) {
                WorkCompletion completion = pair.b().received(2);
                assertEquals(data.length, completion.byteLength());
                assertEquals(verb == Verb.SEND ? 0 : Verb.IMMEDIATE, completion.immediate());
            }
            assertHolds(pair.b().memory, 0, data);
        }
    }

    @OnInfiniBand
    @Row("UC-1")
    void windowsAreBoundAndInvalidatedFromEitherEnd(Rig rig) {
        Pair pair = rig.pair(UC);
        End b = pair.b();
        MemoryWindow window = b.pd.allocateWindow(TYPE_2);
        int key = WindowsTest.bind(b, window, WindowBinding.of(b.memory, 0, 8, REMOTE_WRITE));
        b.run(new SendRequest().localInvalidate(key).signaled());
        key = WindowsTest.bind(b, window, WindowBinding.of(b.memory, 0, 8, REMOTE_WRITE));
        byte[] data = pair.a().fill(0, 8);
        pair.a().run(Verb.WRITE.at(pair.a(), b.memory.address(), key));
        assertHolds(b.memory, 0, data);
        b.receive(2);
        pair.a().run(pair.a().send(1, 0).invalidate(key));
        assertEquals(key, b.received(2).invalidatedKey());
        assertDropped(pair, Verb.WRITE.at(pair.a(), b.memory.address(), key), "drop_refused");
    }

    @OnInfiniBand
    @Row({"POST-10", "UC-1"})
    void readsAndAtomicsArePostedAndFail(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::fetches)) {
            Pair pair = rig.pair(UC);
            assertLocalFailure(pair, verb.between(pair), LOC_QP_OP_ERR, "UC", "cannot do");
        }
    }

    @OnInfiniBand
    @Row({"UC-2", "UC-3"})
    void messageThatFindsNoReceiveOrNoReadyPeerIsDroppedUnanswered(Rig rig) {
        Pair pair = rig.pair(UC);
        assertDropped(pair, Verb.SEND.between(pair), "drop_no_receive");
        assertDropped(pair, Verb.WRITE_IMM.between(pair), "drop_no_receive");
        assertDelivers(pair.a(), pair.b());
        StateRules.bring(pair.b().qp, INIT);
        pair.b().receive(2);
        assertDropped(pair, Verb.SEND.between(pair), "drop_qp_not_ready");
        pair.a().assertCounted(4, "packets_sent");
        pair.b().assertCounted(0, "packets_sent");
    }

    @OnInfiniBand
    @Row("UC-4")
    void forbiddenWriteIsDroppedAndKeepsTheReceive(Rig rig) {
        Pair pair = rig.pair(UC);
        End a = pair.a();
        End b = pair.b();
        a.fill(0, 8);
        b.receive(2);
        for (Verb verb : List.of(Verb.WRITE, Verb.WRITE_IMM)) {
            assertDropped(pair, verb.at(a, b.memory.address(), 0), "drop_refused");
            assertDropped(pair, verb.at(a, b.memory.address() - 1, b.memory.remoteKey()), "drop_refused");
        }
        b.qp.modify(attributes().access(Set.of()));
        assertDropped(pair, Verb.WRITE.between(pair), "drop_refused");
        assertEquals(0, b.memory.getLong(0));
        Outcomes.assertWarned(b.device, "belongs to no region", "before the start", "access flags");
        a.run(a.send(1, 8));
        b.received(2);
    }

    @OnInfiniBand
    @Row("UC-5")
    void messageLongerThanTheReceiveIsDroppedAndTheNextOneUsesIt(Rig rig) {
        Pair pair = rig.pair(UC);
        pair.b().receive(2, 0, 5000);
        assertDropped(pair, pair.a().send(1, 15_000), "drop_receive_too_small");
        assertOneWarning(pair.b(), "5000 bytes");
        pair.a().run(pair.a().send(1, 5000));
        assertEquals(5000, pair.b().received(2).byteLength());
    }

    @OnSimulation
    @Row("UC-6")
    void lostPacketDropsItsWholeMessageAndTheNextReusesTheReceive(Rig rig) {
        for (int lost = 0; lost < 3; lost++) {
            Pair pair = rig.pair(UC);
            pair.b().receive(2);
            rig.simulation().inject(Fault.drop(packet -> true).skip(lost).times(1));
            pair.a().run(pair.a().send(1, 10_000));
            pair.b().assertQuietIn(RTS);
            byte[] data = pair.a().fill(0, 9_000);
            pair.a().run(pair.a().send(1, 9_000));
            assertEquals(9_000, pair.b().received(2).byteLength());
            assertHolds(pair.b().memory, 0, data);
        }
    }

    @OnInfiniBand
    void receiveHeldByADroppedMessageIsFlushedFirst(Rig rig) {
        Pair pair = rig.pair(UC);
        pair.b().receive(1, 0, 4);
        pair.b().receive(2);
        assertDropped(pair, pair.a().send(1, 8), "drop_receive_too_small");
        pair.b().moveTo(ERR);
        assertFlushed(pair.b().receives, 1, 2);
    }
}
