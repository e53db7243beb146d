package io.softverbs.examples.simulate;

import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.examples.cli.Failure;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Connects two queue pairs through the connection manager, while the rest of the run goes on in the devices. */
final class CmConnector {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(1);
    // Longer than the manager's own timeout.
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(16);

    private final RunContext context;
    private final Runnable meanwhile;
    private final DeviceModel client;
    private final DeviceModel server;
    private final EventChannel clientEvents;
    private final EventChannel serverEvents;
    private final ConnectionId listener;
    private final ConnectionId active;
    private @Nullable ConnectionId passive;
    private @Nullable String failure;

    CmConnector(RunContext context, Runnable meanwhile, DeviceModel client, DeviceModel server) {
        this.meanwhile = meanwhile;
        this.context = context;
        this.client = client;
        this.server = server;
        clientEvents = EventChannel.create(client.device);
        serverEvents = EventChannel.create(server.device);
        listener = serverEvents.createId();
        active = clientEvents.createId();
    }

    /** Returns null once both ends are established, or else why they are not. */
    @Nullable
    String run(QueuePairConfig ofClient, QueuePairConfig ofServer) {
        listener.listen(1);
        active.resolveAddress(listener.localAddress());
        if (await(clientEvents, ConnectionEvent.Type.ADDR_RESOLVED) == null) {
            return failure;
        }
        active.resolveRoute();
        if (await(clientEvents, ConnectionEvent.Type.ROUTE_RESOLVED) == null) {
            return failure;
        }
        int depth = context.between(1, 6);
        active.createQueuePair(client.pd, ofClient);
        active.connect(new ConnectionParameters()
                .initiatorDepth(depth)
                .responderResources(depth)
                .ackTimeout(context.between(10, 12)));
        passive = await(serverEvents, ConnectionEvent.Type.CONNECT_REQUEST);
        if (passive != null) {
            passive.createQueuePair(server.pd, ofServer);
            passive.accept();
            if (await(clientEvents, ConnectionEvent.Type.ESTABLISHED) != null) {
                await(serverEvents, ConnectionEvent.Type.ESTABLISHED);
            }
        }
        return failure;
    }

    private @Nullable ConnectionId await(EventChannel channel, ConnectionEvent.Type expected) {
        try {
            ConnectionEvent event = channel.awaitEvent(FIRST_PAUSE);
            for (Duration pause = FIRST_PAUSE;
                    event == null && pause.compareTo(LONGEST_PAUSE) < 0;
                    pause = pause.multipliedBy(2)) {
                meanwhile.run();
                event = channel.awaitEvent(pause);
            }
            if (event != null && event.type() == expected) {
                return event.id();
            }
            failure = "instead of " + expected + " came " + (event == null ? "nothing" : event);
            return null;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw Failure.of(e);
        }
    }

    QueuePair active() {
        return active.queuePair();
    }

    QueuePair passive() {
        return Objects.requireNonNull(passive).queuePair();
    }

    void close() {
        active.close();
        if (passive != null) {
            passive.close();
        }
        listener.close();
        clientEvents.close();
        serverEvents.close();
    }
}
