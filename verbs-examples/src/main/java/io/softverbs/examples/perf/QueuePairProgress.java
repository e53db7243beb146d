package io.softverbs.examples.perf;

import io.softverbs.api.QueuePair;

/** One queue pair of a run, and what has passed on it since the run began. */
final class QueuePairProgress {
    static final int INDEX_BITS = 16;

    final int index;
    final QueuePair qp;
    long posted;
    long completed;
    long received;
    long reposted;

    /** The reposted receives that the sender knows of: its own copy at the client, the last one sent at the server. */
    long credited;

    /** The count, of posts or of receives, at which this round ends. */
    long goal;

    OfferedMemory target = new OfferedMemory(0, 0);

    QueuePairProgress(int index, QueuePair qp) {
        this.index = index;
        this.qp = qp;
    }

    /**
     * Returns the id of the next post. Its low bits are the queue pair's index, and the rest is the post's number,
     * which becomes {@link #completed} when it completes.
     */
    long nextId() {
        return ++posted << INDEX_BITS | index;
    }

    /** Returns the id of every receive, which is negative. */
    long receiveId() {
        return ~index;
    }
}
