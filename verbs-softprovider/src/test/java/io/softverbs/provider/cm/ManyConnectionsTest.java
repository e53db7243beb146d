package io.softverbs.provider.cm;

import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.DISCONNECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.provider.testing.Expect.PATIENCE;
import static io.softverbs.provider.testing.Expect.uninterrupted;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.sim.Simulation;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One thread opens many connections at once, passes a message each way on each, and closes them. */
class ManyConnectionsTest {
    private static final int SLOT = 16;

    private final List<ConnectionId> accepted = new ArrayList<>();
    private CmPeer client;
    private CmPeer server;
    private int count;

    @OnEachTransport
    void aThousandAtOnce(Rig rig) {
        openUseAndClose(rig.first(), rig.second());
    }

    @Test
    void aThousandOnSimulatedIwarp() {
        try (Simulation simulation = new Simulation(1)) {
            openUseAndClose(simulation.open("iwarp"), simulation.open("iwarp"));
        }
    }

    private void openUseAndClose(Device active, Device passive) {
        meet(active, passive, 1000);
        List<ConnectionId> ids = open();
        ids.forEach(id -> send(client, id));
        awaitMessages(server);
        accepted.forEach(id -> send(server, id));
        awaitMessages(client);
        close(ids);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void aFifthOfAllPacketsMayBeLost(long seed) {
        try (Simulation simulation = new Simulation(seed)) {
            simulation.loss(0.2).duplication(0.05).reordering(0.05);
            meet(simulation.open("roce"), simulation.open("roce"), 300);
            List<ConnectionId> ids = open();
            assertTrue(client.device.counters().get("cm_resends") > count / 10);
            assertTrue(server.device.counters().get("cm_resends") > count / 10);
            close(ids);
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void aClosingDeviceTellsEveryPeer(Rig rig) {
        meet(rig.first(), rig.second(), 1000);
        open();
        client.device.close();
        awaitAll(server, DISCONNECTED, event -> event.id().close());
    }

    private void meet(Device active, Device passive, int connections) {
        client = new CmPeer(active);
        server = new CmPeer(passive);
        count = connections;
    }

    private List<ConnectionId> open() {
        try (ConnectionId listener = server.listen()) {
            List<ConnectionId> ids = IntStream.range(0, count)
                    .mapToObj(number -> prepare(client, client.aimAt(listener), number))
                    .toList();
            for (ConnectionId id : ids) {
                byte[] number =
                        ByteBuffer.allocate(4).putInt((Integer) id.context()).array();
                id.connect(new ConnectionParameters().privateData(number).timeout(PATIENCE));
            }
            int established = 0;
            while (established < count) {
                ConnectionEvent event = uninterrupted(() -> server.channel.awaitEvent(PATIENCE));
                assertNotNull(event, established + " established of " + accepted.size() + " accepted");
                if (event.type() == CONNECT_REQUEST) {
                    int number =
                            ByteBuffer.wrap(event.parameters().privateData()).getInt();
                    accepted.add(prepare(server, server.equip(event.id()), number));
                    event.id().accept(new ConnectionParameters().timeout(PATIENCE));
                } else {
                    assertEquals(ESTABLISHED, event.type(), event::toString);
                    established++;
                }
            }
            awaitAll(
                    client,
                    ESTABLISHED,
                    event -> assertEquals(RTS, event.id().queuePair().state()));
            assertEquals(count, accepted.size());
            return ids;
        }
    }

    private static ConnectionId prepare(CmPeer party, ConnectionId id, int number) {
        id.setContext(number);
        id.queuePair().postReceive(new ReceiveRequest().id(number).sge(party.memory, (long) SLOT * number, Long.BYTES));
        return id;
    }

    private static void send(CmPeer party, ConnectionId id) {
        int number = (Integer) id.context();
        long offset = (long) SLOT * number + Long.BYTES;
        party.memory.putLong(offset, number + 1);
        id.queuePair().postSend(new SendRequest().send().sge(party.memory, offset, Long.BYTES));
    }

    private void awaitMessages(CmPeer party) {
        for (int i = 0; i < count; i++) {
            WorkCompletion completion = Expect.nextCompletion(party.cq);
            assertTrue(completion.isSuccess(), completion::toString);
            assertEquals(completion.id() + 1, party.memory.getLong(SLOT * completion.id()));
        }
    }

    private void close(List<ConnectionId> ids) {
        ids.forEach(ConnectionId::disconnect);
        for (CmPeer party : List.of(server, client)) {
            awaitAll(party, DISCONNECTED, event -> event.id().close());
            party.channel.close();
            party.cq.close();
        }
    }

    private void awaitAll(CmPeer party, ConnectionEvent.Type type, Consumer<ConnectionEvent> action) {
        Set<ConnectionId> seen = new HashSet<>();
        while (seen.size() < count) {
            ConnectionEvent event = party.expect(type);
            assertTrue(seen.add(event.id()), event::toString);
            action.accept(event);
        }
    }
}
