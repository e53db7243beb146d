package io.softverbs.junit;

import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;

/** Turns a {@link VerbsTest} into a run for each transport and seed. */
final class VerbsExtension implements TestTemplateInvocationContextProvider {
    private static final String SEED = "softverbs.seed";

    @Override
    public boolean supportsTestTemplate(ExtensionContext context) {
        return AnnotationSupport.isAnnotated(context.getTestMethod(), VerbsTest.class);
    }

    @Override
    public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
        VerbsTest settings = AnnotationSupport.findAnnotation(context.getTestMethod(), VerbsTest.class)
                .orElseThrow();
        long[] seeds = seeds(settings, context);
        return Stream.of(settings.value().length == 0 ? Transport.values() : settings.value())
                .flatMap(transport -> LongStream.of(seeds).mapToObj(seed -> new Invocation(transport, seed, settings)));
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
