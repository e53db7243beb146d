package io.softverbs.provider.extended;

import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.QueuePairConfig.Flag.CROSS_CHANNEL;
import static io.softverbs.api.QueuePairConfig.Flag.MANAGED_SEND;
import static io.softverbs.api.QueuePairType.DC_INITIATOR;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.XRC_SEND;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.Gid;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import java.nio.ByteBuffer;
import java.util.List;

/** The extended fields lie in the WQE where docs/wqe.md says, and the device obeys those bytes and not the request. */
class ExtendedWqeTest {
    /** Posts a request to a managed queue, and returns the ring, in which its WQE comes first. */
    private static ByteBuffer hold(Route route, SendRequest request) {
        route.post(request);
        return route.sender.soft().sendQueueMemory(route.sender.qp);
    }

    private static Route managed(Rig rig, QueuePairType type) {
        return new Route(rig, type, config -> config.maxLsoHeader(8).with(MANAGED_SEND, CROSS_CHANNEL));
    }

    private static void release(Rig rig, Route route) {
        new Route(rig, RC, config -> config.with(CROSS_CHANNEL))
                .post(new SendRequest().enableSends(route.sender.qp, 0));
    }

    @OnEachTransport
    void aLargeSendTakesItsMssAndHeaderFromTheWqe(Rig rig) {
        Route route = managed(rig, RC);
        route.sender.qp.selectLso(LsoRuleSet.REPLICATE);
        ByteBuffer ring = hold(route, route.sender.request(1, 3).largeSend(ByteBuffer.wrap(new byte[] {7, 8}), 100));
        assertEquals(0x0100000E, ring.getInt(0));
        assertEquals(route.sender.qp.number() << 8 | 3, ring.getInt(4));
        assertEquals(List.of(100, 0x00020708, 3), List.of(ring.getInt(16 + 4), ring.getInt(16 + 12), ring.getInt(32)));

        ring.putChar(16 + 6, (char) 2).put(16 + 14, (byte) 9);
        route.receive(0, 8);
        route.receive(8, 8);
        release(rig, route);
        assertArrayEquals(new byte[] {9, 8, 0, 0}, route.nextMessage());
        assertArrayEquals(new byte[] {9, 8, 0}, route.nextMessage());
    }

    @OnEachTransport
    void calcTakesItsOperationFromTheOpmod(Rig rig) {
        Route route = managed(rig, RC);
        route.sender.memory.put(7, new byte[] {6});
        route.sender.memory.put(23, new byte[] {3});
        ByteBuffer ring = hold(
                route,
                route.sender.send(1, 16).addSge(route.sender.memory, 16, 16).calc(CalcOperation.ADD, CalcType.INT));
        assertEquals(0x0100000A, ring.getInt(0));
        ring.put(0, (byte) 6);
        route.receive(0, 16);
        release(rig, route);
        assertEquals(6 ^ 3, route.nextMessage()[7]);
    }

    @OnEachTransport
    void aWaitTakesItsIndexFromTheWqe(Rig rig) {
        Route route = managed(rig, RC);
        ByteBuffer ring =
                hold(route, new SendRequest().waitFor(route.sender.receives, 5).signaled());
        assertEquals(List.of(0x0F, 4), List.of(ring.getInt(0), ring.getInt(16 + 8)));
        ring.putInt(16 + 8, -1);
        release(rig, route);
        route.sender.sent(0);
    }

    @OnInfiniBand
    void xrcTakesTheQueueNumberFromTheWqe(Rig rig) {
        Route route = managed(rig, XRC_SEND);
        ByteBuffer ring = hold(route, route.sender.send(1, 8));
        assertEquals(route.srq.number(), ring.getInt(16));
        ring.putInt(16, 1);
        release(rig, route);
        route.sender.sendFailed(1, REM_INV_REQ_ERR, "no SRQ 0x1");
    }

    @OnInfiniBand
    void dcTakesTheTargetAndItsKeyFromTheWqe(Rig rig) {
        Route route = managed(rig, DC_INITIATOR);
        ByteBuffer ring = hold(route, route.sender.send(1, 8));
        assertEquals(Route.KEY, ring.getLong(16));
        assertEquals(1 << 31 | route.receiver.number(), ring.getInt(16 + 8));
        assertEquals(rig.second().gid(), new Gid(ring.getLong(16 + 32), ring.getLong(16 + 40)));
        ring.putLong(16, 0xBAD);
        release(rig, route);
        route.sender.sendFailed(1, REM_ACCESS_ERR, "access key 0xbad");
    }
}
