package io.softverbs.provider.conformance;

import static io.softverbs.provider.testing.TransportKind.IWARP;
import static io.softverbs.provider.testing.TransportKind.LOOP;
import static io.softverbs.provider.testing.TransportKind.ROCE;
import static io.softverbs.provider.testing.TransportKind.SIMULATED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.provider.testing.RigProvider;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.platform.commons.support.ReflectionSupport;

/** Holds the suite to the behaviours that docs/behaviours.md lists. */
class CoverageTest {
    private static final Pattern BEHAVIOUR =
            Pattern.compile("^\\| ([A-Z]+-\\d+) \\| .+ \\| (\\S+) \\|$", Pattern.MULTILINE);

    /** Reads a page of the docs, from the module's directory or from the project's. */
    static String page(String name) throws IOException {
        return Files.readString(Path.of(Files.isDirectory(Path.of("docs")) ? "." : "..", "docs", name));
    }

    /** Returns the tests of this package that name a behaviour. */
    static List<Method> testsWithRows() {
        return testsWith(Row.class);
    }

    private static List<Method> testsWith(Class<? extends Annotation> annotation) {
        return ReflectionSupport.findAllClassesInPackage(Row.class.getPackageName(), type -> true, name -> true)
                .stream()
                .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                .filter(method -> method.isAnnotationPresent(annotation))
                .toList();
    }

    /** Returns the last column of docs/behaviours.md, by id. */
    static Map<String, String> listed() throws IOException {
        Map<String, String> iwarpColumn = new TreeMap<>();
        Matcher row = BEHAVIOUR.matcher(page("behaviours.md"));
        while (row.find()) {
            assertNull(iwarpColumn.put(row.group(1), row.group(2)), row.group(1) + " is listed twice");
        }
        return iwarpColumn;
    }

    /** Returns, for each listed id, the transports of each test that names it in that annotation. */
    private static <A extends Annotation> Map<String, List<List<TransportKind>>> named(
            Class<A> annotation, Function<A, String[]> names) throws IOException {
        Map<String, List<List<TransportKind>>> tests = new TreeMap<>();
        listed().keySet().forEach(id -> tests.put(id, new ArrayList<>()));
        for (Method test : testsWith(annotation)) {
            for (String name : names.apply(test.getAnnotation(annotation))) {
                List<String> ids =
                        tests.keySet().stream().filter(id -> covers(name, id)).toList();
                assertFalse(ids.isEmpty(), () -> test.getName() + " names " + name + ", which has no text");
                ids.forEach(id -> tests.get(id).add(RigProvider.transportsOf(test)));
            }
        }
        return tests;
    }

    /** Returns whether a name in an annotation is an id, or its group. */
    static boolean covers(String name, String id) {
        return id.equals(name) || id.startsWith(name + "-");
    }

    private static boolean runsOn(List<List<TransportKind>> tests, TransportKind kind) {
        return tests.stream().anyMatch(kinds -> kinds.contains(kind));
    }

    @Test
    void everyBehaviourIsTestedOnInfiniBand() throws IOException {
        var tests = named(Row.class, Row::value);
        tests.values().removeIf(of -> runsOn(of, SIMULATED) || (runsOn(of, LOOP) && runsOn(of, ROCE)));
        assertEquals(Map.of(), tests, "these ids run on too few transports");
    }

    @Test
    void everyBehaviourIsTestedOnIwarpOrDoesNotApplyAsThePageSays() throws IOException {
        var tests = named(Row.class, Row::value);
        var absences = named(NotOnIwarp.class, NotOnIwarp::value);
        listed().forEach((id, column) -> {
            boolean tested = runsOn(tests.get(id), IWARP);
            assertNotEquals(tested, runsOn(absences.get(id), IWARP), id + " needs either @Row or @NotOnIwarp on iWARP");
            boolean shared = tests.get(id).stream().anyMatch(kinds -> kinds.contains(IWARP) && kinds.size() > 1);
            assertEquals(shared ? "shared" : tested ? "own" : "n/a", column, id + " in docs/behaviours.md");
        });
    }

    @Test
    void theCountsInTheDocsAreThoseOfTheList() throws IOException {
        Collection<String> column = listed().values();
        int absent = Collections.frequency(column, "n/a");
        String counts = "Of the %d ids, %d are tested on iWARP and %d do not apply to it."
                .formatted(column.size(), column.size() - absent, absent);
        assertTrue(page("conformance.md").contains(counts), "docs/conformance.md should say: " + counts);
    }
}
