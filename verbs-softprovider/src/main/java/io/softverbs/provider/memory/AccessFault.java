package io.softverbs.provider.memory;

import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Why the device may not touch some memory. Code decides by its {@link Kind}; the sentence is built only on demand. */
public final class AccessFault {
    /** The rule that the access broke. */
    public enum Kind {
        /** No region or window has the key. */
        BAD_KEY,
        UNBOUND_WINDOW,
        OTHER_DOMAIN,
        /** The key is that of a type 2 window which was bound through another queue pair. */
        OTHER_QUEUE_PAIR,
        NO_RIGHT,
        OUT_OF_BOUNDS,
        /** The arena behind a registered region was closed, or its file was truncated or cannot grow. */
        MEMORY_FREED,
        /** The application shortened the entries of a WQE while it ran. */
        ENTRIES_OVERWRITTEN
    }

    private final Kind kind;
    /** What the index in the key names, whether or not the whole key matches. */
    private final @Nullable Grant grant;

    private final Attempt attempt;
    private boolean grantIsClosed;
    private final @Nullable Throwable cause;

    /**
     * An access as it was asked for.
     *
     * @param local whether the key is an lkey from a WQE, and not an rkey from a peer
     * @param right the one bit of {@link Rights} that it needs, or 0 for a local read
     */
    record Attempt(boolean local, int domain, int key, long address, long length, int right) {
        static final Attempt UNKNOWN = new Attempt(true, 0, 0, 0, 0, 0);
    }

    AccessFault(Kind kind, @Nullable Grant grant, Attempt attempt) {
        this(kind, grant, attempt, null);
    }

    private AccessFault(Kind kind, @Nullable Grant grant, Attempt attempt, @Nullable Throwable cause) {
        this.kind = kind;
        this.grant = grant;
        this.attempt = attempt;
        this.cause = cause;
    }

    /** Stands for what the JDK throws when it touches a closed arena or a truncated mapping. */
    static AccessFault memoryFreed(Throwable cause) {
        return new AccessFault(Kind.MEMORY_FREED, null, Attempt.UNKNOWN, cause);
    }

    /** Stands for a key that a region or window had until it was closed. */
    static AccessFault closed(Grant former, Attempt attempt) {
        AccessFault fault = new AccessFault(Kind.BAD_KEY, former, attempt);
        fault.grantIsClosed = true;
        return fault;
    }

    static AccessFault entriesOverwritten() {
        return new AccessFault(Kind.ENTRIES_OVERWRITTEN, null, Attempt.UNKNOWN);
    }

    public Kind kind() {
        return kind;
    }

    /** Returns the sentence for the user. It shows the region or window as it is now, so ask before that can change. */
    public String describe() {
        String key = (attempt.local ? "lkey " : "rkey ") + Hex.of(attempt.key);
        return switch (kind) {
            case BAD_KEY ->
                key
                        + (grantIsClosed
                                ? describeClosed()
                                : attempt.local ? describeBadLocalKey() : describeBadRemoteKey());
            case UNBOUND_WINDOW -> key + " belongs to a window that is not bound, or was invalidated";
            case OTHER_DOMAIN ->
                key + " belongs to " + grant + ", which is in "
                        + Names.otherDomain(Objects.requireNonNull(grant).domain, attempt.domain);
            case OTHER_QUEUE_PAIR ->
                grant + " is of type 2, and was bound through another queue pair, "
                        + ((Window) Objects.requireNonNull(grant)).boundThrough;
            case NO_RIGHT -> describeMissingRight(Objects.requireNonNull(grant));
            case OUT_OF_BOUNDS -> Objects.requireNonNull(grant).describeMiss(attempt.address, attempt.length);
            case MEMORY_FREED ->
                "the region's memory was freed while it was registered"
                        + (cause instanceof InternalError ? ", or its file was truncated or its disk is full" : "")
                        + " (" + cause + ")";
            case ENTRIES_OVERWRITTEN -> "the WQE's entries were overwritten while it ran";
        };
    }

    private String describeClosed() {
        return " belongs to no region" + (attempt.local ? "" : " or window") + " now: it was the key of " + grant
                + ", which was " + (grant instanceof Region ? "deregistered (closed)" : "closed");
    }

    private String describeBadLocalKey() {
        return grant != null && grant.remoteKey == attempt.key
                ? " is the rkey of " + grant + ", not an lkey"
                : " belongs to no region: it is wrong, or the region was deregistered";
    }

    private String describeBadRemoteKey() {
        if (grant instanceof Region region && region.localKey == attempt.key) {
            return " is the lkey of " + region + "; peers need its remoteKey()";
        }
        return grant instanceof Window
                ? " is not the window's present key: each bind changes it"
                : " belongs to no region or window: it is wrong, or that was closed";
    }

    private String describeMissingRight(Grant lacking) {
        String right = Rights.name(attempt.right);
        return attempt.local
                ? lacking + " was registered without " + right
                : lacking + " lacks " + right + "; it has " + MemoryChecks.rightsOf(lacking.rights);
    }
}
