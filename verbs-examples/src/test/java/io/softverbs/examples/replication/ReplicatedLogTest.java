package io.softverbs.examples.replication;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.softverbs.examples.cli.Failure;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ReplicatedLogTest {
    static void assertSurvives(int seeds) {
        for (int seed = 1; seed <= seeds; seed++) {
            try {
                SimulatedCluster.run(seed, PlantedBug.NONE);
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("with seed " + seed + ": " + e, e);
            }
        }
    }

    @Test
    void noCommittedEntryIsLost() {
        assertSurvives(20);
    }

    @ParameterizedTest
    @EnumSource(names = "NONE", mode = EnumSource.Mode.EXCLUDE)
    void aPlantedBugIsFoundAndItsSeedRepeatsIt(PlantedBug bug) {
        for (int seed = 1; seed <= 200; seed++) {
            try {
                SimulatedCluster.run(seed, bug);
            } catch (Failure found) {
                long again = seed;
                System.out.println(bug + " fails with seed " + seed + ": " + found.getMessage());
                assertTrue(found.getMessage().contains("a committed entry is lost"), found::getMessage);
                assertEquals(
                        found.getMessage(),
                        assertThrows(Failure.class, () -> SimulatedCluster.run(again, bug))
                                .getMessage());
                return;
            }
        }
        fail("200 seeds did not find it");
    }
}
