package io.softverbs.provider.link;

/**
 * What the protocols may know of a link, so that they never ask what kind it is.
 *
 * @param mayOverrun whether a receiver that falls behind loses whole runs of packets, as a UDP socket does
 * @param gathers whether packets that leave together cost less than each alone, as when they share a system call
 * @param capacity how many bytes of kernel memory a receiver like this one queues, or {@link #UNLIMITED}
 */
public record LinkTraits(boolean mayOverrun, boolean gathers, int capacity) {

    /** The capacity of a link that makes its senders wait instead of dropping their packets. */
    public static final int UNLIMITED = Integer.MAX_VALUE;

    /** Those of a link that loses nothing and gains nothing from batches. */
    public static final LinkTraits LOSSLESS = new LinkTraits(false, false, UNLIMITED);
}
