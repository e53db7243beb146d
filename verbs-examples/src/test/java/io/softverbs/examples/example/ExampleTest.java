package io.softverbs.examples.example;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.testing.Run;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExampleTest {
    private static final String IWARP = "iwarp:127.0.0.1?rfc7306=true";

    static Stream<Arguments> everyExample() {
        return Run.output("example")
                .lines()
                .map(line -> line.substring(0, line.indexOf(' ')))
                .flatMap(name -> Stream.of(Arguments.of(name, "loop"), Arguments.of(name, "roce:127.0.0.1:0")));
    }

    @ParameterizedTest
    @MethodSource("everyExample")
    void passesItsOwnChecks(String name, String device) {
        List<String> lines =
                Run.output("example " + name + " -d " + device).lines().toList();
        assertTrue(lines.size() > 1, "it says what it shows");
        assertEquals("ok", lines.get(lines.size() - 1));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "inline",
                "immediate",
                "atomics",
                "read-write",
                "wqe",
                "windows",
                "errors",
                "connect",
                "kv",
                "replicated-log",
                "file-copy"
            })
    void passesOnIwarpToo(String name) {
        passesItsOwnChecks(name, IWARP);
    }

    @Test
    void aMissingCapabilityIsNamed() {
        assertContains(Run.error(1, "example atomics -d iwarp:127.0.0.1"), "ATOMICS", "rfc7306=true");
        assertContains(Run.error(1, "example file-copy -d iwarp:127.0.0.1"), "WRITE_WITH_IMM", "rfc7306=true");
        assertContains(Run.error(1, "example multicast -d " + IWARP), "lacks the capability MULTICAST");
    }
}
