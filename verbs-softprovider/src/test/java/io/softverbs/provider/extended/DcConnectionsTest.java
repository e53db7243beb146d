package io.softverbs.provider.extended;

import static io.softverbs.api.CompletionStatus.REM_ABORT_ERR;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairType.DC_INITIATOR;
import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.hex;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.Fault;
import io.softverbs.provider.Profile;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** The connections behind DC requests: at scale, under faults, and on the wire. */
class DcConnectionsTest {
    private static final int MANY = 1000;
    private static final int ROUNDS = 3;

    private static QueuePair initiator(End owner) {
        QueuePair qp = owner.pd.createQueuePair(
                QueuePairConfig.dcInitiator(owner.sends).maxSendRequests(ROUNDS));
        qp.activate();
        return qp;
    }

    private static void allowConnections(Rig rig, int count) {
        rig.options(options -> options.profile(Profile.DEFAULT.withLimit(Limit.MAX_DC_CONNECTIONS, count)));
    }

    @OnSimulation
    void oneInitiatorTalksToAThousandTargetsUnderLoss(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        End a = route.sender;
        List<QueuePair> targets = new ArrayList<>();
        for (int i = 0; i < MANY; i++) {
            targets.add(route.pd.createQueuePair(QueuePairConfig.dcTarget(route.receives, route.srq, i)));
            targets.get(i).activate();
        }
        rig.simulation().loss(0.05).duplication(0.05).reordering(0.05);
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < MANY; i++) {
                a.run(a.request(i, 8)
                        .fetchAndAdd(route.memory.address() + 8L * i, route.memory.remoteKey(), 1)
                        .toTarget(route.way, targets.get(i).number(), i));
                assertEquals(round, a.memory.getLong(0));
            }
        }
        rig.simulation().advance(Duration.ofSeconds(10));
        for (int i = 0; i < MANY; i++) {
            assertEquals(ROUNDS, route.memory.getLong(8L * i));
        }
        assertEquals(ROUNDS * MANY, a.counter("dc_connects"));
        assertTrue(rig.second().counters().get("atomic_replays") > 0);
    }

    @OnSimulation
    void aThousandInitiatorsTalkToOneTargetUnderLoss(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR, config -> config.maxSendRequests(ROUNDS * MANY));
        End a = route.sender;
        assertTrue(rig.second().limit(Limit.MAX_DC_CONNECTIONS) < MANY);
        rig.simulation().loss(0.05).duplication(0.05).reordering(0.05);
        for (int i = 0; i < MANY; i++) {
            QueuePair qp = initiator(a);
            for (int round = 0; round < ROUNDS; round++) {
                qp.postSend(route.aim(a.fetchAndAdd(i, route.memory, 1).sge(a.memory, 8L * (ROUNDS * i + round), 8)));
            }
        }
        for (int i = 0; i < ROUNDS * MANY; i++) {
            WorkCompletion completion = nextCompletion(a.sends);
            assertTrue(completion.isSuccess(), completion::toString);
        }
        rig.simulation().advance(Duration.ofSeconds(10));
        assertEquals(ROUNDS * MANY, route.memory.getLong(0));
        assertArrayEquals(
                LongStream.range(0, ROUNDS * MANY).toArray(),
                LongStream.range(0, ROUNDS * MANY)
                        .map(i -> a.memory.getLong(8 * i))
                        .sorted()
                        .toArray());
        assertTrue(route.receiverCounter("atomic_replays") > 0);
        assertEquals(
                route.receiverCounter("dc_connects"),
                route.receiverCounter("dc_disconnects") + route.receiverCounter("dc_evictions"));
    }

    @OnSimulation
    void aFullTargetMakesOthersWaitUntilAnInitiatorLeaves(Rig rig) {
        allowConnections(rig, 1);
        Route route = new Route(rig, DC_INITIATOR);
        End a = route.sender;
        route.post(a.send(1, 8));
        rig.settle();
        initiator(a).postSend(route.aim(a.fetchAndAdd(2, route.memory, 1)));
        // Longer than all retries take.
        rig.simulation().advance(Duration.ofSeconds(5));
        assertEmpty(a.sends);
        assertEquals(1, route.receiverCounter("dc_connects"));

        route.receive(100, 8);
        assertSuccess(a.sends, 1);
        assertSuccess(a.sends, 2);
        assertEquals(0, route.receiverCounter("dc_evictions"));
    }

    @OnSimulation
    void aTargetFreesTheStateAndTheReceiveOfAnInitiatorThatVanishes(Rig rig) {
        allowConnections(rig, 1);
        Route route = new Route(rig, DC_INITIATOR);
        rig.simulation()
                .inject(Fault.drop(packet -> packet.kind() == WirePacket.Kind.SEND)
                        .skip(1)
                        .times(1));
        route.receive(0, 8000);
        route.post(route.sender.send(1, 8000));
        rig.settle();
        route.sender.soft().kill();

        End heir = rig.end(rig.open(), DC_INITIATOR);
        heir.qp.activate();
        AddressHandle way =
                heir.pd.createAddressHandle(route.receiver.endpoint().addressVector());
        heir.run(heir.read(1, route.memory, 8).toTarget(way, route.receiver.number(), Route.KEY));
        assertEquals(6, rig.simulation().now().toSeconds());
        assertFailure(route.receives, 0, REM_ABORT_ERR, "vanished");
        assertEquals(1, route.receiverCounter("dc_evictions"));
    }

    @OnSimulation
    void aReplayOfAClosedConnectionRunsNothing(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        End a = route.sender;
        List<byte[]> recorded = new ArrayList<>();
        rig.simulation().onPacket(packet -> {
            if (packet.source().equals(a.device.gid())) {
                recorded.add(bytes(packet));
            }
        });
        route.receive(100, 8);
        route.receive(200, 8);
        route.run(a.fetchAndAdd(1, route.memory, 1));
        route.run(a.send(2, 8));
        route.nextMessage();
        rig.simulation().advance(Duration.ofSeconds(1));
        List<byte[]> connection = List.copyOf(recorded);
        assertEquals(4, connection.size());

        // Once with no connection open, and once beside a new one that has the same first PSN.
        for (int added = 1; added <= 2; added++) {
            connection.forEach(packet -> rig.simulation().forge(rig.first(), rig.second(), packet));
            rig.settle();
            assertEquals(added, route.memory.getLong(0));
            assertEmpty(route.receives);
            a.moveTo(RESET);
            a.qp.activate();
            route.run(a.fetchAndAdd(3, route.memory, 1));
        }
        assertEquals(3, route.memory.getLong(0));
        assertEquals(7, route.receiverCounter("drop_stale"));
    }

    @OnSimulation
    void anInitiatorThatLosesItsConnectionDoesNotSendAgainOnANewOne(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        rig.simulation()
                .inject(Fault.drop(packet -> packet.kind() == WirePacket.Kind.ATOMIC_RESPONSE)
                        .times(1));
        route.post(route.sender.fetchAndAdd(1, route.memory, 1));
        rig.settle();
        route.receiver.modify(new QueuePairAttributes().state(RESET));
        route.receiver.activate();
        route.sender.sendFailed(1, REM_ABORT_ERR, "no longer has the connection");
        assertEquals(1, route.memory.getLong(0));
    }

    @OnSimulation
    void theWireFormatIsTheDocumentedOne(Rig rig) {
        Route route = new Route(rig, DC_INITIATOR);
        List<ByteBuffer> wire = new ArrayList<>();
        rig.simulation().onPacket(packet -> wire.add(ByteBuffer.wrap(bytes(packet))));
        route.run(route.sender.write(1, route.memory, 4));
        rig.simulation().advance(Duration.ofMillis(11));
        assertEquals(
                List.of("0xd8 48", "0xd9 48", "0xca 44", "0xd1 28", "0xdb 48"),
                wire.stream()
                        .map(packet -> hex(packet.get(0) & 0xFF) + " " + packet.limit())
                        .toList());

        ByteBuffer connect = wire.get(0);
        assertEquals(List.of(0L, Route.KEY), List.of(connect.getLong(12), connect.getLong(32)));
        assertEquals(
                List.of(route.sender.qp.endpoint().psn(), route.sender.qp.number(), 4096 << 16 | 16, 4294),
                List.of(connect.getInt(8), connect.getInt(20), connect.getInt(40), connect.getInt(44)));
        assertEquals(connect.getLong(24), wire.get(1).getLong(24));
        assertEquals(
                1,
                wire.stream()
                        .skip(1)
                        .map(packet -> packet.getLong(12))
                        .distinct()
                        .count());
        assertEquals(route.memory.address(), wire.get(2).getLong(24));
    }

    private static byte[] bytes(WirePacket packet) {
        byte[] bytes = new byte[packet.bytes().remaining()];
        packet.bytes().get(0, bytes);
        return bytes;
    }
}
