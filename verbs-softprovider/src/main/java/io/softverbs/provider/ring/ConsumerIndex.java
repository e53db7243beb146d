package io.softverbs.provider.ring;

/** How far the reader of a ring has got. It is padded as {@link ProducerIndex} is. */
@SuppressWarnings("UnusedVariable") // padding
final class ConsumerIndex {
    private long before0, before1, before2, before3, before4, before5, before6;

    /** How many entries it has taken. */
    long count;

    /** Where the next entry is. */
    long position;

    /** How many entries had been written when it last read the doorbell record. */
    long announced;

    private long after0, after1, after2, after3, after4, after5, after6;
}
