package io.softverbs.provider.check;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.WorkRequest;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a checksum of each range that belongs to a request, to see whether anyone but the device changes it. With late
 * DMA it also keeps the device's writes out of sight until their request is freed.
 */
@SuppressWarnings("ReferenceEquality") // pages have identity
final class WatchedMemory {
    private final boolean sums;
    private final Findings findings;
    private final byte[] scratch = new byte[8192];
    /** Every registered region, by its lkey. Posts cannot ask the key table, since they lack the engine's lock. */
    private final Map<Integer, WatchedRegion> regions = new HashMap<>();
    /** The region that the device may be writing to right now. It writes to one place at a time. */
    private @Nullable WatchedRegion beingWritten;

    private long serial;

    WatchedMemory(boolean sums, Findings findings) {
        this.sums = sums;
        this.findings = findings;
    }

    /** Notes a new or changed region, and returns the ranges that have lost their memory by the change. */
    List<Range> register(Region region) {
        WatchedRegion known = regions.get(region.localKey());
        if (known != null && known.pages == region.pages()) {
            known.address = region.address();
            return List.of();
        }
        List<Range> lost = deregister(region);
        regions.put(region.localKey(), new WatchedRegion(region, scratch));
        return lost;
    }

    /** Forgets a region, and returns the ranges that were in it. */
    List<Range> deregister(Region region) {
        onDmaDone();
        WatchedRegion watched = regions.remove(region.localKey());
        List<Range> lost = new ArrayList<>();
        if (watched != null) {
            long length = watched.pages.length();
            releaseWrites(watched, 0, length);
            lost.addAll(watched.outgoing.overlapping(0, length, RangeSet.ALL));
            lost.addAll(watched.incoming.overlapping(0, length, RangeSet.ALL));
        }
        return lost;
    }

    /** Returns the entries of a request as ranges. It leaves out those outside any region, which the device refuses. */
    List<Range> rangesOf(Posted posted, WorkRequest<?> request) {
        List<Range> ranges = new ArrayList<>(request.sgeCount());
        for (int i = 0; i < request.sgeCount(); i++) {
            Object source = request.sgeSource(i);
            WatchedRegion region =
                    source == null || source instanceof MemoryRegion ? regions.get(request.sgeKey(i)) : null;
            long length = request.sgeLength(i);
            long offset = region == null ? -1 : request.sgeAddress(i) - region.address;
            if (region != null && length > 0 && offset >= 0 && offset <= region.pages.length() - length) {
                ranges.add(new Range(posted, region, offset, length, ++serial));
            }
        }
        return ranges;
    }

    void watch(Range range) {
        range.request.ranges.add(range);
        (range.request.incoming ? range.region.incoming : range.region.outgoing).add(range);
        sum(range);
    }

    void unwatch(Range range) {
        range.region.summed.remove(range);
        range.region.outgoing.remove(range);
        if (range.region.incoming.remove(range)) {
            releaseWrites(range.region, range.offset, range.length);
        }
    }

    /** Takes the checksum of a range, unless the device is in the middle of changing it. */
    void sum(Range range) {
        if (sums && !range.region.isBeingWritten(range.offset, range.length)) {
            range.checksum = range.region.checksum(range);
            range.region.summed.add(range);
        }
    }

    /** Compares a range with its checksum, if it has one, and drops that. */
    void verify(Range range) {
        if (range.region.summed.remove(range) && range.region.checksum(range) != range.checksum) {
            findings.changed(range);
        }
    }

    /** The device is about to access a span. With {@code mayHold}, a write to a request's memory is held back. */
    void onDma(Span span, boolean write, boolean mayHold) {
        onDmaDone();
        WatchedRegion region = Objects.requireNonNull(regions.get(span.region().localKey()));
        long offset = span.regionOffset();
        // A write to a mapped file can fail, which must be known before its request completes.
        if (write
                && mayHold
                && !region.pages.isMapped()
                && !region.incoming.overlapping(offset, span.length(), 1).isEmpty()) {
            region.holdWrite(span);
        } else {
            // The device always sees its own earlier writes.
            releaseWrites(region, offset, span.length());
            if (write) {
                beforeWrite(region, offset, span.length());
            }
        }
        if (write) {
            beingWritten = region;
            region.setBeingWritten(offset, span.length());
        }
    }

    void onDmaDone() {
        if (beingWritten != null) {
            beingWritten.setBeingWritten(0, 0);
            beingWritten = null;
        }
    }

    private void releaseWrites(WatchedRegion region, long offset, long length) {
        region.releaseWrites(offset, length, (start, count) -> beforeWrite(region, start, count));
    }

    /** This is the last moment at which a change by the application can be told from one by the device. */
    private void beforeWrite(WatchedRegion region, long offset, long length) {
        region.summed.overlapping(offset, length, RangeSet.ALL).forEach(this::verify);
    }
}
