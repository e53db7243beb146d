package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.provider.sim.Simulation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CapabilitiesTest {
    @Test
    void theTableInTheManualIsTrue() throws IOException {
        List<String> manual = Files.readAllLines(Path.of("..", "docs", "iwarp.md"));
        try (Simulation simulation = new Simulation(1)) {
            List<Device> columns = Stream.of("roce", "iwarp", "iwarp?rfc7306=true")
                    .map(simulation::open)
                    .toList();
            for (Capability capability : Capability.values()) {
                String row = columns.stream()
                        .map(device -> device.supports(capability) ? "yes" : "no")
                        .collect(Collectors.joining(" | ", "| `" + capability + "` | ", " |"));
                assertTrue(manual.contains(row), row);
            }
        }
    }
}
