package io.softverbs.api;

/** A request that was posted and then failed. {@link WorkCompletion#orThrow} throws it, with the explanation. */
public final class RequestFailedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The request's id. */
    private final long id;

    /** How the request ended. */
    private final CompletionStatus status;

    RequestFailedException(WorkCompletion completion) {
        super(completion.toString());
        id = completion.id();
        status = completion.status();
    }

    /** Returns the request's id. */
    public long id() {
        return id;
    }

    /** Returns how the request ended. */
    public CompletionStatus status() {
        return status;
    }
}
