package io.softverbs.api;

import io.softverbs.api.rules.Segments;
import java.nio.ByteBuffer;
import java.util.List;

/** A set of regions and queue pairs that may be used together ({@code ibv_pd}). */
public interface ProtectionDomain extends AutoCloseable {
    /** Returns the device. */
    Device device();

    /**
     * Registers a buffer from its position to its limit, at an address that the device picks ({@code ibv_reg_mr}).
     * Direct and mapped buffers work everywhere, and heap buffers with {@link Capability#HEAP_MEMORY}.
     * The region keeps the memory alive and ignores later changes to the
     * buffer's position and limit. With no rights it can still be the source of sends and writes.
     *
     * <p>Keeping the buffer reachable protects only memory that the garbage collector frees. Java cannot see memory being
     * freed in another way, such as by {@code release} on a Netty {@code ByteBuf} or by {@code Unsafe.invokeCleaner}. A
     * request or a peer that then reaches the region <b>corrupts other data or crashes the JVM</b>. So close the region
     * first: {@code retain} a {@code ByteBuf} before registering and {@code release} it after {@link MemoryRegion#close},
     * and close the shared {@code Arena} of a {@code MemorySegment} only after its regions.
     */
    default MemoryRegion register(ByteBuffer buffer, Access... access) {
        return register(List.of(buffer), access);
    }

    /**
     * Registers a buffer whose first byte is to have the given <b>address</b>, which is no length
     * ({@code ibv_reg_mr_iova}). On a real adapter that address must lie as far into its page as the byte really does.
     */
    default MemoryRegion register(ByteBuffer buffer, long address, Access... access) {
        return register(List.of(buffer), address, access);
    }

    /** Registers buffers, end to end, as one region. More than one needs {@link Capability#JOINED_MEMORY}. */
    MemoryRegion register(List<ByteBuffer> buffers, Access... access);

    /** Registers buffers, end to end, at the given address ({@code ibv_reg_mr_iova}). */
    MemoryRegion register(List<ByteBuffer> buffers, long address, Access... access);

    /**
     * Registers a {@code java.lang.foreign.MemorySegment} of any size, on JDK 22 or later ({@code ibv_reg_mr}). The
     * parameter is an {@code Object} because this API also runs on JDK 17. The segment must not be confined to a thread,
     * and the region must close before the segment's arena does.
     */
    default MemoryRegion registerSegment(Object segment, Access... access) {
        return register(Segments.toBuffers(segment), access);
    }

    /** Creates an unbound memory window ({@code ibv_alloc_mw}). */
    MemoryWindow allocateWindow(MemoryWindow.Type type);

    /** Creates a queue pair in RESET ({@code ibv_create_qp}). {@link QueuePair#sizes} tells what was granted. */
    QueuePair createQueuePair(QueuePairConfig config);

    /** Creates a shared receive queue ({@code ibv_create_srq}). */
    SharedReceiveQueue createSharedReceiveQueue(int maxRequests, int maxSges);

    /** Creates a shared receive queue that XRC senders name by its number ({@code ibv_create_srq_ex}). */
    SharedReceiveQueue createSharedReceiveQueue(int maxRequests, int maxSges, XrcDomain domain, CompletionQueue cq);

    /** Creates a destination for datagrams and DC requests ({@code ibv_create_ah}). */
    AddressHandle createAddressHandle(AddressVector vector);

    /**
     * Creates the way back to the sender of a datagram ({@code ibv_create_ah_from_wc}).
     *
     * @param completion the datagram's receive completion
     * @param region holds the receive buffer
     * @param offset where that buffer, and so its 40-byte routing header, starts
     */
    AddressHandle createAddressHandle(WorkCompletion completion, MemoryRegion region, long offset);

    /** Frees the domain, or throws EBUSY naming what is still in it ({@code ibv_dealloc_pd}). */
    @Override
    void close();
}
