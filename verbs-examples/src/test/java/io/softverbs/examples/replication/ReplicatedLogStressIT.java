package io.softverbs.examples.replication;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class ReplicatedLogStressIT {
    @Test
    @Timeout(1800)
    void noCommittedEntryIsLost() {
        ReplicatedLogTest.assertSurvives(2_000);
    }
}
