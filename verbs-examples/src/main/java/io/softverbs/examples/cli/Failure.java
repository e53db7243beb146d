package io.softverbs.examples.cli;

import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Objects;

/** Ends a command with one line for the user and no stack trace. */
public final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    private enum Kind {
        FAILED,
        USAGE,
        HANG_UP
    }

    /** What sort of failure it is. */
    private final Kind kind;

    /** Creates a failure with exit status 1. */
    public Failure(String message) {
        this(message, Kind.FAILED);
    }

    private Failure(String message, Kind kind) {
        super(message);
        this.kind = kind;
    }

    /** Returns a failure with exit status 2, for a wrong command line. */
    public static Failure usage(String message) {
        return new Failure(message, Kind.USAGE);
    }

    /** Returns the failure of an end whose peer went away, which says less than the peer's own failure would. */
    public static Failure hangUp(String message) {
        return new Failure(message, Kind.HANG_UP);
    }

    /** Words any exception for the user. */
    public static Failure of(Throwable cause) {
        if (cause instanceof Failure failure) {
            return failure;
        }
        if (cause instanceof InterruptedException) {
            return new Failure("interrupted");
        }
        if (cause instanceof VerbsException || cause instanceof IOException || cause instanceof UncheckedIOException) {
            return new Failure(Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
        }
        StackTraceElement[] trace = cause.getStackTrace();
        return new Failure("internal error: " + cause + (trace.length > 0 ? " in " + trace[0] : ""));
    }

    /** Refuses a flag whose value is outside {@code min} to {@code max}. */
    public static void requireRange(String flag, long value, long min, long max) {
        if (value < min || value > max) {
            throw usage(flag + " is " + value + "; it must be " + (min == max ? min : "from " + min + " to " + max));
        }
    }

    /** Returns this failure with a note of how far the command had come. */
    public Failure after(String progress) {
        return new Failure(getMessage() + " (" + progress + ")", kind);
    }

    /** Returns whether the command line was wrong. */
    public boolean isUsage() {
        return kind == Kind.USAGE;
    }

    boolean isHangUp() {
        return kind == Kind.HANG_UP;
    }
}
