package io.softverbs.api;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What send and receive requests share: an id, a scatter/gather list and a link to the next request. A request is
 * mutable and is copied when posted, so one object can serve every post.
 *
 * <p>Each entry of the list (an SGE) is a range of a region. Together they are the message, which is empty if there are
 * none. A queue pair has room for one entry in each request unless its {@link QueuePairConfig} asks for more.
 *
 * @param <R> the concrete type, so that calls chain
 */
public abstract sealed class WorkRequest<R extends WorkRequest<R>> permits SendFields, ReceiveRequest {
    private long id;
    private @Nullable R next;
    private int sgeCount;
    private long[] addresses = new long[1];
    private long[] lengths = new long[1];
    private int[] keys = new int[1];
    private @Nullable Object[] sources = new Object[1];
    boolean hasInlineEntry;

    WorkRequest() {}

    abstract R self();

    /** Sets the value that the completion will carry ({@code wr_id}). */
    public final R id(long id) {
        this.id = id;
        return self();
    }

    /** Returns the id. */
    public final long id() {
        return id;
    }

    /**
     * Sets the request that the same post takes next, or null to end the chain. It returns <b>this</b> request, so a
     * chain of three is {@code a.next(b.next(c))}, or {@code chain(List.of(a, b, c))}.
     */
    public final R next(@Nullable R next) {
        this.next = next;
        return self();
    }

    /** Links requests in the order given, ends the chain at the last, and returns the first, which is the one to post. */
    public static <R extends WorkRequest<R>> R chain(List<R> requests) {
        R first = null;
        for (int i = requests.size() - 1; i >= 0; i--) {
            first = requests.get(i).next(first);
        }
        if (first == null) {
            throw new VerbsException(Errno.EINVAL, "a chain needs at least one request, but the list is empty");
        }
        return first;
    }

    /** Returns the next request of the chain. */
    public final @Nullable R next() {
        return next;
    }

    /** Makes part of a region the only entry. The offset counts from the region's first byte. */
    public final R sge(MemoryRegion region, long offset, long length) {
        requireLength(length);
        clearSges();
        return addSge(region, offset, length);
    }

    /** Appends part of a region. As on hardware, the range is checked when the request runs, not here. */
    public final R addSge(MemoryRegion region, long offset, long length) {
        return append(region, region.address() + offset, length, region.localKey());
    }

    /** Appends an entry in the form of {@code ibv_sge}. */
    public final R addSge(long address, long length, int localKey) {
        return append(null, address, length, localKey);
    }

    /** Empties the scatter/gather list. */
    public final R clearSges() {
        sgeCount = 0;
        hasInlineEntry = false;
        return self();
    }

    /** Returns the number of entries ({@code num_sge}). */
    public final int sgeCount() {
        return sgeCount;
    }

    /** Returns an entry's address or, if its source is an array or a buffer, its index there. */
    public final long sgeAddress(int index) {
        return addresses[Objects.checkIndex(index, sgeCount)];
    }

    /** Returns an entry's length. */
    public final long sgeLength(int index) {
        return lengths[Objects.checkIndex(index, sgeCount)];
    }

    /** Returns an entry's local key. */
    public final int sgeKey(int index) {
        return keys[Objects.checkIndex(index, sgeCount)];
    }

    /** Returns the {@link MemoryRegion}, {@code byte[]} or {@link ByteBuffer} of an entry; null for a raw address. */
    public final @Nullable Object sgeSource(int index) {
        return sources[Objects.checkIndex(index, sgeCount)];
    }

    final R append(@Nullable Object source, long address, long length, int key) {
        requireLength(length);
        if (sgeCount == keys.length) {
            addresses = Arrays.copyOf(addresses, 2 * sgeCount);
            lengths = Arrays.copyOf(lengths, 2 * sgeCount);
            keys = Arrays.copyOf(keys, 2 * sgeCount);
            sources = Arrays.copyOf(sources, 2 * sgeCount);
        }
        addresses[sgeCount] = address;
        lengths[sgeCount] = length;
        keys[sgeCount] = key;
        sources[sgeCount++] = source;
        return self();
    }

    static void requireLength(long length) {
        if (length < 0) {
            throw new VerbsException(Errno.EINVAL, "an entry's length is " + length + "; it cannot be negative");
        }
    }
}
