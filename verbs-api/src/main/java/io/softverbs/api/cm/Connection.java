package io.softverbs.api.cm;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.VerbsException;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection, whose calls block (an {@code rdma_cm_id} without a channel). A client is three lines:
 *
 * <pre>{@code
 * Connection connection = Connection.create(device);
 * QueuePair qp = connection.createQueuePair(pd, QueuePairConfig.reliable(cq));
 * connection.connect(ServiceAddress.of("127.0.0.1", 7471));
 * }</pre>
 *
 * <p>A server gets its end from a {@link Listener}. Post the first receives before connecting or accepting. One thread
 * at a time may be blocked in a connection; any other may disconnect or close it. Connecting and accepting wait for each
 * other, so two ends in one process need two threads, or else an {@link EventChannel}.
 */
public final class Connection implements AutoCloseable {
    private final EventChannel channel;
    private final ConnectionId id;
    private volatile ConnectionParameters remoteParameters = new ConnectionParameters();
    private volatile @Nullable DatagramTarget target;
    private volatile boolean established;
    private volatile boolean ended;

    private Connection(EventChannel channel, ConnectionId id) {
        this.channel = channel;
        this.id = id;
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
        Connection connection = new Connection(EventChannel.create(request.id().device()), request.id());
        connection.remoteParameters = request.parameters();
        request.id().migrate(connection.channel);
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
        if (id.portSpace() == PortSpace.TCP) {
            Objects.requireNonNull(id.queuePair());
        }
        id.resolveAddress(remote);
        expect(ConnectionEvent.Type.ADDR_RESOLVED, channel.awaitEvent());
        id.resolveRoute();
        expect(ConnectionEvent.Type.ROUTE_RESOLVED, channel.awaitEvent());
        id.connect(parameters);
        ConnectionEvent outcome = channel.awaitEvent();
        remoteParameters = outcome.parameters();
        target = outcome.target();
        expect(ConnectionEvent.Type.ESTABLISHED, outcome);
        established = id.portSpace() == PortSpace.TCP;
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
            expect(ConnectionEvent.Type.ESTABLISHED, channel.awaitEvent());
            established = true;
        }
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
        if (!hasEnded()) {
            end(channel.awaitEvent());
        }
    }

    /** As {@link #awaitDisconnect()}, but returns false once the timeout has passed. */
    public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
        return hasEnded() || end(channel.awaitEvent(timeout));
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
            if (event.type() == ConnectionEvent.Type.DISCONNECTED) {
                id.disconnect();
            }
        }
        return ended;
    }

    private static void expect(ConnectionEvent.Type expected, ConnectionEvent event) {
        if (event.type() != expected) {
            throw failure(event);
        }
    }

    static VerbsException failure(ConnectionEvent event) {
        Errno cause = event.status() > 0 ? Errno.ECONNREFUSED : Errno.ECONNRESET;
        for (Errno errno : Errno.values()) {
            if (errno.value() == -event.status()) {
                cause = errno;
            }
        }
        return new VerbsException(cause, event.explanation());
    }

    /** Disconnects or rejects, and frees the queue pair ({@code rdma_destroy_ep}). */
    @Override
    public void close() {
        id.close();
        channel.close();
    }
}
