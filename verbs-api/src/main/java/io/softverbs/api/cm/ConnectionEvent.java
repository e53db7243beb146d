package io.softverbs.api.cm;

import io.softverbs.api.Errno;
import org.jspecify.annotations.Nullable;

/**
 * Something that happened to an id ({@code rdma_cm_event}).
 *
 * @param type what happened
 * @param id to whom; for a CONNECT_REQUEST a new id, which the application must close
 * @param listener for a CONNECT_REQUEST, the id that listens ({@code listen_id})
 * @param status 0, an {@link Errno#value} negated, or the peer's reason, such as {@link #NO_LISTENER}
 * @param parameters what the peer sent, if anything ({@code param.conn})
 * @param target for MULTICAST_JOIN, and ESTABLISHED in {@link PortSpace#UDP}, where to send ({@code param.ud})
 * @param explanation what happened and why, as a sentence
 */
public record ConnectionEvent(
        Type type,
        ConnectionId id,
        @Nullable ConnectionId listener,
        int status,
        ConnectionParameters parameters,
        @Nullable DatagramTarget target,
        String explanation) {
    /** The status of REJECTED when nothing listens on the port. A real iWARP adapter may give {@link #REFUSED}. */
    public static final int NO_LISTENER = 8;

    /** The status of REJECTED when the peer's application, or its full backlog, refused. */
    public static final int REFUSED = 28;

    /** The kinds of event ({@code rdma_cm_event_type}). */
    public enum Type {
        /** {@link ConnectionId#resolveAddress} succeeded. */
        ADDR_RESOLVED(0),
        /** The device cannot reach the address. */
        ADDR_ERROR(1),
        /** {@link ConnectionId#resolveRoute} succeeded. */
        ROUTE_RESOLVED(2),
        /** There is no route, for example because the port is down. */
        ROUTE_ERROR(3),
        /** A peer asks a listener to accept or reject. */
        CONNECT_REQUEST(4),
        /** On RoCE, the peer accepted an id that has no queue pair; {@link ConnectionId#establish} is due. */
        CONNECT_RESPONSE(5),
        /** The connection could not be set up. */
        CONNECT_ERROR(6),
        /** The peer did not answer in time, or refused a lookup in {@link PortSpace#UDP}. */
        UNREACHABLE(7),
        /** The peer refused the connection, or withdrew its request. */
        REJECTED(8),
        /** The connection is ready, or the lookup has its answer. */
        ESTABLISHED(9),
        /** The connection has ended. */
        DISCONNECTED(10),
        /** The device has failed; all that remains is to close the id. */
        DEVICE_REMOVAL(11),
        /** {@link ConnectionId#joinMulticast} succeeded. */
        MULTICAST_JOIN(12),
        /** The group could not be joined. */
        MULTICAST_ERROR(13),
        /** No packet of the ended connection is still under way, so its queue pair can be reset and used again. */
        TIMEWAIT_EXIT(15),
        /** The id's address has moved to another device, as it does when a bond fails over. */
        ADDR_CHANGE(14);

        private final int value;

        Type(int value) {
            this.value = value;
        }

        /** Returns the value of the C constant. */
        public int value() {
            return value;
        }
    }

    /** Returns the type and the explanation. */
    @Override
    public String toString() {
        return type + ": " + explanation;
    }
}
