package io.softverbs.provider.conformance;

import static io.softverbs.api.AsyncEvent.Type.COMM_EST;
import static io.softverbs.api.AsyncEvent.Type.PORT_ACTIVE;
import static io.softverbs.api.AsyncEvent.Type.PORT_ERR;
import static io.softverbs.api.AsyncEvent.Type.SQ_DRAINED;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairState.SQD;
import static io.softverbs.api.QueuePairState.SQE;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.conformance.Outcomes.impatient;
import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.function.IntFunction;

/** Asynchronous events, and the states SQD and SQE. */
class EventsTest {
    @OnEachTransport
    @Row("EV-3")
    void portEventsFollowThePort(Rig rig) {
        Device device = rig.first();
        SoftDevice.of(device).setPortActive(false);
        assertEvent(device, PORT_ERR, device, device.name());
        assertFalse(device.queryPort().active());
        SoftDevice.of(device).setPortActive(true);
        assertEvent(device, PORT_ACTIVE, device, device.name());
        assertTrue(device.queryPort().active());
        Pair pair = rig.pair();
        assertDelivers(pair.a(), pair.b());
    }

    @OnInfiniBand
    @Row("EV-3")
    void nothingPassesAPortThatIsDown(Rig rig) {
        Pair pair = rig.pair(impatient(), attributes());
        pair.a().soft().setPortActive(false);
        pair.a().post(Verb.WRITE.between(pair));
        pair.a().sendFailed(1, RETRY_EXC_ERR, "port is down");
        pair.b().assertCounted(0, "packets_received");
    }

    @OnInfiniBand
    @Row("EV-2")
    void firstPacketInRtrIsReportedOnUnreliableConnectionsToo(Rig rig) {
        End a = rig.end(rig.first(), UC);
        End b = rig.end(rig.second(), UC);
        StateRules.readyToReceive(b, a);
        a.qp.connect(b.qp.endpoint());
        assertDelivers(a, b);
        assertDelivers(a, b);
        b.raised(COMM_EST);
        b.assertQuietIn(RTR);
    }

    @OnInfiniBand
    @Row({"EV-4", "EV-5", "EV-7"})
    void drainFinishesStartedSendsAndHoldsTheOthers(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        a.post(a.send(1, 8));
        a.awaitRnrWaits(0);
        a.qp.modify(attributes().state(SQD).notifyWhenDrained(true));
        a.post(a.write(2, b.memory, 8));
        assertTrue(a.qp.isDraining());
        assertRefused(EINVAL, () -> a.moveTo(RTS), "draining");
        assertRefused(EINVAL, () -> a.moveTo(SQD), "draining");
        assertDelivers(b, a);
        a.assertQuietIn(SQD);
        b.receive(3);
        a.raised(SQ_DRAINED);
        assertFalse(a.qp.isDraining());
        a.sent(1);
        a.assertQuietIn(SQD);
        a.moveTo(RTS);
        a.sent(2);
    }

    @OnInfiniBand
    @Row("EV-7")
    void drainingQueuePairCanStillFailOrReset(Rig rig) {
        for (QueuePairState state : List.of(ERR, RESET)) {
            End a = rig.pair().a();
            a.post(a.send(1, 8));
            a.awaitRnrWaits(0);
            a.qp.modify(attributes().state(SQD).notifyWhenDrained(true));
            a.moveTo(state);
            assertFlushed(a.sends, 1, state == ERR ? 1 : 0);
            assertFalse(a.qp.isDraining());
            a.assertQuietIn(state);
        }
    }

    @OnEachTransport
    @Row({"EV-4", "EV-5", "EV-6"})
    void drainIsReportedOnlyOnRequestAndSendsWaitForRts(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        a.qp.modify(attributes().state(SQD).notifyWhenDrained(true));
        a.raised(SQ_DRAINED);
        a.moveTo(RTS);
        a.moveTo(SQD);
        assertFalse(a.qp.isDraining());
        a.post(Verb.READ.between(pair));
        assertDelivers(pair.b(), a);
        a.assertQuietIn(SQD);
        a.moveTo(RTS);
        a.sent(1);
    }

    @OnInfiniBand
    @Row({"EV-8", "EV-9"})
    void unreliableSendErrorStopsOnlyTheSendQueueUntilRts(Rig rig) {
        for (QueuePairType type : List.of(UC, UD)) {
            Pair pair = rig.pair(type);
            End a = pair.a();
            End b = pair.b();
            IntFunction<SendRequest> send = id -> type == UD ? a.sendTo(b, id, 8) : a.send(id, 8);
            a.receive(9);
            a.post(send.apply(1), BadEntry.PAST_END.spoil(a, send.apply(2)), send.apply(3));
            a.sent(1);
            a.sendFailed(2, LOC_PROT_ERR);
            a.post(send.apply(4));
            assertFlushed(a.sends, 3, 4, "SQE", "request 2");
            b.run(type == UD ? b.sendTo(a, 5, 8) : b.send(5, 8));
            a.received(9);
            a.assertQuietIn(SQE);
            a.moveTo(RTS);
            assertDelivers(a, b);
        }
    }

    @OnEachTransport
    @Row("EV-9")
    void reliableSendErrorLeadsToErrForGood(Rig rig) {
        Pair pair = rig.pair();
        assertLocalFailure(pair, BadEntry.PAST_END.spoil(pair.a(), pair.a().send(1, 8)), LOC_PROT_ERR);
        assertRefused(EINVAL, () -> pair.a().moveTo(RTS), "from ERR to RTS");
    }
}
