package io.softverbs.provider.check;

import io.softverbs.provider.memory.Pages;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** What the checker knows of one region's memory: which requests name it, and which writes to it are held back. */
final class WatchedRegion {
    static final int ALL = Integer.MAX_VALUE;

    /** The ranges that the device reads, and those that it writes. */
    final RangeSet outgoing = new RangeSet();

    final RangeSet incoming = new RangeSet();

    /** Those of both whose checksum holds, since the device has not written to them after it was taken. */
    final RangeSet summed = new RangeSet();

    private final Pages pages;
    private final String name;
    private final byte[] piece;
    // By offset; they never overlap.
    private final TreeMap<Long, ByteBuffer> heldWrites = new TreeMap<>();

    /** The array is scratch space, which regions may share. */
    WatchedRegion(Region region, byte[] piece) {
        this.piece = piece;
        pages = region.pages();
        name = region.toString();
    }

    long length() {
        return pages.length();
    }

    /** Returns the CRC of a range, or -1 if the memory has been freed. */
    long checksum(Range range) {
        CRC32C crc = new CRC32C();
        try {
            for (long done = 0; done < range.length; ) {
                int which = pages.find(range.offset + done);
                int index = pages.indexIn(which, range.offset + done);
                int step =
                        (int) Math.min(range.length - done, pages.buffer(which).capacity() - index);
                // Through a copy, which turns freed or unmapped memory into an exception.
                for (int at = 0; at < step; at += piece.length) {
                    int count = Math.min(piece.length, step - at);
                    pages.buffer(which).get(index + at, piece, 0, count);
                    crc.update(piece, 0, count);
                }
                done += step;
            }
        } catch (IllegalStateException | InternalError e) {
            return -1;
        }
        return crc.getValue();
    }

    /** Redirects a write to a copy of the bytes, where the application does not see it until it is released. */
    void holdWrite(Span span) {
        long offset = span.regionOffset();
        Map.Entry<Long, ByteBuffer> earlier = heldWriteAt(offset);
        if (earlier != null) {
            int within = (int) (offset - earlier.getKey());
            span.redirect(
                    earlier.getValue(),
                    within,
                    Math.min(span.length(), earlier.getValue().capacity() - within));
            return;
        }
        Long next = heldWrites.higherKey(offset);
        int length = (int) Math.min(span.length(), next == null ? Long.MAX_VALUE : next - offset);
        ByteBuffer held = ByteBuffer.allocate(length).put(0, span.memory(), span.index(), length);
        heldWrites.put(offset, held);
        span.redirect(held, 0, length);
    }

    private Map.@Nullable Entry<Long, ByteBuffer> heldWriteAt(long offset) {
        Map.Entry<Long, ByteBuffer> entry = heldWrites.floorEntry(offset);
        return entry != null && offset - entry.getKey() < entry.getValue().capacity() ? entry : null;
    }

    /** Does the held writes that touch a range, and tells {@code beforeWrite} of each by offset and length. */
    void releaseWrites(long offset, long length, BiConsumer<Long, Integer> beforeWrite) {
        if (heldWrites.isEmpty()) {
            return;
        }
        Map.Entry<Long, ByteBuffer> first = heldWriteAt(offset);
        Map<Long, ByteBuffer> due = heldWrites.subMap(first == null ? offset : first.getKey(), offset + length);
        due.forEach((start, held) -> {
            beforeWrite.accept(start, held.capacity());
            byte[] bytes = new byte[held.capacity()];
            held.get(0, bytes);
            write(start, bytes);
        });
        due.clear();
    }

    private void write(long offset, byte[] bytes) {
        try {
            pages.put(offset, bytes, 0, bytes.length);
        } catch (IllegalStateException | InternalError e) {
            // The application has freed the memory, so it cannot miss the data.
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
