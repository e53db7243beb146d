package io.softverbs.api.cm;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.VerbsException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection (an {@code rdma_cm_id} without a channel). A client is three lines:
 *
 * <pre>{@code
 * Connection connection = Connection.create(device);
 * QueuePair qp = connection.createQueuePair(pd, QueuePairConfig.reliable(cq));
 * connection.connect(ServiceAddress.of("127.0.0.1", 7471));
 * }</pre>
 *
 * <p>A server gets its end from a {@link Listener}. Post the first receives before connecting or accepting. One thread
 * at a time may be blocked in a connection; any other may disconnect or close it.
 *
 * <p>Each call that blocks has a twin that returns a future, for an event loop or for two ends on one thread. The future
 * completes on whichever thread runs the device, so give later stages an executor, as in {@code whenCompleteAsync(action,
 * loop)}. It fails with the exception that the blocking call would throw, and with ENOENT if the connection is closed
 * first. To give up, close the connection. In a simulation, {@code get} and {@code join} let virtual time pass.
 */
public final class Connection implements AutoCloseable {
    private final EventChannel channel;
    private final ConnectionId id;
    private volatile ConnectionParameters remoteParameters = new ConnectionParameters();
    private volatile @Nullable DatagramTarget target;
    private volatile boolean established;
    private volatile boolean ended;
    // Set once a future has been asked for. From then on a handler takes the channel's events.
    private final AtomicBoolean subscribed = new AtomicBoolean();
    private final CompletableFuture<Connection> whenEstablished;
    private final DeviceFuture<Connection> whenEnded;
    private volatile @Nullable ConnectionParameters offer;

    private Connection(EventChannel channel, ConnectionId id) {
        this.channel = channel;
        this.id = id;
        whenEstablished = new DeviceFuture<>(id.device());
        whenEnded = new DeviceFuture<>(id.device());
    }

    /** Creates the client's end of an RC connection ({@code rdma_create_ep}). */
    public static Connection create(Device device) {
        return create(device, PortSpace.TCP);
    }

    /** Creates the client's end of an RC connection or of a lookup ({@code rdma_create_ep}). */
    public static Connection create(Device device, PortSpace portSpace) {
        EventChannel channel = EventChannel.create(device);
        return new Connection(channel, createId(channel, portSpace));
    }

    /** Creates the only id of a new channel, or closes the channel. */
    static ConnectionId createId(EventChannel channel, PortSpace portSpace) {
        try {
            return channel.createId(portSpace);
        } catch (RuntimeException e) {
            channel.close();
            throw e;
        }
    }

    static Connection ofRequest(ConnectionEvent request) {
        EventChannel channel;
        try {
            channel = EventChannel.create(request.id().device());
        } catch (RuntimeException e) {
            request.id().close();
            throw e;
        }
        Connection connection = new Connection(channel, request.id());
        connection.remoteParameters = request.parameters();
        request.id().migrate(channel);
        return connection;
    }

    /** Creates the connection's queue pair; see {@link ConnectionId#createQueuePair}. */
    public QueuePair createQueuePair(ProtectionDomain domain, QueuePairConfig config) {
        return id.createQueuePair(domain, config);
    }

    /** Returns what {@link #createQueuePair} created, or throws EINVAL. */
    public QueuePair queuePair() {
        return id.queuePair();
    }

    /** As {@link #connect(ServiceAddress, ConnectionParameters)}, with the defaults. */
    public void connect(ServiceAddress remote) throws InterruptedException {
        connect(remote, new ConnectionParameters());
    }

    /**
     * Connects the queue pair, or looks up a service, and waits for the outcome ({@code rdma_connect}). To try again
     * after a failure, create another connection.
     *
     * @throws VerbsException ECONNREFUSED if nothing listens or the peer rejects, ETIMEDOUT if nothing answers, and
     *     EHOSTUNREACH if the device cannot reach the address
     */
    public void connect(ServiceAddress remote, ConnectionParameters parameters) throws InterruptedException {
        requireQueuePair();
        id.resolveAddress(remote);
        offer = parameters;
        awaitEstablished();
    }

    /** As {@link #connectAsync(ServiceAddress, ConnectionParameters)}, with the defaults. */
    public CompletableFuture<Connection> connectAsync(ServiceAddress remote) {
        return connectAsync(remote, new ConnectionParameters());
    }

    /**
     * As {@link #connect(ServiceAddress, ConnectionParameters)}, but returns a future of this connection at once. Leave
     * the parameters unchanged until it completes.
     */
    public CompletableFuture<Connection> connectAsync(ServiceAddress remote, ConnectionParameters parameters) {
        requireQueuePair();
        return startConnecting(remote, parameters);
    }

    CompletableFuture<Connection> startConnecting(ServiceAddress remote, ConnectionParameters parameters) {
        Objects.requireNonNull(parameters, "parameters");
        id.resolveAddress(remote);
        offer = parameters;
        return subscribe(whenEstablished);
    }

    private void requireQueuePair() {
        if (id.portSpace() == PortSpace.TCP) {
            Objects.requireNonNull(id.queuePair());
        }
    }

    private void awaitEstablished() throws InterruptedException {
        boolean done;
        do {
            done = advance(channel.awaitEvent());
        } while (!done);
    }

    /** Takes the step that an event of connecting or accepting calls for, and returns whether it was the last. */
    private boolean advance(ConnectionEvent event) {
        ConnectionParameters parameters = offer;
        if (event.type() == ConnectionEvent.Type.ADDR_RESOLVED) {
            id.resolveRoute();
            return false;
        }
        if (event.type() == ConnectionEvent.Type.ROUTE_RESOLVED) {
            id.connect(Objects.requireNonNull(parameters));
            return false;
        }
        // The accepting end has the peer's parameters from the request.
        if (parameters != null) {
            remoteParameters = event.parameters();
            target = event.target();
        }
        if (event.type() != ConnectionEvent.Type.ESTABLISHED) {
            throw failure(event);
        }
        established = id.portSpace() == PortSpace.TCP;
        return true;
    }

    /** Returns a copy of one of the two futures, so that a caller who cancels or completes it affects nobody else. */
    @SuppressWarnings("FutureReturnValueIgnored") // the stage only completes futures
    private CompletableFuture<Connection> subscribe(CompletableFuture<Connection> future) {
        if (subscribed.compareAndSet(false, true)) {
            try {
                channel.onEvent(Runnable::run, this::handle).whenClosed().whenComplete((result, failure) -> onClosed());
            } catch (VerbsException e) {
                if (e.errno() != Errno.ENOENT) {
                    subscribed.set(false);
                    throw e;
                }
                onClosed();
            }
        }
        return future.copy();
    }

    private void handle(ConnectionEvent event) {
        if (established) {
            if (!ended) {
                end(event);
            }
            return;
        }
        try {
            if (!whenEstablished.isDone() && advance(event)) {
                whenEstablished.complete(this);
            }
        } catch (RuntimeException e) {
            whenEstablished.completeExceptionally(e);
        }
    }

    private void onClosed() {
        whenEstablished.completeExceptionally(closedRefusal());
        whenEnded.complete(this);
    }

    /** As {@link #accept(ConnectionParameters)}, with the defaults. */
    public void accept() throws InterruptedException {
        accept(new ConnectionParameters());
    }

    /**
     * Grants the request and waits until the connection is ready ({@code rdma_accept}).
     *
     * @throws VerbsException such as ECONNREFUSED or ETIMEDOUT if the client has gone; the listener carries on
     */
    public void accept(ConnectionParameters parameters) throws InterruptedException {
        id.accept(parameters);
        if (id.portSpace() == PortSpace.TCP) {
            awaitEstablished();
        }
    }

    /** As {@link #acceptAsync(ConnectionParameters)}, with the defaults. */
    public CompletableFuture<Connection> acceptAsync() {
        return acceptAsync(new ConnectionParameters());
    }

    /** As {@link #accept(ConnectionParameters)}, but returns a future of this connection at once. */
    public CompletableFuture<Connection> acceptAsync(ConnectionParameters parameters) {
        id.accept(parameters);
        return id.portSpace() == PortSpace.TCP ? subscribe(whenEstablished) : CompletableFuture.completedFuture(this);
    }

    /** Refuses the request and tells the client why; see {@link ConnectionId#reject(byte[])}. Closing refuses too. */
    public void reject(byte[] privateData) {
        id.reject(privateData);
    }

    /** Returns what the peer sent with its request, its acceptance or its rejection. */
    public ConnectionParameters remoteParameters() {
        return remoteParameters;
    }

    /** Returns the answer to a lookup in {@link PortSpace#UDP}, or throws ENOTCONN. */
    public DatagramTarget datagramTarget() {
        DatagramTarget answer = target;
        if (answer == null) {
            throw new VerbsException(Errno.ENOTCONN, "only a connect in the UDP port space finds a datagram target");
        }
        return answer;
    }

    /** Returns this end's address; see {@link ConnectionId#localAddress}. */
    public ServiceAddress localAddress() {
        return id.localAddress();
    }

    /** Returns the peer's address; see {@link ConnectionId#remoteAddress}. */
    public ServiceAddress remoteAddress() {
        return id.remoteAddress();
    }

    /**
     * Flushes the queue pair and starts to end the connection; see {@link ConnectionId#disconnect}. Unlike closing a
     * socket it abandons what is still posted, so wait for those completions first.
     */
    public void disconnect() {
        id.disconnect();
    }

    /**
     * Waits until either side has ended the connection, then flushes the queue pair. On RoCE nothing tells of a peer
     * that has died, so a server should use the form with a timeout.
     */
    public void awaitDisconnect() throws InterruptedException {
        if (hasEnded()) {
            return;
        }
        if (subscribed.get()) {
            awaitHandler(null);
        } else {
            end(channel.awaitEvent());
        }
    }

    /** As {@link #awaitDisconnect()}, but returns false once the timeout has passed. */
    public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
        return hasEnded() || (subscribed.get() ? awaitHandler(timeout) : end(channel.awaitEvent(timeout)));
    }

    /**
     * As {@link #awaitDisconnect()}, but returns a future of this connection at once. It also completes if the connection
     * is closed, so it never fails.
     *
     * @throws VerbsException ENOTCONN unless connecting or accepting has succeeded
     */
    public CompletableFuture<Connection> whenDisconnected() {
        return hasEnded() ? CompletableFuture.completedFuture(this) : subscribe(whenEnded);
    }

    private boolean awaitHandler(@Nullable Duration timeout) throws InterruptedException {
        if (whenEnded.awaitInDevice(timeout) && !ended) {
            throw closedRefusal();
        }
        return ended;
    }

    private boolean hasEnded() {
        if (!established) {
            throw new VerbsException(Errno.ENOTCONN, "there is no connection whose end could be awaited");
        }
        return ended;
    }

    private boolean end(@Nullable ConnectionEvent event) {
        if (event != null) {
            ended = true;
            try {
                if (event.type() == ConnectionEvent.Type.DISCONNECTED) {
                    id.disconnect();
                }
            } catch (VerbsException e) {
                // The connection was closed meanwhile, or the device failed. Either leaves nothing to flush.
            }
            whenEnded.complete(this);
        }
        return ended;
    }

    private static VerbsException closedRefusal() {
        return new VerbsException(Errno.ENOENT, "the connection is closed");
    }

    static VerbsException failure(ConnectionEvent event) {
        Errno cause = event.status() > 0 ? Errno.ECONNREFUSED : Errno.ECONNRESET;
        return new VerbsException(
                Errno.of(-event.status(), cause), Math.max(0, -event.status()), event.explanation(), null);
    }

    /** Disconnects or rejects, and frees the queue pair ({@code rdma_destroy_ep}). */
    @Override
    public void close() {
        id.close();
        channel.close();
    }
}
