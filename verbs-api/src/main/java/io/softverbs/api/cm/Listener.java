package io.softverbs.api.cm;

import io.softverbs.api.Device;
import io.softverbs.api.Subscription;
import io.softverbs.api.VerbsException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes requests for connections, like a server socket ({@code rdma_create_ep} with RAI_PASSIVE). */
public final class Listener implements AutoCloseable {
    private final EventChannel channel;
    private final ConnectionId id;
    // Until a request has moved to its own channel, a second thread could take its later events from this one.
    // So threads take turns. This future ends with the turn: unlike a lock, a simulation can see a thread wait for it.
    private final AtomicReference<@Nullable DeviceFuture<Listener>> turn = new AtomicReference<>();
    private volatile boolean closed;
    // The event that ended it comes once, but ends every later wait too.
    private volatile @Nullable ConnectionEvent end;

    private Listener(EventChannel channel, ConnectionId id) {
        this.channel = channel;
        this.id = id;
    }

    /** Listens for RC connections on a port of the device's address, or on any free one given 0. */
    public static Listener open(Device device, int port) {
        return open(device, PortSpace.TCP, ServiceAddress.of(device.address(), port));
    }

    /** Listens with a backlog of 1024; see {@link ConnectionId#bind(ServiceAddress)}. */
    public static Listener open(Device device, PortSpace portSpace, ServiceAddress address) {
        EventChannel channel = EventChannel.create(device);
        Listener listener = new Listener(channel, Connection.createId(channel, portSpace));
        try {
            listener.id.bind(address);
            listener.id.listen(0);
            return listener;
        } catch (RuntimeException e) {
            listener.close();
            throw e;
        }
    }

    /** Returns what clients connect to ({@code rdma_get_local_addr}). */
    public ServiceAddress address() {
        return id.localAddress();
    }

    /**
     * Waits for a client, and returns a connection to accept or reject, and to close ({@code rdma_get_request}).
     *
     * @throws VerbsException ENODEV once the device has failed
     */
    public Connection awaitRequest() throws InterruptedException {
        for (DeviceFuture<Listener> other = tryTurn(); other != null; other = tryTurn()) {
            other.awaitInDevice(null);
        }
        try {
            return adopt(end != null ? end : channel.awaitEvent());
        } finally {
            endTurn();
        }
    }

    /** As {@link #awaitRequest()}, but returns null once the timeout has passed. */
    public @Nullable Connection awaitRequest(Duration timeout) throws InterruptedException {
        Duration left = timeout;
        for (DeviceFuture<Listener> other = tryTurn(); other != null; other = tryTurn()) {
            long start = id.device().clockNanos();
            if (!other.awaitInDevice(left)) {
                return null;
            }
            left = left.minusNanos(id.device().clockNanos() - start);
        }
        try {
            ConnectionEvent event = end != null ? end : channel.awaitEvent(left);
            return event == null ? null : adopt(event);
        } finally {
            endTurn();
        }
    }

    /** Takes the turn and returns null, or returns the turn of the thread that has it. */
    private @Nullable DeviceFuture<Listener> tryTurn() {
        return turn.compareAndExchange(null, new DeviceFuture<>(id.device()));
    }

    private void endTurn() {
        Objects.requireNonNull(turn.getAndSet(null)).complete(this);
    }

    /**
     * Gives every request to a handler, by the rules of {@link Subscription}, instead of {@link #awaitRequest}. The
     * handler accepts or rejects the connection, now or later, and must close it in the end. If the handler throws, the
     * connection is closed, which rejects it. A failure of the device is reported by {@link Device#onEvent}.
     *
     * @throws VerbsException EBUSY if the listener has a handler already
     */
    public Subscription onRequest(Executor executor, Consumer<? super Connection> handler) {
        Objects.requireNonNull(handler, "handler");
        return channel.onEvent(executor, event -> {
            if (event.type() != ConnectionEvent.Type.CONNECT_REQUEST) {
                end = event;
                return;
            }
            Connection connection = adopt(event);
            try {
                handler.accept(connection);
            } catch (Throwable thrown) {
                connection.close();
                throw thrown;
            }
        });
    }

    private Connection adopt(ConnectionEvent event) {
        if (event.type() != ConnectionEvent.Type.CONNECT_REQUEST) {
            end = event;
            throw Connection.failure(event);
        }
        Connection connection = Connection.ofRequest(event);
        if (closed) {
            channel.close();
        }
        return connection;
    }

    /** Stops listening and rejects the requests that wait. Connections that it handed out stay open. */
    @Override
    public void close() {
        id.close();
        closed = true;
        try {
            channel.close();
        } catch (VerbsException e) {
            // EBUSY: another thread is adopting a request, and closes the channel when it has.
        }
    }
}
