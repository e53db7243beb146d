package io.softverbs.provider.testing;

import static io.softverbs.provider.testing.Expect.uninterrupted;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;

/** Connects two existing queue pairs through the connection manager, which is the only way on iWARP. */
final class ManagedConnection {
    private ManagedConnection() {}

    /** The channels and ids stay open until their devices close. */
    static void connect(End a, End b, QueuePairAttributes forA, QueuePairAttributes forB) {
        EventChannel active = EventChannel.create(a.device);
        EventChannel passive = EventChannel.create(b.device);
        try (ConnectionId listener = passive.createId()) {
            listener.bind(0);
            listener.listen(1);
            ConnectionId id = active.createId();
            id.resolveAddress(listener.localAddress());
            expect(active, ConnectionEvent.Type.ADDR_RESOLVED);
            id.resolveRoute();
            expect(active, ConnectionEvent.Type.ROUTE_RESOLVED);
            id.connect(parameters(a, forA));
            expect(passive, ConnectionEvent.Type.CONNECT_REQUEST).id().accept(parameters(b, forB));
            expect(active, ConnectionEvent.Type.ESTABLISHED);
            expect(passive, ConnectionEvent.Type.ESTABLISHED);
        }
    }

    private static ConnectionParameters parameters(End end, QueuePairAttributes wanted) {
        ConnectionParameters parameters = new ConnectionParameters().queuePairNumber(end.qp.number());
        if (wanted.has(Field.MAX_QP_RD_ATOMIC)) {
            parameters.initiatorDepth(wanted.initiatorDepth());
        }
        if (wanted.has(Field.MAX_DEST_RD_ATOMIC)) {
            parameters.responderResources(wanted.responderResources());
        }
        return parameters;
    }

    private static ConnectionEvent expect(EventChannel channel, ConnectionEvent.Type type) {
        ConnectionEvent event = uninterrupted(() -> channel.awaitEvent(Expect.PATIENCE));
        assertNotNull(event, () -> "no " + type + " event came");
        assertEquals(type, event.type(), event.explanation());
        return event;
    }
}
