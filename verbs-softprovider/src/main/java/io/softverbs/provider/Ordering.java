package io.softverbs.provider;

/** When a simulated device moves bytes, within what RDMA allows. The packets on the wire are the same in each. */
public enum Ordering {
    /** Each request acts at once and whole, as on every device that is not simulated. No adapter promises that. */
    STRONG,
    /**
     * As an adapter that places data in order: it acknowledges before it places, reads memory late and line by line, keeps
     * no order between queue pairs, and does not hold the processor off during an atomic.
     */
    WEAK,
    /** As {@link #WEAK}, and the lines of WRITEs land in any order, as if every region had RELAXED_ORDERING. */
    RELAXED
}
