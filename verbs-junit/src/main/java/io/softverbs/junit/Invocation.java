package io.softverbs.junit;

import io.softverbs.api.Device;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.sim.Simulation;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.LifecycleMethodExecutionExceptionHandler;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.opentest4j.TestAbortedException;

/** One run of a {@link VerbsTest}: it gives the parameters, explains a failure, judges the end and closes everything. */
final class Invocation
        implements TestTemplateInvocationContext,
                ExecutionCondition,
                ParameterResolver,
                InvocationInterceptor,
                TestExecutionExceptionHandler,
                LifecycleMethodExecutionExceptionHandler,
                AfterEachCallback {
    private static final Set<Class<?>> TYPES =
            Set.of(Device.class, ConnectedPair.class, Testbed.class, Transport.class, Simulation.class);

    private final VerbsTest settings;
    private final Testbed testbed;
    private final @Nullable ChosenDevice chosen;
    private boolean explained;

    Invocation(Transport transport, long seed, VerbsTest settings, @Nullable ChosenDevice chosen) {
        this.settings = settings;
        this.chosen = chosen;
        testbed = new Testbed(transport, seed, settings, chosen);
    }

    @Override
    public String getDisplayName(int index) {
        return (chosen != null ? chosen.spec() : testbed.transport().name())
                + (settings.seeds() > 1 || testbed.seed() != 1 ? ", seed " + testbed.seed() : "");
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
        return List.of(this);
    }

    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
        return testbed.isOnAdapter()
                        && (settings.lateDma() || !settings.options().isEmpty())
                ? ConditionEvaluationResult.disabled("its options are those of an emulated device")
                : ConditionEvaluationResult.enabled(null);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return TYPES.contains(parameter.getParameter().getType());
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        if (type == Device.class) {
            return testbed.open();
        }
        if (type == ConnectedPair.class) {
            return testbed.pair();
        }
        if (type == Simulation.class) {
            return testbed.simulation();
        }
        return type == Transport.class ? testbed.transport() : testbed;
    }

    /** Runs the simulated threads that the test has left running. */
    @Override
    public void interceptTestTemplateMethod(
            InvocationInterceptor.Invocation<Void> test,
            ReflectiveInvocationContext<Method> method,
            ExtensionContext context)
            throws Throwable {
        test.proceed();
        testbed.runThreads();
    }

    @Override
    public void handleBeforeEachMethodExecutionException(ExtensionContext context, Throwable thrown) throws Throwable {
        throw explained(context, thrown);
    }

    @Override
    public void handleAfterEachMethodExecutionException(ExtensionContext context, Throwable thrown) throws Throwable {
        throw explained(context, thrown);
    }

    private Throwable explained(ExtensionContext context, Throwable thrown) {
        if (thrown instanceof TestAbortedException) {
            return thrown;
        }
        Throwable failure = testbed.isOnAdapter() ? thrown : Failures.withPrefix(howToRepeat(context), thrown);
        explain(context, failure);
        return failure;
    }

    /** It leads the message, since Surefire's summary has only that, and may cut it short. */
    private String howToRepeat(ExtensionContext context) {
        String type = context.getRequiredTestClass().getName();
        String name = type.substring(type.lastIndexOf('.') + 1) + "#"
                + context.getRequiredTestMethod().getName();
        // Surefire knows a nested class as Outer$Inner, which a shell would expand.
        String test = name.contains("$") ? "'" + name + "'" : name;
        return "[" + testbed.transport() + ", repeat with -Dsoftverbs.seed=" + testbed.seed() + " -Dtest=" + test
                + "] ";
    }

    /** Looks before the test's own clean-up can close anything. */
    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable thrown) throws Throwable {
        if (testbed.isOnAdapter()
                && thrown instanceof VerbsException refusal
                && refusal.explanation().endsWith("is not an emulated device")) {
            throw new TestAbortedException("it needs a SoftDevice", thrown);
        }
        throw explained(context, thrown);
    }

    @Override
    public void afterEach(ExtensionContext context) {
        try {
            Optional<Throwable> failure = context.getExecutionException();
            failure.ifPresent(thrown -> explain(context, thrown));
            failIfAny(context, "the buffer checker found", testbed.takeBufferReports());
            // A test that ended early had no chance to close its objects.
            if (settings.failOnLeak() && failure.isEmpty()) {
                failIfAny(context, "the test left open", testbed.leaks());
            }
        } finally {
            testbed.close();
        }
    }

    private void failIfAny(ExtensionContext context, String heading, List<String> findings) {
        if (!findings.isEmpty()) {
            AssertionError error =
                    new AssertionError(howToRepeat(context) + heading + "\n  " + String.join("\n  ", findings));
            explain(context, error);
            throw error;
        }
    }

    private void explain(ExtensionContext context, Throwable failure) {
        if (!explained && !(failure instanceof TestAbortedException)) {
            explained = true;
            String timeline = FailureTimeline.write(testbed.timeline(), context, failure);
            testbed.stopThreads(failure);
            failure.addSuppressed(new DeviceState(testbed.describe(failure.toString()) + timeline));
        }
    }

    /** Carries text into a stack trace, which every test runner shows. */
    private static final class DeviceState extends RuntimeException {
        private static final long serialVersionUID = 1;

        DeviceState(String state) {
            super(state, null, false, false);
        }
    }
}
