package io.softverbs.provider.check;

import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** Ranges of one region, which may overlap. */
final class RangeSet {
    /** The limit that leaves none out. */
    static final int ALL = Integer.MAX_VALUE;

    private final TreeMap<Key, Range> ranges = new TreeMap<>();
    /** No range is longer, so a search need not look further back than this. */
    private long longest;

    private record Key(long offset, long serial) implements Comparable<Key> {
        @Override
        public int compareTo(Key other) {
            return offset != other.offset ? Long.compare(offset, other.offset) : Long.compare(serial, other.serial);
        }
    }

    void add(Range range) {
        longest = Math.max(ranges.isEmpty() ? 0 : longest, range.length);
        ranges.put(new Key(range.offset, range.serial), range);
    }

    /** Returns whether it was there. */
    boolean remove(Range range) {
        return ranges.remove(new Key(range.offset, range.serial)) != null;
    }

    /** Returns up to {@code limit} of the ranges that share a byte with this one. */
    List<Range> overlapping(long offset, long length, int limit) {
        List<Range> found = new ArrayList<>(0);
        for (Range range : ranges.subMap(new Key(offset - longest + 1, 0), new Key(offset + length, 0))
                .values()) {
            if (range.offset + range.length > offset && found.add(range) && found.size() == limit) {
                break;
            }
        }
        return found;
    }
}
