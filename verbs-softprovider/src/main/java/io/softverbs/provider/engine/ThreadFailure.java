package io.softverbs.provider.engine;

/**
 * Carries the failure of a simulated thread to the main thread. The cause is not thrown as it is, since the verb that the
 * main thread is in might take it for its own.
 */
public final class ThreadFailure extends RuntimeException {
    private static final long serialVersionUID = 1;

    ThreadFailure(String where, Throwable cause) {
        super(where + " failed: " + cause, cause);
    }
}
