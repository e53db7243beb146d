package io.softverbs.provider.testing;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;

/** Makes {@link OnEachTransport} work. */
public final class RigProvider implements TestTemplateInvocationContextProvider {
    /** Returns the transports that a method runs on: none if it lacks the annotation. */
    public static List<TransportKind> transportsOf(Method test) {
        return AnnotationSupport.findAnnotation(test, OnEachTransport.class)
                .map(on -> List.of(on.value().length == 0 ? TransportKind.values() : on.value()))
                .orElse(List.of());
    }

    @Override
    public boolean supportsTestTemplate(ExtensionContext context) {
        return true;
    }

    @Override
    public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
        return transportsOf(context.getRequiredTestMethod()).stream()
                .filter(kind -> !Adapter.isInUse() || kind == Adapter.twin())
                .map(kind -> new Run(new Rig(kind)));
    }

    private record Run(Rig rig) implements TestTemplateInvocationContext, ParameterResolver, AfterEachCallback {
        @Override
        public String getDisplayName(int index) {
            return rig.kind().name().toLowerCase(Locale.ROOT);
        }

        @Override
        public List<Extension> getAdditionalExtensions() {
            return List.of(this, new Adapter());
        }

        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Rig.class;
        }

        @Override
        public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return rig;
        }

        @Override
        public void afterEach(ExtensionContext context) {
            rig.close();
        }
    }
}
