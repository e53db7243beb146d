package io.softverbs.junit;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.testkit.engine.EngineExecutionResults;
import org.junit.platform.testkit.engine.EngineTestKit;

/** What came of running one test method under a JUnit engine of its own. */
public record Outcome(List<String> passed, List<Throwable> failures) {
    public static Outcome of(Class<?> type, String name) {
        return of(type, name, Map.of());
    }

    public static Outcome of(Class<?> type, String name, Map<String, String> configuration) {
        Method method = Stream.of(type.getDeclaredMethods())
                .filter(candidate -> candidate.getName().equals(name))
                .findAny()
                .orElseThrow();
        EngineExecutionResults results = EngineTestKit.engine("junit-jupiter")
                .selectors(DiscoverySelectors.selectMethod(type, method))
                .configurationParameters(configuration)
                .execute();
        return new Outcome(
                results.testEvents()
                        .succeeded()
                        .map(event -> event.getTestDescriptor().getDisplayName())
                        .toList(),
                results.allEvents()
                        .failed()
                        .map(event -> event.getRequiredPayload(TestExecutionResult.class)
                                .getThrowable()
                                .orElseThrow())
                        .toList());
    }
}
