package io.softverbs.api;

/**
 * A limit that a device reports, named as in {@code ibv_device_attr}. On the emulator an object can be at all its limits
 * at once. A real adapter may refuse that, for example the most requests together with the most entries.
 */
public enum Limit {
    /** Queue pairs. */
    MAX_QP,
    /** Requests in one send or receive queue. */
    MAX_QP_WR,
    /** Scatter/gather entries in one request. */
    MAX_SGE,
    /** Scatter entries in one read. */
    MAX_SGE_RD,
    /** Bytes of inline data in one request. A real adapter does not report it, so it is found by trial. */
    MAX_INLINE_DATA,
    /** Completion queues. */
    MAX_CQ,
    /** Entries in one completion queue. */
    MAX_CQE,
    /** Completion vectors. */
    NUM_COMP_VECTORS,
    /** Memory regions. */
    MAX_MR,
    /** Memory windows. */
    MAX_MW,
    /** Protection domains. */
    MAX_PD,
    /** Reads and atomics that one queue pair serves at a time. */
    MAX_QP_RD_ATOM,
    /** Reads and atomics that one queue pair has outstanding. */
    MAX_QP_INIT_RD_ATOM,
    /** Address handles. */
    MAX_AH,
    /** Shared receive queues. */
    MAX_SRQ,
    /** Requests in one shared receive queue. */
    MAX_SRQ_WR,
    /** Scatter entries in one request of a shared receive queue. */
    MAX_SRQ_SGE,
    /** Multicast groups. */
    MAX_MCAST_GRP,
    /** Queue pairs attached to one multicast group. */
    MAX_MCAST_QP_ATTACH,
    /** Bytes in the header of a large send. */
    MAX_TSO_HEADER,
    /** Bytes in the payload of a large send. */
    MAX_TSO,
    /** Initiators that one DC target serves at a time; others wait their turn. */
    MAX_DC_CONNECTIONS
}
