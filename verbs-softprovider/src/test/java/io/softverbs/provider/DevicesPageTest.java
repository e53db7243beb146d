package io.softverbs.provider;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keeps the tables of docs/devices.md true. */
class DevicesPageTest {
    private static String page() throws IOException {
        Path fromRoot = Path.of("docs/devices.md");
        return Files.readString(
                Files.exists(fromRoot) ? fromRoot : Path.of("..").resolve(fromRoot));
    }

    @Test
    void listsEveryCounterCapabilityAndOption() throws IOException {
        List<String> names = new ArrayList<>();
        try (Device device = Verbs.open("loop")) {
            names.addAll(device.counters().keySet());
        }
        Stream.of(Capability.values())
                .forEach(capability -> names.add(capability.name().toLowerCase(Locale.ROOT)));
        String refusal = assertThrows(VerbsException.class, () -> Verbs.open("loop?none=1"))
                .explanation();
        names.addAll(List.of(refusal.split("the options are ", -1)[1].split(", ", -1)));
        String page = page();
        assertEquals(
                List.of(),
                names.stream().filter(name -> !page.contains("`" + name + "`")).toList());
    }

    @Test
    void givesTheLimitsOfEachProfile() throws IOException {
        String page = page();
        for (Limit limit : Limit.values()) {
            StringBuilder row = new StringBuilder("| `" + limit.name().toLowerCase(Locale.ROOT) + "` | ");
            for (String profile : List.of("default", "rxe", "siw", "connectx6")) {
                try (Device device = Verbs.open("loop?profile=" + profile)) {
                    row.append(device.limit(limit)).append(" | ");
                }
            }
            assertTrue(page.contains(row), row::toString);
        }
    }
}
