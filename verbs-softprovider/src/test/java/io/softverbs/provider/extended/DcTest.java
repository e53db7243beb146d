package io.softverbs.provider.extended;

import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.DC_INITIATOR;
import static io.softverbs.api.QueuePairType.DC_TARGET;
import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertNoEvent;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Access;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import java.nio.ByteBuffer;
import java.util.List;

/** The dynamically connected transport, as its user sees it. */
class DcTest {
    @OnInfiniBand
    void everyOperationReachesTheTargetThatItNames(Rig rig) {
        Route first = new Route(rig, DC_INITIATOR);
        Route second = new Route(rig, DC_INITIATOR);
        End a = first.sender;
        byte[] data = a.fill(0, 9000);
        int id = 0;
        for (Route to : List.of(first, second, first)) {
            long word = to.memory.address() + 30_000;
            to.receive(10_000, 9000);
            to.receive(20_000, 0);
            for (SendRequest request : List.of(
                    a.send(id++, 9000).immediate(5),
                    a.write(id++, to.memory, 9000).immediate(6),
                    a.read(id++, to.memory, 0).sge(a.memory, 10_000, 9000),
                    a.request(id++, 0)
                            .compareAndSwap(word, to.memory.remoteKey(), 0, 10)
                            .sge(a.memory, 20_000, 8),
                    a.request(id++, 0)
                            .fetchAndAdd(word, to.memory.remoteKey(), 1)
                            .sge(a.memory, 20_000, 8))) {
                a.post(request.toTarget(first.way, to.receiver.number(), Route.KEY));
            }
        }
        for (int i = 0; i < id; i++) {
            a.sent(i);
        }
        for (Route to : List.of(first, second, first)) {
            WorkCompletion arrival = assertSuccess(to.receives, 10_000);
            assertEquals(
                    List.of(to.receiver.number(), a.qp.number(), a.qp.endpoint().lid(), 5),
                    List.of(
                            arrival.queuePairNumber(),
                            arrival.sourceQueuePair(),
                            arrival.sourceLid(),
                            arrival.immediate()));
            assertEquals(6, assertSuccess(to.receives, 20_000).immediate());
            assertHolds(to.memory, 0, data);
            assertHolds(to.memory, 10_000, data);
        }
        assertHolds(a.memory, 10_000, data);
        assertEquals(
                List.of(12L, 11L, 11L),
                List.of(first.memory.getLong(30_000), second.memory.getLong(30_000), a.memory.getLong(20_000)));
    }

    @OnInfiniBand
    void aRequestWaitsForThoseToAnEarlierTarget(Rig rig) {
        Route slow = new Route(rig, DC_INITIATOR);
        Route ready = new Route(rig, DC_INITIATOR);
        End a = slow.sender;
        ready.receive(0, 8);
        slow.post(a.send(1, 8));
        a.post(a.send(2, 8).toTarget(slow.way, ready.receiver.number(), Route.KEY));
        rig.await("an RNR wait", () -> a.counter("rnr_waits") > 1);
        assertEquals(0, ready.receiverCounter("packets_received"));
        slow.receive(0, 8);
        a.sent(1);
        a.sent(2);
    }

    /** Asserts that a request fails and flushes the next, and that after a reset the same two ends work again. */
    private static void assertFailsAndRecovers(
            Route route, SendRequest request, CompletionStatus status, Object... phrases) {
        End a = route.sender;
        long before = route.memory.getLong(0);
        a.post(request.id(1), route.aim(a.fetchAndAdd(2, route.memory, 1)));
        a.sendFailed(1, status, phrases);
        a.sendFailed(2, WR_FLUSH_ERR);
        assertEquals(ERR, a.qp.state());
        assertEquals(RTR, route.receiver.state());

        a.moveTo(RESET);
        a.qp.activate();
        route.run(a.fetchAndAdd(3, route.memory, 1));
        assertEquals(before + 1, route.memory.getLong(0));
    }

    @OnInfiniBand
    void aWrongKeyRunsNothingEvenOnAnOpenConnection(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        End a = route.sender;
        for (long wrong : new long[] {Route.KEY ^ 1, Route.KEY ^ 1L << 63}) {
            SendRequest request =
                    a.fetchAndAdd(1, route.memory, 100).toTarget(route.way, route.receiver.number(), wrong);
            assertFailsAndRecovers(route, request, REM_ACCESS_ERR, "access key", hex(wrong));
            assertEvent(rig.second(), AsyncEvent.Type.DCT_KEY_VIOLATION, route.receiver, hex(a.qp.number()));
        }
        assertEquals(2, route.receiverCounter("dc_key_violations"));
    }

    @OnInfiniBand
    void aRefusedRequestFailsTheInitiatorAndTheTargetServesOn(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        End a = route.sender;
        MemoryRegion readOnly = route.pd.register(ByteBuffer.allocate(8), Access.REMOTE_READ);
        assertFailsAndRecovers(route, route.aim(a.write(1, readOnly, 8)), REM_ACCESS_ERR, "REMOTE_WRITE");
        assertEvent(rig.second(), AsyncEvent.Type.DCT_ACCESS_ERR, route.receiver, "REMOTE_WRITE");

        SendRequest misaligned = a.request(1, 8).fetchAndAdd(route.memory.address() + 4, route.memory.remoteKey(), 1);
        assertFailsAndRecovers(route, route.aim(misaligned), REM_INV_REQ_ERR, "aligned");
        assertEvent(rig.second(), AsyncEvent.Type.DCT_REQ_ERR, route.receiver, "aligned");

        route.receive(100, 4);
        assertFailsAndRecovers(route, route.aim(a.send(1, 8)), REM_INV_REQ_ERR, "does not fit");
        assertFailure(route.receives, 100, LOC_LEN_ERR);
        assertNoEvent(rig.second());
    }

    @OnSimulation
    void anUnknownTargetExhaustsTheRetries(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        assertFailsAndRecovers(
                route,
                route.sender.send(1, 8).toTarget(route.way, 5, Route.KEY),
                RETRY_EXC_ERR,
                "8 tries",
                "no QP 0x5");
    }

    @OnInfiniBand
    void aTargetWithASmallerMtuRefuses(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        route.receiver.modify(new QueuePairAttributes().state(RESET));
        route.receiver.activate(new QueuePairAttributes().pathMtu(Mtu.MTU_256));
        route.post(route.sender.send(1, 8));
        route.sender.sendFailed(1, REM_INV_REQ_ERR, "MTU");
    }

    @OnInfiniBand
    void eachHalfHasOnlyItsOwnQueuesStatesAndFields(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        End a = route.sender;
        assertRefused(EINVAL, () -> a.post(a.send(1, 8)), "needs the field DC_TARGET");
        assertRefused(EINVAL, () -> a.post(a.send(1, 8).to(route.way, 2, 3)), "DATAGRAM_DESTINATION");
        assertRefused(EINVAL, () -> a.receive(1), "no receive queue");
        assertRefused(EINVAL, () -> route.receiver.postSend(new SendRequest().send()), "no send queue");
        assertRefused(EINVAL, () -> route.receiver.modify(new QueuePairAttributes().state(RTS)), "cannot move");
        End plain = rig.pair().a();
        assertRefused(EINVAL, () -> plain.post(plain.send(1, 8).toTarget(route.way, 2, 3)), "DC_TARGET", "RC");
        assertRefused(
                EINVAL,
                () -> route.pd.createQueuePair(QueuePairConfig.of(DC_TARGET).receiveCq(route.receives)),
                "shared receive queue");

        QueuePair fresh = route.pd.createQueuePair(QueuePairConfig.dcTarget(route.receives, route.srq, 1));
        assertRefused(EINVAL, fresh::number, "RTR");
        assertRefused(EINVAL, () -> fresh.connect(a.qp.endpoint()), "activate()");
    }
}
