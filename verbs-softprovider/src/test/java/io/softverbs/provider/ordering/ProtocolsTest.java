package io.softverbs.provider.ordering;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import io.softverbs.provider.sim.Simulation;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each broken protocol must fail within 200 seeds, and its correct twin with none. */
class ProtocolsTest {
    int seeds() {
        return 20;
    }

    @ParameterizedTest(name = "{0}, {1}")
    @CsvSource({
        "OPTIMISTIC_READ, weak",
        "SEQUENCE_LOCK, weak",
        "PUBLISHING, weak",
        "EARLY_UNLOCK, weak",
        "MIXED_LOCK, weak",
        "MARKER_IN_FRONT, weak",
        "MARKER_AT_THE_END, relaxed",
        "LOST_WAKE_UP, strong",
        "LATE_RECEIVE, strong"
    })
    void theBrokenOneFailsAndItsTwinDoesNot(Protocols.Kind kind, String ordering) throws Exception {
        for (String transport : List.of("roce", "iwarp")) {
            String spec = Node.spec(transport, ordering);
            int first = Seeds.first(200, seed -> fails(kind, false, spec, seed));
            assertNotEquals(0, first, "no seed breaks it on " + spec);
            for (String twinOrdering : List.of("weak", "relaxed")) {
                String twinSpec = Node.spec(transport, twinOrdering);
                assertEquals(
                        0,
                        Seeds.first(seeds(), seed -> fails(kind, true, twinSpec, seed)),
                        "the seed that breaks the twin on " + twinSpec);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"roce", "iwarp"})
    void aMarkerAtTheEndIsEnoughWhereDataIsPlacedInOrder(String transport) throws Exception {
        String spec = Node.spec(transport, "weak");
        assertEquals(0, Seeds.first(seeds(), seed -> fails(Protocols.Kind.MARKER_AT_THE_END, false, spec, seed)));
    }

    private static boolean fails(Protocols.Kind kind, boolean correct, String spec, long seed) throws Exception {
        try (Simulation sim = new Simulation(seed)) {
            new Protocols(sim, spec, correct).start(kind);
            sim.run();
            return false;
        } catch (Protocols.Broken e) {
            return true;
        }
    }
}
