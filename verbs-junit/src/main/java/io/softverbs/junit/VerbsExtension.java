package io.softverbs.junit;

import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;

/** Turns a {@link VerbsTest} into a run for each transport and seed. */
final class VerbsExtension implements TestTemplateInvocationContextProvider, ExecutionCondition {
    private static final String SEED = "softverbs.seed";

    @Override
    public boolean supportsTestTemplate(ExtensionContext context) {
        return AnnotationSupport.isAnnotated(context.getTestMethod(), VerbsTest.class);
    }

    @Override
    public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
        VerbsTest settings = settingsOf(context);
        ChosenDevice chosen = ChosenDevice.of(context);
        long[] seeds = seeds(settings, context);
        return transports(settings, chosen).stream()
                .flatMap(transport ->
                        LongStream.of(seeds).mapToObj(seed -> new Invocation(transport, seed, settings, chosen)));
    }

    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
        ChosenDevice chosen = ChosenDevice.of(context);
        return chosen != null && transports(settingsOf(context), chosen).isEmpty()
                ? ConditionEvaluationResult.disabled("it is not for the transport of " + chosen.spec())
                : ConditionEvaluationResult.enabled(null);
    }

    private static VerbsTest settingsOf(ExtensionContext context) {
        return AnnotationSupport.findAnnotation(context.getTestMethod(), VerbsTest.class)
                .orElseThrow();
    }

    private static List<Transport> transports(VerbsTest settings, @Nullable ChosenDevice chosen) {
        List<Transport> named = List.of(settings.value().length == 0 ? Transport.values() : settings.value());
        if (chosen == null) {
            return named;
        }
        return named.stream().anyMatch(chosen::standsFor) ? List.of(chosen.transport()) : List.of();
    }

    private static long[] seeds(VerbsTest settings, ExtensionContext context) {
        if (settings.seeds() < 1) {
            throw new ExtensionConfigurationException("seeds is " + settings.seeds() + "; it must be at least 1");
        }
        Optional<String> chosen = context.getConfigurationParameter(SEED);
        try {
            return chosen.isPresent()
                    ? new long[] {Long.parseLong(chosen.get().strip())}
                    : LongStream.rangeClosed(1, settings.seeds()).toArray();
        } catch (NumberFormatException e) {
            throw new ExtensionConfigurationException(
                    SEED + " is '" + chosen.get() + "'; it must be a whole number", e);
        }
    }
}
