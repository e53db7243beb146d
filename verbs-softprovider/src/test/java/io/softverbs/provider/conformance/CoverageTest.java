package io.softverbs.provider.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.softverbs.provider.testing.RigProvider;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.platform.commons.support.ReflectionSupport;

/** Holds the suite to the groups of ids in docs/conformance.md. */
class CoverageTest {
    private static final Pattern GROUP = Pattern.compile("^\\| ([A-Z]+)-1 to (\\d+) \\|", Pattern.MULTILINE);

    /** Reads a page of the docs, from the module's directory or from the project's. */
    static String page(String name) throws IOException {
        return Files.readString(Path.of(Files.isDirectory(Path.of("docs")) ? "." : "..", "docs", name));
    }

    /** Returns the tests of this package that name a behaviour. */
    static List<Method> testsWithRows() {
        return ReflectionSupport.findAllClassesInPackage(Row.class.getPackageName(), type -> true, name -> true)
                .stream()
                .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                .filter(method -> method.isAnnotationPresent(Row.class))
                .toList();
    }

    @Test
    void everyBehaviourIsTestedOnInfiniBandAndOnIwarp() throws IOException {
        Map<String, Set<TransportKind>> tested = new TreeMap<>();
        Matcher group = GROUP.matcher(page("conformance.md"));
        while (group.find()) {
            for (int number = 1; number <= Integer.parseInt(group.group(2)); number++) {
                tested.put(group.group(1) + "-" + number, EnumSet.noneOf(TransportKind.class));
            }
        }
        for (Method test : testsWithRows()) {
            for (String row : test.getAnnotation(Row.class).value()) {
                List<String> ids = tested.keySet().stream()
                        .filter(id -> id.equals(row) || id.startsWith(row + "-"))
                        .toList();
                assertFalse(ids.isEmpty(), () -> test.getName() + " names the unknown id " + row);
                ids.forEach(id -> tested.get(id).addAll(RigProvider.transportsOf(test)));
            }
        }
        tested.values()
                .removeIf(kinds -> kinds.contains(TransportKind.IWARP)
                        && (kinds.contains(TransportKind.SIMULATED)
                                || kinds.containsAll(Set.of(TransportKind.LOOP, TransportKind.ROCE))));
        assertEquals(Map.of(), tested, "these ids run on too few transports");
    }
}
