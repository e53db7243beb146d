package io.softverbs.api;

import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a window is to give access to ({@code ibv_mw_bind_info}).
 *
 * @param region the region; null only with length 0, which unbinds a type 1 window
 * @param offset where the window starts in the region
 * @param length its length in bytes
 * @param access the remote rights, and for type 2 perhaps {@link Access#ZERO_BASED}
 */
public record WindowBinding(@Nullable MemoryRegion region, long offset, long length, Set<Access> access) {
    /** Copies the rights. */
    public WindowBinding {
        access = Set.copyOf(access);
    }

    /** Returns a binding to part of a region. */
    public static WindowBinding of(MemoryRegion region, long offset, long length, Access... access) {
        return new WindowBinding(region, offset, length, Set.copyOf(Arrays.asList(access)));
    }
}
