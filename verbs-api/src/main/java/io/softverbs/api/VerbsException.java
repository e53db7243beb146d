package io.softverbs.api;

import org.jspecify.annotations.Nullable;

/** A refused call. The message names the value at fault and the limit. */
public final class VerbsException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** What libibverbs would have reported. */
    private final Errno errno;

    /** The number that the system gave, or 0 if the refusal did not come from there. */
    private final int systemErrno;

    private final transient @Nullable WorkRequest<?> badRequest;

    /** Creates a refusal. */
    public VerbsException(Errno errno, String explanation) {
        this(errno, explanation, null);
    }

    /** Creates the refusal of a post. */
    public VerbsException(Errno errno, String explanation, @Nullable WorkRequest<?> badRequest) {
        this(errno, 0, explanation, badRequest);
    }

    /** Creates a refusal that came from the operating system or an adapter's library, with the number that it gave. */
    public VerbsException(Errno errno, int rawErrno, String explanation, @Nullable WorkRequest<?> badRequest) {
        super(explanation);
        this.errno = errno;
        systemErrno = rawErrno;
        this.badRequest = badRequest;
    }

    /** Returns the refusal of a method that is newer than the object's provider. */
    static VerbsException notProvided(Object object, String method) {
        return new VerbsException(Errno.EOPNOTSUPP, "the provider of " + object + " does not implement " + method);
    }

    /** Returns what libibverbs would have reported. */
    public Errno errno() {
        return errno;
    }

    /** Returns the number that a real adapter gave, even one that {@link Errno} lacks; else that of {@link #errno}. */
    public int rawErrno() {
        return systemErrno != 0 ? systemErrno : errno.value();
    }

    /** Returns the reason as a sentence, without the errno. */
    public String explanation() {
        return String.valueOf(super.getMessage());
    }

    /**
     * Returns the request at which a post stopped ({@code bad_wr}), or null if this was no post. Those before it in the
     * chain are posted; it and those after it are not.
     */
    public @Nullable WorkRequest<?> badRequest() {
        return badRequest;
    }

    @Override
    public String getMessage() {
        return errno + ": " + explanation();
    }
}
