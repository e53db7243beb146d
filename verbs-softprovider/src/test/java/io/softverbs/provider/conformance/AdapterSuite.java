package io.softverbs.provider.conformance;

import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.RigProvider;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs the suite on a real adapter: {@code AdapterSuite SPEC [REGEX]}, where the expression picks tests by their
 * {@code Class.method}. It fails unless the tests that fail are just those that docs/linux-differences.md lists for that kind
 * of adapter, and unless docs/conformance.md has the right counts, if it has that adapter at all.
 */
public final class AdapterSuite implements TestExecutionListener {
    private static final List<String> PACKAGES =
            List.of("io.softverbs.provider.conformance", "io.softverbs.provider.handlers");
    private static final Pattern DIFFERENCE =
            Pattern.compile("^\\|[^|]*\\| ([a-z, ]+) \\|.*\\| (`[^|]*`) \\|$", Pattern.MULTILINE);

    /** An id has the last of the outcomes of its tests, in this order. */
    private enum Outcome {
        NOT_APPLICABLE,
        PASSED,
        DIFFERENT
    }

    private final Map<Method, Outcome> outcomes = new LinkedHashMap<>();
    // What went wrong, by the name under which it must be listed: a test's own, or that of a check which many tests
    // share.
    private final Map<String, String> failures = new TreeMap<>();
    private long started;

    public static void main(String[] arguments) throws IOException {
        System.setProperty(Adapter.PROPERTY, arguments[0]);
        Pattern wanted = Pattern.compile(arguments.length > 1 ? arguments[1] : "");
        AdapterSuite suite = new AdapterSuite();
        suite.run(wanted);
        String kind = arguments[0].replaceFirst("^ibv:([a-z]*).*", "$1");
        List<String> faults = suite.compareWithDifferences(kind, wanted);
        if (arguments.length == 1) {
            faults.addAll(suite.compareWithCounts(kind));
        }
        faults.forEach(fault -> System.out.println("FAULT " + fault));
        System.exit(faults.isEmpty() ? 0 : 1);
    }

    private void run(Pattern wanted) {
        PostDiscoveryFilter takesARig =
                test -> FilterResult.includedIf(!(test.getSource().orElse(null) instanceof MethodSource source)
                        || (RigProvider.transportsOf(source.getJavaMethod()).contains(Adapter.twin())
                                && wanted.matcher(nameOf(source.getJavaMethod()))
                                        .find()));
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(PACKAGES.stream()
                                        .map(DiscoverySelectors::selectPackage)
                                        .toList())
                                .filters(ClassNameFilter.includeClassNamePatterns(".*Test"), takesARig)
                                .configurationParameter("junit.jupiter.execution.timeout.default", "120 s")
                                .build(),
                        this);
    }

    private static String nameOf(Method test) {
        return test.getDeclaringClass().getSimpleName() + "." + test.getName();
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        started = System.nanoTime();
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Outcome outcome = switch (result.getStatus()) {
            case SUCCESSFUL -> Outcome.PASSED;
            case ABORTED -> Outcome.NOT_APPLICABLE;
            case FAILED -> Outcome.DIFFERENT;
        };
        if (test.isTest() && test.getSource().orElse(null) instanceof MethodSource source) {
            outcomes.put(source.getJavaMethod(), outcome);
            String name = nameOf(source.getJavaMethod());
            String cause = result.getThrowable().map(AdapterSuite::describe).orElse("");
            if (result.getThrowable().orElse(null) instanceof Adapter.Departed departed) {
                Stream.of(departed.getMessage().split(" ")).forEach(check -> failures.put(check, ": in " + name));
            } else if (outcome == Outcome.DIFFERENT) {
                failures.put(name, cause);
            }
            System.out.println(outcome + " " + name + " " + (System.nanoTime() - started) / 1_000_000 + " ms" + cause);
        } else if (outcome == Outcome.DIFFERENT) {
            System.out.println(
                    "FAULT " + test.getDisplayName() + result.getThrowable().map(AdapterSuite::describe));
            Runtime.getRuntime().halt(1);
        }
    }

    private static String describe(Throwable thrown) {
        return ": " + thrown.getMessage()
                + Stream.of(thrown.getStackTrace())
                        .filter(frame -> PACKAGES.stream().anyMatch(frame.getClassName()::startsWith))
                        .limit(3)
                        .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
                        .collect(Collectors.joining(", ", " (", ")"));
    }

    /** Returns the names in the rows of docs/linux-differences.md that have this in their second column. */
    private static Set<String> listedOn(String adapter) throws IOException {
        Set<String> listed = new TreeSet<>();
        Matcher row = DIFFERENCE.matcher(CoverageTest.page("linux-differences.md"));
        while (row.find()) {
            if (List.of(row.group(1).split(", ")).contains(adapter)) {
                listed.addAll(List.of(row.group(2).replace("`", "").split(", ")));
            }
        }
        return listed;
    }

    private List<String> compareWithDifferences(String kind, Pattern wanted) throws IOException {
        // What depends on a race inside Linux counts as different however it went this time.
        Set<String> racing = listedOn(kind + " at times");
        failures.keySet().removeAll(racing);
        outcomes.replaceAll((test, outcome) -> racing.remove(nameOf(test)) ? Outcome.DIFFERENT : outcome);
        Set<String> listed = listedOn(kind);
        listed.addAll(racing);
        List<String> faults = new ArrayList<>();
        failures.forEach((name, cause) -> {
            if (!listed.remove(name)) {
                faults.add(name + " fails, and docs/linux-differences.md does not list it for " + kind + cause);
            }
        });
        listed.stream()
                .filter(wanted.asPredicate())
                .forEach(name -> faults.add(
                        name + " is listed for " + kind + " in docs/linux-differences.md, but does not fail"));
        return faults;
    }

    private List<String> compareWithCounts(String kind) throws IOException {
        Map<String, Outcome> ids = new TreeMap<>();
        CoverageTest.listed().keySet().forEach(id -> ids.put(id, Outcome.NOT_APPLICABLE));
        outcomes.forEach((test, outcome) -> {
            for (String name : test.isAnnotationPresent(Row.class)
                    ? test.getAnnotation(Row.class).value()
                    : new String[0]) {
                ids.replaceAll((id, before) ->
                        CoverageTest.covers(name, id) && outcome.compareTo(before) > 0 ? outcome : before);
            }
        });
        for (Outcome outcome : Outcome.values()) {
            System.out.println("ids " + outcome + ": "
                    + ids.keySet().stream().filter(id -> ids.get(id) == outcome).collect(Collectors.joining(" ")));
        }
        String start = "| " + kind + " | ";
        String counts = start + countsOf(ids.values()).strip();
        System.out.println(counts);
        String page = CoverageTest.page("conformance.md");
        return !page.contains(start) || page.contains(counts)
                ? List.of()
                : List.of("docs/conformance.md should have the row " + counts);
    }

    private static String countsOf(Collection<Outcome> all) {
        return Stream.of(Outcome.PASSED, Outcome.NOT_APPLICABLE, Outcome.DIFFERENT)
                .map(outcome -> Collections.frequency(all, outcome) + " | ")
                .collect(Collectors.joining());
    }
}
