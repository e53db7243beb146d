package io.softverbs.api.cm;

import io.softverbs.api.Device;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.VerbsException;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection, or a listener ({@code rdma_cm_id}). No call waits for the peer: outcomes arrive on the id's
 * {@link EventChannel}. A call out of order throws EINVAL.
 *
 * <p>The active side calls {@link #resolveAddress}, {@link #resolveRoute} and {@link #connect}, each of which gives one
 * event. The passive side calls {@link #listen}, and {@link #accept} or {@link #reject} on the id of each request. Both
 * create their queue pair and post its first receives before they connect or accept. An id connects only once.
 */
public interface ConnectionId extends AutoCloseable {
    /** Returns the device ({@code verbs}). */
    Device device();

    /** Returns the port space ({@code ps}). */
    PortSpace portSpace();

    /** Returns the application's object ({@code context}). The id of a request starts with its listener's. */
    @Nullable
    Object context();

    /** Sets the application's object. */
    void setContext(@Nullable Object context);

    /** Takes a port on the device's address, or any free one given 0 ({@code rdma_bind_addr}). */
    default void bind(int port) {
        bind(ServiceAddress.of(device().address(), port));
    }

    /**
     * Takes a port ({@code rdma_bind_addr}). The wildcard address and LID 0 stand for the device's.
     *
     * @throws VerbsException EADDRINUSE, or EADDRNOTAVAIL if the address is not the device's
     */
    void bind(ServiceAddress address);

    /**
     * Starts to take requests, on a free port if the id has none ({@code rdma_listen}).
     *
     * @param backlog how many requests may wait for an answer before more are refused; 0 means 1024
     */
    void listen(int backlog);

    /** Names the peer, and takes a free port if need be; gives ADDR_RESOLVED or ADDR_ERROR ({@code rdma_resolve_addr}). */
    void resolveAddress(ServiceAddress remote);

    /** Finds the way to the peer; gives ROUTE_RESOLVED or ROUTE_ERROR ({@code rdma_resolve_route}). */
    void resolveRoute();

    /**
     * Returns where peers reach this id, or throws EINVAL before it is bound or resolved ({@code rdma_get_local_addr}).
     * On iWARP a client that did not bind has port 0 until it is established.
     */
    ServiceAddress localAddress();

    /** Returns the peer's address, or throws ENOTCONN if it has no peer yet ({@code rdma_get_peer_addr}). */
    ServiceAddress remoteAddress();

    /**
     * Creates the id's one queue pair, ready for receives to be posted ({@code rdma_create_qp}). The manager moves it
     * through its states. It is RC, or in {@link PortSpace#UDP} UD, in RTS with Q_Key 0x01234567.
     */
    QueuePair createQueuePair(ProtectionDomain domain, QueuePairConfig config);

    /** Returns what {@link #createQueuePair} created, or throws EINVAL ({@code qp}). */
    QueuePair queuePair();

    /** As {@link #connect(ConnectionParameters)}, with the defaults. */
    default void connect() {
        connect(new ConnectionParameters());
    }

    /**
     * Asks the peer to connect, or in {@link PortSpace#UDP} for its queue pair ({@code rdma_connect}). It gives
     * ESTABLISHED or CONNECT_RESPONSE; or else REJECTED, UNREACHABLE or CONNECT_ERROR, with an RC queue pair in ERR.
     */
    void connect(ConnectionParameters parameters);

    /** As {@link #accept(ConnectionParameters)}, with the defaults. */
    default void accept() {
        accept(new ConnectionParameters());
    }

    /**
     * Grants a request and moves the queue pair to RTS ({@code rdma_accept}). It gives ESTABLISHED, except in
     * {@link PortSpace#UDP}, which has no further event. If the peer has gone meanwhile, this throws nothing: REJECTED,
     * UNREACHABLE or CONNECT_ERROR says so, and an RC queue pair is in ERR.
     */
    void accept(ConnectionParameters parameters);

    /** As {@link #reject(byte[])}, with no private data. */
    default void reject() {
        reject(new byte[0]);
    }

    /**
     * Refuses a request or a CONNECT_RESPONSE ({@code rdma_reject}). Every transport carries 148 bytes of private data,
     * and a lookup 136.
     */
    void reject(byte[] privateData);

    /**
     * Returns what moves a queue pair that the id did not create to INIT, or, after CONNECT_REQUEST or
     * CONNECT_RESPONSE, to RTR or RTS ({@code rdma_init_qp_attr}). iWARP has only INIT.
     */
    QueuePairAttributes attributesFor(QueuePairState state);

    /** Answers a CONNECT_RESPONSE, which gives the peer ESTABLISHED ({@code rdma_establish}). */
    void establish();

    /**
     * Gives an accepted id its ESTABLISHED now, because data has overtaken the peer's confirmation
     * ({@code rdma_notify} with COMM_EST). It throws EISCONN if the id is established already.
     */
    void notifyEstablished();

    /**
     * Moves the queue pair to ERR, which flushes it, and ends the connection ({@code rdma_disconnect}). Each side gets
     * DISCONNECTED and later TIMEWAIT_EXIT. On RoCE the peer's queue pair stays as it is until the peer calls this too;
     * on iWARP it enters ERR. Calling it again is harmless.
     */
    void disconnect();

    /**
     * Joins a group in {@link PortSpace#UDP} and attaches the id's queue pair; gives MULTICAST_JOIN or MULTICAST_ERROR
     * ({@code rdma_join_multicast}).
     */
    void joinMulticast(InetAddress group);

    /** Undoes {@link #joinMulticast} ({@code rdma_leave_multicast}). */
    void leaveMulticast(InetAddress group);

    /** Moves the id and its waiting events to another channel of the device ({@code rdma_migrate_id}). */
    void migrate(EventChannel channel);

    /**
     * Frees the id, its port, its queue pair and its waiting events ({@code rdma_destroy_qp}, {@code rdma_destroy_id}).
     * It disconnects a connection, and rejects a request, as well as those that a listener has not handed out.
     */
    @Override
    void close();
}
