package io.softverbs.provider.memory;

import io.softverbs.api.Access;
import io.softverbs.api.rules.MemoryChecks;

/** Access rights as the bits of {@code ibv_access_flags}. */
public final class Rights {
    public static final int LOCAL_WRITE = Access.LOCAL_WRITE.value();
    public static final int REMOTE_WRITE = Access.REMOTE_WRITE.value();
    public static final int REMOTE_READ = Access.REMOTE_READ.value();
    public static final int REMOTE_ATOMIC = Access.REMOTE_ATOMIC.value();
    public static final int WINDOW_BIND = Access.WINDOW_BIND.value();
    public static final int ZERO_BASED = Access.ZERO_BASED.value();
    public static final int RELAXED_ORDERING = Access.RELAXED_ORDERING.value();

    /** The rights that let a peer change memory, which need {@link #LOCAL_WRITE} on the region. */
    public static final int REMOTE_CHANGE = REMOTE_WRITE | REMOTE_ATOMIC;

    private Rights() {}

    /** Returns the name of one right. */
    public static String name(int bit) {
        return MemoryChecks.rightsOf(bit).iterator().next().name();
    }
}
