package io.softverbs.provider.ring;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The direct memory of one queue: its doorbell record and its ring, both zeroed, big-endian and aligned to a cache line.
 *
 * <p>Java frees direct memory only in a garbage collection, which a program that just opens and closes queues may never
 * cause. So the memory of a closed queue goes to a pool for the next one. The pool holds it weakly, and the collector
 * can still free whatever is not reused.
 */
public final class RingAllocation {
    /** Where the part of the doorbell record that the device writes begins. The application writes the line before. */
    static final int DEVICE_LINE = Wqe.BLOCK;

    private static final int RECORD_BYTES = 2 * Wqe.BLOCK;
    private static final int OVERHEAD = RECORD_BYTES + Wqe.BLOCK;
    private static final byte[] ZEROS = new byte[4096];

    /** Unused buffers by the bytes of ring that they hold, newest last. Guarded by itself. */
    private static final TreeMap<Integer, Deque<WeakReference<ByteBuffer>>> POOL = new TreeMap<>();

    public final ByteBuffer ring;
    final ByteBuffer doorbellRecord;
    private final ByteBuffer whole;

    /** Takes memory for a ring of at most 1 GiB, or throws ENOMEM. That can take a second, so hold no lock. */
    public RingAllocation(int bytes) {
        whole = obtain(bytes);
        int start = Math.floorMod(-whole.alignmentOffset(0, Wqe.BLOCK), Wqe.BLOCK);
        doorbellRecord = whole.slice(start, RECORD_BYTES);
        ring = whole.slice(start + RECORD_BYTES, bytes);
    }

    private static ByteBuffer obtain(int bytes) {
        // Sizes go up in eight steps for each doubling, so that rings of nearly the same size can share a buffer.
        int step = Math.max(Wqe.BLOCK, Integer.highestOneBit(bytes) / 8);
        int size = (bytes + step - 1) / step * step;
        ByteBuffer reused = reuse(size, size + (size - 1));
        if (reused != null) {
            return reused;
        }
        try {
            return ByteBuffer.allocateDirect(size + OVERHEAD);
        } catch (OutOfMemoryError e) {
            ByteBuffer oversized = reuse(size, Integer.MAX_VALUE);
            if (oversized == null) {
                throw refusal("direct memory for a ring of " + bytes + " bytes", e);
            }
            return oversized;
        }
    }

    static VerbsException refusal(String what, OutOfMemoryError cause) {
        return new VerbsException(Errno.ENOMEM, "there is no " + what + ": " + cause.getMessage());
    }

    private static @Nullable ByteBuffer reuse(int least, int most) {
        ByteBuffer buffer = takeFromPool(least, most);
        for (int at = 0; buffer != null && at < least + OVERHEAD; at += ZEROS.length) {
            buffer.put(at, ZEROS, 0, Math.min(ZEROS.length, least + OVERHEAD - at));
        }
        return buffer;
    }

    private static @Nullable ByteBuffer takeFromPool(int least, int most) {
        synchronized (POOL) {
            for (Integer size = POOL.ceilingKey(least); size != null && size <= most; size = POOL.higherKey(size)) {
                Deque<WeakReference<ByteBuffer>> unused = Objects.requireNonNull(POOL.get(size));
                while (!unused.isEmpty()) {
                    ByteBuffer buffer = unused.removeLast().get();
                    if (buffer != null) {
                        return buffer;
                    }
                }
            }
            return null;
        }
    }

    /** Gives the memory to the pool. The caller has made sure that no thread will write to it again. */
    public void recycle() {
        int size = whole.capacity() - OVERHEAD;
        synchronized (POOL) {
            Deque<WeakReference<ByteBuffer>> unused = POOL.get(size);
            if (unused == null) {
                unused = new ArrayDeque<>();
                POOL.put(size, unused);
            }
            unused.addLast(new WeakReference<>(whole));
        }
    }
}
