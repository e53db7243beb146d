package io.softverbs.provider.testing;

import static io.softverbs.api.cm.ConnectionEvent.Type.ADDR_RESOLVED;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.api.cm.ConnectionEvent.Type.ROUTE_RESOLVED;
import static io.softverbs.provider.testing.Expect.PATIENCE;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertReports;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.pattern;
import static io.softverbs.provider.testing.Expect.uninterrupted;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;

/** A program that uses the event form of the connection manager: a channel, and what its queue pairs need. */
public final class CmPeer {
    public final Device device;
    public final EventChannel channel;
    public final ProtectionDomain pd;
    public final CompletionQueue cq;
    public final MemoryRegion memory;

    /** The two ids of a connection. */
    public record Ids(ConnectionId active, ConnectionId passive) {}

    public CmPeer(Device device) {
        this.device = device;
        channel = EventChannel.create(device);
        pd = device.allocateProtectionDomain();
        cq = device.createCompletionQueue(4096);
        memory = pd.register(ByteBuffer.allocateDirect(16 * 1024), End.allRights());
    }

    /** Waits for the next event, and asserts its type and what it says. */
    public ConnectionEvent expect(ConnectionEvent.Type type, Object... phrases) {
        ConnectionEvent event = uninterrupted(() -> channel.awaitEvent(PATIENCE));
        assertNotNull(event, () -> "no " + type + " came");
        assertEquals(type, event.type(), event::toString);
        assertReports(event.explanation(), phrases);
        return event;
    }

    /** Returns an event that is queued now, or null. */
    public ConnectionEvent poll() {
        return uninterrupted(() -> channel.awaitEvent(Duration.ZERO));
    }

    public ConnectionId listen() {
        return listen(PortSpace.TCP, 0);
    }

    public ConnectionId listen(PortSpace space, int backlog) {
        ConnectionId listener = channel.createId(space);
        listener.listen(backlog);
        return listener;
    }

    /** Resolves an id's address and route. */
    public ConnectionId route(ConnectionId id, ServiceAddress remote) {
        id.resolveAddress(remote);
        assertSame(id, expect(ADDR_RESOLVED).id());
        id.resolveRoute();
        assertSame(id, expect(ROUTE_RESOLVED).id());
        return id;
    }

    /** Gives an id a small queue pair of the type that its port space takes. */
    public ConnectionId equip(ConnectionId id) {
        QueuePairConfig config =
                id.portSpace() == PortSpace.TCP ? QueuePairConfig.reliable(cq) : QueuePairConfig.datagram(cq);
        id.createQueuePair(pd, config.maxSendRequests(4).maxReceiveRequests(4));
        return id;
    }

    /** Returns an id that is ready to connect to a listener. */
    public ConnectionId aimAt(ConnectionId listener) {
        return equip(route(channel.createId(listener.portSpace()), listener.localAddress()));
    }

    /** Returns an id that has begun to connect to a listener. */
    public ConnectionId dial(ConnectionId listener, ConnectionParameters parameters) {
        ConnectionId id = aimAt(listener);
        id.connect(parameters);
        return id;
    }

    public ConnectionId dial(ConnectionId listener) {
        return dial(listener, new ConnectionParameters());
    }

    /** Waits for a request, and returns its id with a queue pair. */
    public ConnectionId takeRequest() {
        return equip(expect(CONNECT_REQUEST).id());
    }

    public Ids connectTo(CmPeer server) {
        return connectTo(server, new ConnectionParameters(), new ConnectionParameters());
    }

    /** Connects to a new listener of another party, and takes the events of both up to ESTABLISHED. */
    public Ids connectTo(CmPeer server, ConnectionParameters connecting, ConnectionParameters accepting) {
        try (ConnectionId listener = server.listen()) {
            ConnectionId active = dial(listener, connecting);
            ConnectionId passive = server.takeRequest();
            passive.accept(accepting);
            assertSame(active, expect(ESTABLISHED).id());
            assertSame(passive, server.expect(ESTABLISHED).id());
            return new Ids(active, passive);
        }
    }

    /** Posts a receive into the first kilobyte of the memory. */
    public void receive(ConnectionId id, long requestId) {
        id.queuePair().postReceive(new ReceiveRequest().id(requestId).sge(memory, 0, 1024));
    }

    /** Asserts that a message passes from one of this party's ids to one of another's. */
    public void assertCarries(ConnectionId from, CmPeer receiver, ConnectionId to) {
        byte[] message = pattern(from.queuePair().number(), 600);
        memory.put(2048, message);
        receiver.receive(to, 1);
        from.queuePair()
                .postSend(new SendRequest()
                        .id(2)
                        .send()
                        .sge(memory, 2048, message.length)
                        .signaled());
        assertSuccess(cq, 2);
        assertSuccess(receiver.cq, 1);
        assertHolds(receiver.memory, 0, message);
    }

    /** Asserts that private data is what was sent, followed at most by zeros. */
    public static void assertPrivateData(byte[] sent, ConnectionParameters received) {
        byte[] data = received.privateData();
        assertArrayEquals(Arrays.copyOf(sent, Math.max(sent.length, data.length)), data);
    }
}
