package io.softverbs.api;

/**
 * Something that a transport or a model of device may lack. Using it then is refused with EOPNOTSUPP, never imitated.
 * Every device has RC queue pairs with send, write and read.
 */
public enum Capability {
    /** Unreliable connections. */
    UC,
    /** Unreliable datagrams and address handles. */
    UD,
    /** Multicast groups. */
    MULTICAST,
    /** Extended reliable connections. */
    XRC,
    /** Dynamically connected initiators and targets. */
    DC,
    /** {@link Opcode#SEND_WITH_IMM}. */
    SEND_WITH_IMM,
    /** {@link Opcode#RDMA_WRITE_WITH_IMM}. */
    WRITE_WITH_IMM,
    /** {@link Opcode#COMPARE_AND_SWAP} and {@link Opcode#FETCH_AND_ADD}. */
    ATOMICS,
    /** A send that finds no receive waits for one. Without this it ends the connection. */
    RNR_RETRY,
    /** Shared receive queues. */
    SRQ,
    /** {@link SharedReceiveQueue#resize}. */
    SRQ_RESIZE,
    /** {@link CompletionQueue#resize}. */
    CQ_RESIZE,
    /** Memory windows of both types. */
    MEMORY_WINDOWS,
    /** Changing a region without deregistering it. */
    REREGISTRATION,
    /** {@link WorkCompletion#timestampNanos}. */
    COMPLETION_TIMESTAMPS,
    /** {@link Opcode#LARGE_SEND}. */
    LSO,
    /** Waits, enables and managed queues. */
    CROSS_CHANNEL,
    /** {@link SendRequest#calc}. */
    CALC,
    /** Registering a buffer that is on the heap. A real adapter lacks it, since the garbage collector moves those. */
    HEAP_MEMORY,
    /** Registering several buffers as one region. */
    JOINED_MEMORY,
    /** Once the last byte of a write is seen, all of it is visible; see {@link MemoryRegion#getByteAcquire}. */
    ORDERED_WRITES,
    /** {@link CompletionQueueConfig#ignoreOverrun}, and the two flags of a queue pair that ignore overflow. */
    IGNORE_OVERFLOW
}
