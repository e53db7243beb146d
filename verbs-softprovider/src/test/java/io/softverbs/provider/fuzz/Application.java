package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A program that listens, connects and calls the connection manager's verbs in whatever order the input says. */
final class Application {
    static final int PORT = 7471;

    private static final int MAX_QUEUE_PAIRS = 6;
    private static final int BACKLOG = 2;

    final Host host;

    private final EventChannel channel;
    private final List<ConnectionId> ids = new ArrayList<>();
    private final Map<ConnectionId, QueuePair> queuePairs = new HashMap<>();
    private boolean windowOpen;

    Application(Device device, long secret) {
        host = new Host(device, secret, false);
        channel = EventChannel.create(device);
    }

    ServiceAddress address() {
        return ServiceAddress.of(host.device.gid().toInetAddress(), PORT);
    }

    void listen(PortSpace space) {
        ConnectionId listener = channel.createId(space);
        listener.bind(PORT);
        listener.listen(BACKLOG);
    }

    /** Starts to connect, with a queue pair that the manager moves or with one that it only names. */
    void connect(PortSpace space, ServiceAddress remote, boolean managed) {
        ConnectionId id = channel.createId(space);
        ids.add(id);
        id.resolveAddress(remote);
        id.resolveRoute();
        Host.attempt(() -> id.connect(parameters(id, managed)));
    }

    /** Accepts the latest request, if the latest id is one. */
    void accept(boolean managed) {
        takeEvents();
        if (!ids.isEmpty()) {
            ConnectionId id = ids.get(ids.size() - 1);
            Host.attempt(() -> id.accept(parameters(id, managed)));
        }
    }

    private ConnectionParameters parameters(ConnectionId id, boolean managed) {
        ConnectionParameters parameters = new ConnectionParameters().privateData(new byte[] {1, 2, 3});
        if (host.queuePairs.size() < MAX_QUEUE_PAIRS && !queuePairs.containsKey(id)) {
            QueuePairConfig config = host.config(id.portSpace() == PortSpace.TCP ? QueuePairType.RC : QueuePairType.UD);
            QueuePair qp = host.add(managed ? id.createQueuePair(host.pd, config) : host.pd.createQueuePair(config));
            queuePairs.put(id, qp);
            if (managed) {
                qp.postReceive(host.receive().next(host.receive()));
            } else {
                parameters.queuePairNumber(qp.number());
            }
        }
        return parameters;
    }

    /** Fetches the events, and returns their types. */
    List<ConnectionEvent.Type> takeEvents() {
        List<ConnectionEvent.Type> types = new ArrayList<>();
        for (ConnectionEvent event = nextEvent(); event != null; event = nextEvent()) {
            types.add(event.type());
            if (event.type() == ConnectionEvent.Type.CONNECT_REQUEST) {
                ids.add(event.id());
            }
            QueuePair qp = queuePairs.get(event.id());
            if (qp != null && qp.type() == QueuePairType.RC && qp.state() == QueuePairState.RTS && !windowOpen) {
                windowOpen = true;
                Host.attempt(() -> host.memory.openWindow(qp));
            }
        }
        return types;
    }

    private ConnectionEvent nextEvent() {
        return assertDoesNotThrow(() -> channel.awaitEvent(Duration.ZERO));
    }

    void post(Input input, Application peer) {
        if (!host.queuePairs.isEmpty()) {
            host.post(input.pickRecent(host.queuePairs), host.request(input, peer.host.memory));
        }
    }

    /** Does anything but connect. */
    void act(Input input, Application peer) {
        int action = input.below(10);
        if (action < 2) {
            accept(action == 0);
        } else if (action == 2 || ids.isEmpty()) {
            takeEvents();
            host.poll();
            host.queuePairs.forEach(qp -> Host.attempt(() -> qp.tryPostReceive(host.receive())));
        } else if (action < 5) {
            post(input, peer);
        } else {
            ConnectionId id = input.pickRecent(ids);
            List<Runnable> verbs =
                    List.of(id::disconnect, id::reject, id::establish, id::notifyEstablished, () -> close(id));
            Host.attempt(verbs.get(action - 5));
        }
    }

    /** Checks its requests and its memory, and closes all but the listeners. */
    void finish() {
        assertEquals(Set.of(), host.flush(), "requests that never completed");
        host.memory.assertIntact();
        takeEvents();
        ids.forEach(this::close);
    }

    private void close(ConnectionId id) {
        QueuePair qp = queuePairs.remove(id);
        id.close();
        if (qp != null) {
            host.forget(qp);
            qp.close();
        }
    }

    /** Asserts that a new client can connect to this one's listener, and read its memory. */
    void assertServes(Application client, LivelockGuard livelockGuard) {
        client.connect(PortSpace.TCP, address(), true);
        livelockGuard.pass(1_000_000);
        accept(true);
        livelockGuard.pass(10_000_000);
        assertTrue(client.takeEvents().contains(ConnectionEvent.Type.ESTABLISHED), "a new client could not connect");
        MemoryRegion source = host.memory.open;
        source.putLong(0, 42);
        client.host
                .queuePairs
                .get(0)
                .postSend(new SendRequest()
                        .read(source.address(), source.remoteKey())
                        .sge(client.host.memory.open, 0, Long.BYTES));
        livelockGuard.pass(1_000_000);
        assertEquals(42, client.host.memory.open.getLong(0));
    }
}
