package io.softverbs.provider.memory;

import io.softverbs.api.rules.MemoryChecks;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The buffers behind a region, end to end. Any thread may use it. */
public final class Pages {
    static final Pages NONE = new Pages(List.of());

    private final ByteBuffer[] buffers;
    private final long[] starts;
    private final long length;
    private final boolean mapped;
    // The duplicates that view has made, by buffer and then by number. Guarded by the engine's lock.
    private @Nullable List<List<ByteBuffer>> views;

    /** Takes its own slice of each buffer, or throws EINVAL if one is confined to a thread. */
    public Pages(List<ByteBuffer> sources) {
        List<ByteBuffer> slices = new ArrayList<>(sources.size());
        for (ByteBuffer source : sources) {
            if (Runtime.version().feature() >= Confinement.SINCE_JDK && Confinement.isConfined(source)) {
                throw MemoryChecks.confined();
            }
            if (source.hasRemaining()) {
                slices.add(source.slice().order(ByteOrder.nativeOrder()));
            }
        }
        buffers = slices.toArray(new ByteBuffer[0]);
        starts = new long[buffers.length];
        long total = 0;
        boolean anyMapped = false;
        for (int i = 0; i < buffers.length; i++) {
            starts[i] = total;
            total += buffers[i].capacity();
            anyMapped |= MappedFiles.isMapped(buffers[i]);
        }
        length = total;
        mapped = anyMapped;
    }

    /** Returns whether any of it is a mapped file. */
    public boolean isMapped() {
        return mapped;
    }

    /** Throws InternalError if the access that this thread has just made to a mapped file has failed. */
    public void confirmAccess() {
        if (mapped) {
            MappedFiles.throwPendingFault();
        }
    }

    public long length() {
        return length;
    }

    boolean isReadOnly() {
        for (ByteBuffer buffer : buffers) {
            if (buffer.isReadOnly()) {
                return true;
            }
        }
        return false;
    }

    /** Returns the real address of the first byte modulo 8, or 0 if it has none. */
    int misalignment() {
        return buffers.length > 0 && buffers[0].isDirect() ? buffers[0].alignmentOffset(0, Long.BYTES) : 0;
    }

    /** Returns why atomics could not run here if the first byte had this address, or null. An address that the peer has
     * aligned must be an aligned word of direct memory, within one buffer.
     */
    @Nullable
    String obstacleToAtomics(long address) {
        for (int i = 0; i < buffers.length; i++) {
            if (!buffers[i].isDirect()) {
                return "REMOTE_ATOMIC needs a direct buffer, not one on the heap";
            }
            long registered = (address + starts[i]) & 7;
            int real = buffers[i].alignmentOffset(0, Long.BYTES);
            if (real != registered) {
                return "REMOTE_ATOMIC needs real and registered addresses that agree modulo 8, but they are " + real
                        + " and " + registered;
            }
            if (i > 0 && real != 0) {
                return "REMOTE_ATOMIC needs buffers that meet at addresses divisible by 8";
            }
        }
        return null;
    }

    /** Returns which buffer holds the byte at an offset that lies inside. */
    public int find(long offset) {
        if (buffers.length == 1) {
            return 0;
        }
        int found = Arrays.binarySearch(starts, offset);
        return found >= 0 ? found : -found - 2;
    }

    /** Returns a buffer, in native order and for absolute access only. */
    public ByteBuffer buffer(int which) {
        return buffers[which];
    }

    /** Returns a duplicate of a buffer, the same one each time for the same number. It needs the engine's lock. */
    ByteBuffer view(int which, int number) {
        if (views == null) {
            views = new ArrayList<>();
            for (int i = 0; i < buffers.length; i++) {
                views.add(new ArrayList<>());
            }
        }
        List<ByteBuffer> known = views.get(which);
        while (known.size() <= number) {
            known.add(buffers[which].duplicate());
        }
        return known.get(number);
    }

    public int indexIn(int which, long offset) {
        return (int) (offset - starts[which]);
    }

    public void get(long offset, byte[] target, int targetOffset, int count) {
        copy(offset, target, targetOffset, count, false);
    }

    public void put(long offset, byte[] source, int sourceOffset, int count) {
        copy(offset, source, sourceOffset, count, true);
    }

    private void copy(long offset, byte[] array, int arrayOffset, int count, boolean put) {
        Objects.checkFromIndexSize(offset, count, length);
        Objects.checkFromIndexSize(arrayOffset, count, array.length);
        for (int done = 0; done < count; ) {
            int which = find(offset + done);
            int index = indexIn(which, offset + done);
            int step = Math.min(count - done, buffers[which].capacity() - index);
            if (put) {
                buffers[which].put(index, array, arrayOffset + done, step);
            } else {
                buffers[which].get(index, array, arrayOffset + done, step);
            }
            done += step;
        }
        confirmAccess();
    }

    /** Copies what remains of a buffer into these pages, or from them, and advances its position. */
    public void copy(long offset, ByteBuffer other, boolean put) {
        Objects.checkFromIndexSize(offset, other.remaining(), length);
        for (long at = offset; other.hasRemaining(); ) {
            int which = find(at);
            int index = indexIn(which, at);
            int step = Math.min(other.remaining(), buffers[which].capacity() - index);
            if (put) {
                buffers[which].put(index, other, other.position(), step);
            } else {
                other.put(other.position(), buffers[which], index, step);
            }
            other.position(other.position() + step);
            at += step;
        }
        confirmAccess();
    }

    /** Returns how many buffers it is made of. */
    public int count() {
        return buffers.length;
    }

    public byte getByte(long offset) {
        int which = find(Objects.checkIndex(offset, length));
        return buffers[which].get(indexIn(which, offset));
    }

    public int getInt(long offset) {
        int which = find(Objects.checkFromIndexSize(offset, Integer.BYTES, length));
        int index = indexIn(which, offset);
        return index <= buffers[which].capacity() - Integer.BYTES
                ? buffers[which].getInt(index)
                : getStraddling(offset, Integer.BYTES).getInt(0);
    }

    public void putInt(long offset, int value) {
        int which = find(Objects.checkFromIndexSize(offset, Integer.BYTES, length));
        int index = indexIn(which, offset);
        if (index <= buffers[which].capacity() - Integer.BYTES) {
            buffers[which].putInt(index, value);
        } else {
            copy(offset, nativeOrder(Integer.BYTES).putInt(0, value), true);
        }
    }

    public long getLong(long offset) {
        int which = find(Objects.checkFromIndexSize(offset, Long.BYTES, length));
        int index = indexIn(which, offset);
        return index <= buffers[which].capacity() - Long.BYTES
                ? buffers[which].getLong(index)
                : getStraddling(offset, Long.BYTES).getLong(0);
    }

    public void putLong(long offset, long value) {
        int which = find(Objects.checkFromIndexSize(offset, Long.BYTES, length));
        int index = indexIn(which, offset);
        if (index <= buffers[which].capacity() - Long.BYTES) {
            buffers[which].putLong(index, value);
        } else {
            copy(offset, nativeOrder(Long.BYTES).putLong(0, value), true);
        }
    }

    private ByteBuffer getStraddling(long offset, int count) {
        ByteBuffer bytes = nativeOrder(count);
        copy(offset, bytes, false);
        return bytes;
    }

    private static ByteBuffer nativeOrder(int count) {
        return ByteBuffer.allocate(count).order(ByteOrder.nativeOrder());
    }
}
