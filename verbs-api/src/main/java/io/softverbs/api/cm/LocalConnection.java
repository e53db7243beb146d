package io.softverbs.api.cm;

import io.softverbs.api.Device;
import io.softverbs.api.Endpoint;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Two queue pairs of this process, connected to each other by one call on any transport. On iWARP that takes the
 * connection manager, whose objects this holds until it or the devices close.
 */
public final class LocalConnection implements AutoCloseable {
    private final List<Connection> ends = new CopyOnWriteArrayList<>();

    private LocalConnection() {}

    /**
     * Moves two queue pairs from RESET or INIT to RTS, with the defaults of {@link QueuePair#connect}.
     *
     * @throws VerbsException as {@link QueuePair#connect} or {@link Connection#connect} does
     */
    public static LocalConnection open(QueuePair a, QueuePair b) {
        return open(a, new QueuePairAttributes(), b, new QueuePairAttributes());
    }

    /** As {@link #open(QueuePair, QueuePair)}, with attributes that replace the defaults. iWARP has only read depths. */
    public static LocalConnection open(QueuePair a, QueuePairAttributes forA, QueuePair b, QueuePairAttributes forB) {
        LocalConnection connection = new LocalConnection();
        if (a.device().transport() != TransportType.IWARP) {
            Endpoint endpointOfA = a.endpoint();
            a.connect(b.endpoint(), forA);
            b.connect(endpointOfA, forB);
            return connection;
        }
        try {
            connection.connect(a.device(), parameters(a, forA), b.device(), parameters(b, forB));
            return connection;
        } catch (RuntimeException e) {
            connection.close();
            throw e.getCause() instanceof VerbsException refusal ? refusal : e;
        }
    }

    private static ConnectionParameters parameters(QueuePair queuePair, QueuePairAttributes wanted) {
        ConnectionParameters parameters = new ConnectionParameters().queuePairNumber(queuePair.number());
        if (wanted.has(Field.MAX_QP_RD_ATOMIC)) {
            parameters.initiatorDepth(wanted.initiatorDepth());
        }
        if (wanted.has(Field.MAX_DEST_RD_ATOMIC)) {
            parameters.responderResources(wanted.responderResources());
        }
        return parameters;
    }

    private void connect(Device active, ConnectionParameters offer, Device passive, ConnectionParameters answer) {
        try (Listener listener = Listener.open(passive, 0)) {
            CompletableFuture<Connection> requested = new DeviceFuture<>(passive);
            listener.onRequest(Runnable::run, request -> {
                ends.add(request);
                requested.complete(request);
            });
            Connection client = Connection.create(active);
            ends.add(client);
            CompletableFuture<Connection> connected = client.startConnecting(listener.address(), offer);
            // A client that fails may never have reached the listener, and a server that fails leaves the client
            // waiting.
            CompletableFuture<Connection> accepted = requested.thenCompose(server -> server.acceptAsync(answer));
            connected.applyToEither(accepted, first -> first).join();
            connected.join();
            accepted.join();
        }
    }

    /** On iWARP, disconnects. The queue pairs stay open. */
    @Override
    public void close() {
        ends.forEach(Connection::close);
    }
}
