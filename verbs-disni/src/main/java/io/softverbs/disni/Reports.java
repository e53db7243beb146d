package io.softverbs.disni;

import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.System.Logger.Level;
import java.time.Duration;

/**
 * Turns refusals into what DiSNI expects, and logs them, since it drops many. The log is the JDK's: the log4j that
 * DiSNI brings shows nothing until it is configured.
 */
final class Reports {
    static final System.Logger LOG = System.getLogger("io.softverbs.disni");

    /** A call to the verbs API. */
    interface Call<T> {
        T make() throws IOException, InterruptedException;
    }

    private Reports() {}

    static <T> T call(String verb, Call<T> call) throws IOException {
        try {
            return call.make();
        } catch (VerbsException | IllegalArgumentException e) {
            throw refusal(verb, e);
        } catch (InterruptedException e) {
            // DiSNI's threads try again after any exception, so restoring the interrupt flag would make them spin.
            throw new InterruptedIOException(verb + " was interrupted");
        }
    }

    static void run(String verb, Runnable call) throws IOException {
        try {
            call.run();
        } catch (VerbsException | IllegalArgumentException e) {
            throw refusal(verb, e);
        }
    }

    /** Makes a call that DiSNI wants an errno from, and not an exception. */
    static int errnoOf(String verb, Runnable call) {
        try {
            call.run();
            return 0;
        } catch (VerbsException e) {
            LOG.log(Level.WARNING, verb + " failed: " + e.getMessage());
            return e.errno().value();
        }
    }

    static IOException refusal(String verb, RuntimeException cause) {
        String message = verb + " failed: " + cause.getMessage();
        LOG.log(Level.WARNING, message);
        return new IOException(message, cause);
    }

    /** Converts DiSNI's timeout, which is for ever if it is negative. */
    static Duration timeout(int millis) {
        return Duration.ofMillis(millis < 0 ? Long.MAX_VALUE : millis);
    }
}
