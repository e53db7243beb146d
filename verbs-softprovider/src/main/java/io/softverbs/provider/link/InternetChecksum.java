package io.softverbs.provider.link;

import java.nio.ByteBuffer;

/** The checksum of IPv4, TCP and UDP: the complement of the ones' complement sum of 16-bit words. */
public final class InternetChecksum {
    private InternetChecksum() {}

    /**
     * Adds up the big-endian words between two indexes; an odd last byte is padded with zero. The sums of pieces can
     * be added to each other, if every piece but the last has an even length.
     */
    public static long sum(ByteBuffer bytes, int from, int to) {
        long sum = 0;
        int at = from;
        for (; at + 1 < to; at += Character.BYTES) {
            sum += bytes.getChar(at);
        }
        return at < to ? sum + (Byte.toUnsignedInt(bytes.get(at)) << Byte.SIZE) : sum;
    }

    /** Returns the checksum of words that have this sum. */
    public static char of(long sum) {
        long folded = sum;
        while (folded > 0xFFFF) {
            folded = (folded & 0xFFFF) + (folded >>> Character.SIZE);
        }
        return (char) ~folded;
    }

    /** Returns the checksum as UDP sends it: never 0, which there means that the packet has none. */
    public static char ofUdp(long sum) {
        char checksum = of(sum);
        return checksum == 0 ? 0xFFFF : checksum;
    }
}
