package io.softverbs.junit;

import io.softverbs.api.VerbsException;
import java.util.Objects;
import org.opentest4j.AssertionFailedError;

/** Rewords a test's failure. An exception's message cannot change, so this makes another of the same kind. */
final class Failures {
    private Failures() {}

    static Throwable withPrefix(String prefix, Throwable thrown) {
        Throwable reworded = create(prefix, thrown);
        reworded.setStackTrace(thrown.getStackTrace());
        for (Throwable suppressed : thrown.getSuppressed()) {
            reworded.addSuppressed(suppressed);
        }
        return reworded;
    }

    private static Throwable create(String prefix, Throwable thrown) {
        String message = prefix + Objects.toString(thrown.getMessage(), thrown.toString());
        if (thrown instanceof AssertionFailedError failed && failed.isExpectedDefined() && failed.isActualDefined()) {
            // An IDE shows the difference between the two.
            return new AssertionFailedError(
                    message,
                    failed.getExpected().getEphemeralValue(),
                    failed.getActual().getEphemeralValue(),
                    failed.getCause());
        }
        if (thrown instanceof AssertionFailedError) {
            return new AssertionFailedError(message, thrown.getCause());
        }
        if (thrown instanceof AssertionError) {
            return new AssertionError(message, thrown.getCause());
        }
        if (thrown instanceof VerbsException refusal) {
            return new VerbsException(refusal.errno(), prefix + refusal.explanation(), refusal.badRequest())
                    .initCause(refusal.getCause());
        }
        try {
            return thrown.getClass()
                    .getConstructor(String.class)
                    .newInstance(message)
                    .initCause(thrown.getCause());
        } catch (ReflectiveOperationException | IllegalStateException e) {
            return new RuntimeException(prefix + thrown, thrown);
        }
    }
}
