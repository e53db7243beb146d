package io.softverbs.provider.link;

/** The word before each packet or run in a {@link PacketRing}. It is never 0, since a packet has a length. */
final class RecordHeader {

    static final int BYTES = Long.BYTES;

    /** Says that the packet is multicast, and that its length includes the group's GID behind it. */
    static final long TO_GROUP = Long.MIN_VALUE;

    static final int GID_BYTES = 16;

    static final int MAX_LENGTH = Character.MAX_VALUE;
    static final int MAX_COUNT = 0xFF;

    // From the low end: the length, the marking, the host bits of the source, and a count.
    private static final int MARKING_SHIFT = 16;
    private static final int SOURCE_SHIFT = 32;
    private static final int COUNT_SHIFT = 55;

    private RecordHeader() {}

    /** Returns a header to which the length has yet to be added. */
    static long of(Peer source, int marking) {
        return ((source.gid().low() & LoopNetwork.HOST_MASK) << SOURCE_SHIFT) | ((long) marking << MARKING_SHIFT);
    }

    /**
     * Adds a count. For a record under {@link PacketRing#LARGE} it is how many more cache lines the batch takes that it
     * begins. For a longer one it is how many packets its run has; a single packet has no count.
     */
    static long withCount(long header, int count) {
        return header | ((long) count << COUNT_SHIFT);
    }

    static int length(long header) {
        return (char) header;
    }

    static int marking(long header) {
        return (char) (header >>> MARKING_SHIFT);
    }

    /** Returns the low half of the source's GID. */
    static long source(long header) {
        return LoopNetwork.FIRST_GID + ((header >>> SOURCE_SHIFT) & LoopNetwork.HOST_MASK);
    }

    static int count(long header) {
        return (int) (header >>> COUNT_SHIFT) & MAX_COUNT;
    }
}
