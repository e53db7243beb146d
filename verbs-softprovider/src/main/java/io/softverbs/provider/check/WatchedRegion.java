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

    /** The ranges that the device reads, and those that it writes. */
    final RangeSet outgoing = new RangeSet();

    final RangeSet incoming = new RangeSet();

    /** The ranges of either kind that have a checksum. A write by the device takes a range out of this set. */
    final RangeSet summed = new RangeSet();

    final Pages pages;

    /** The address of the first byte. */
    long address;

    /** Whether two requests have been found to fill the same bytes. Once is enough to say so. */
    boolean hasOverlapped;

    private final Region region;
    private final byte[] piece;
    /** The writes that late DMA holds back, by offset. They never overlap. */
    private final TreeMap<Long, ByteBuffer> heldWrites = new TreeMap<>();

    // The bytes that the device may be writing right now, while a post or a poll runs on another thread.
    private long writeStart;
    private long writeEnd;

    /** The array is scratch space, which regions may share. */
    WatchedRegion(Region region, byte[] piece) {
        this.piece = piece;
        pages = region.pages();
        address = region.address();
        this.region = region;
    }

    boolean allowsOverlap() {
        return region.allowsOverlap;
    }

    void setBeingWritten(long offset, long length) {
        writeStart = offset;
        writeEnd = offset + length;
    }

    boolean isBeingWritten(long offset, long length) {
        return offset < writeEnd && writeStart < offset + length;
    }

    /** Returns the CRC of a range, or -1 if the memory has been freed. */
    long checksum(Range range) {
        CRC32C crc = new CRC32C();
        try {
            // It sums a copy, because copying turns freed or unmapped memory into an exception and not a crash.
            for (long done = 0; done < range.length; done += piece.length) {
                int count = (int) Math.min(piece.length, range.length - done);
                pages.get(range.offset + done, piece, 0, count);
                crc.update(piece, 0, count);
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
        // The device may still be filling one of them, which must then be done again when its own request is freed.
        due.entrySet()
                .removeIf(held -> !isBeingWritten(held.getKey(), held.getValue().capacity()));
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
        return region.describe(pages.length(), address);
    }
}
