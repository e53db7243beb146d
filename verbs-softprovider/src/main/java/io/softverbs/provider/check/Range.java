package io.softverbs.provider.check;

/** The part of a region that one entry of a request names. */
final class Range {
    final Posted request;
    final WatchedRegion region;
    final long offset;
    final long length;

    /** Orders ranges that start at the same offset. */
    final long serial;

    long checksum;

    Range(Posted request, WatchedRegion region, long offset, long length, long serial) {
        this.request = request;
        this.region = region;
        this.offset = offset;
        this.length = length;
        this.serial = serial;
    }

    @Override
    public String toString() {
        return length + " bytes at offset " + offset + " of " + region;
    }
}
