package io.softverbs.examples.replication;

import java.util.function.Consumer;

/** The ways in which tests break the replicated log, to see that the simulator notices. */
public enum PlantedBug {
    NONE,
    /** A follower takes a batch by its header, without the checksum, although the rest may not have landed. */
    TRUSTS_THE_HEADER,
    /** The leader counts a batch as replicated when its WRITE completes. */
    COMMITS_ON_COMPLETION,
    /** A node votes for any candidate, however short its log is. */
    VOTES_FOR_A_STALE_LOG;

    Consensus plantIn(int id, Disk disk, Clients clients, long seed, Consumer<String> notes) {
        return new Consensus(id, disk, clients, seed, notes) {
            @Override
            boolean isWhole(byte[] batch) {
                return PlantedBug.this == TRUSTS_THE_HEADER || super.isWhole(batch);
            }

            @Override
            void onWritten(int peer, Batch batch) {
                super.onWritten(peer, batch);
                if (PlantedBug.this == COMMITS_ON_COMPLETION) {
                    onReplicated(peer, batch.term(), batch.end());
                }
            }

            @Override
            boolean isUpToDate(Status candidate) {
                return PlantedBug.this == VOTES_FOR_A_STALE_LOG || super.isUpToDate(candidate);
            }
        };
    }
}
