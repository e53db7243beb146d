package io.softverbs.provider.handlers;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.provider.testing.ChildJvm;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;

/** The way that docs/event-loops.md shows to hold a MemorySegment for a region's life. */
@EnabledForJreRange(minVersion = 22)
class SegmentExampleTest {
    @Test
    void itCompilesAndRuns() throws Exception {
        Path source = Path.of(getClass().getResource("/SegmentExample.java").toURI());
        try (ChildJvm child = new ChildJvm(source)) {
            assertEquals(
                    List.of("one memory"),
                    child.remainingLines().stream()
                            .filter(line -> !line.startsWith("SLF4J") && !line.startsWith("WARNING") && !line.isBlank())
                            .toList());
        }
    }
}
