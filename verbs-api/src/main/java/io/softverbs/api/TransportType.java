package io.softverbs.api;

/** The family of wire protocols that a device speaks ({@code ibv_transport_type}). */
public enum TransportType {
    /** The InfiniBand transport, which RoCE carries. */
    INFINIBAND,
    /** iWARP; queue pairs connect through the connection manager. */
    IWARP;

    /** Returns the value of the C constant. */
    public int value() {
        return ordinal();
    }
}
