package io.softverbs.provider.engine;

/** The unsigned 24-bit fields of RDMA: queue numbers, packet sequence numbers and the index in a key. */
public final class Uint24 {
    public static final int MAX = 0xFFFFFF;

    private Uint24() {}

    /** Returns the low 24 bits of a word. */
    public static int of(int word) {
        return word & MAX;
    }
}
