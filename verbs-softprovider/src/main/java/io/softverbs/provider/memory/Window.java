package io.softverbs.provider.memory;

import io.softverbs.api.MemoryWindow;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;
import org.jspecify.annotations.Nullable;

/** A memory window. This package does not know queue pairs, so it takes one as an object to compare by identity. */
public final class Window extends Grant {
    public final MemoryWindow.Type type;

    @Nullable
    Region region;

    /** The queue pair that a type 2 window is tied to while it is bound. */
    @Nullable
    Object boundThrough;

    private volatile int announcedKey;

    Window(int domain, int key, MemoryWindow.Type type) {
        super(domain, key);
        this.type = type;
        announcedKey = key;
    }

    @Override
    @Nullable
    Region region() {
        return region;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // queue pairs have identity
    boolean isReachableThrough(Object queuePair) {
        return boundThrough == null || boundThrough == queuePair;
    }

    /** Returns the key that the application sees: that of the latest bind posted, even before it runs. Any thread may call it. */
    public int announcedKey() {
        return announcedKey;
    }

    public void announce(int key) {
        announcedKey = key;
    }

    /** Binds it and returns null, or returns why not. Length 0 unbinds a type 1 window. */
    public @Nullable String bind(
            Object queuePair, int key, @Nullable Region target, long start, long count, int access) {
        if (type == MemoryWindow.Type.TYPE_2 && (region != null || count == 0)) {
            return count == 0
                    ? "a type 2 window cannot be bound to 0 bytes: invalidate it instead"
                    : "the type 2 window is still bound with key " + Hex.of(remoteKey) + ": invalidate it first";
        }
        if (count == 0) {
            unbind();
            remoteKey = key;
            return null;
        }
        if (target == null) {
            return "the region to bind to is not registered";
        }
        String obstacle = obstacle(target, start, count, access);
        if (obstacle == null) {
            unbind();
            region = target;
            target.boundWindows++;
            regionOffset = start - target.address;
            address = (access & Rights.ZERO_BASED) != 0 ? 0 : start;
            length = count;
            rights = access;
            remoteKey = key;
            boundThrough = type == MemoryWindow.Type.TYPE_2 ? queuePair : null;
        }
        return obstacle;
    }

    private @Nullable String obstacle(Region target, long start, long count, int access) {
        if (target.domain != domain) {
            return "the window cannot cover " + target + ", which is in " + Names.otherDomain(target.domain, domain);
        }
        if ((target.rights & Rights.WINDOW_BIND) == 0) {
            return target + " was registered without WINDOW_BIND";
        }
        if ((access & Rights.REMOTE_CHANGE) != 0 && (target.rights & Rights.LOCAL_WRITE) == 0) {
            return "a window with " + Rights.name(access & Rights.REMOTE_CHANGE) + " needs LOCAL_WRITE on " + target;
        }
        if (!target.contains(start, count)) {
            return target.describeMiss(start, count);
        }
        long shift = (access & Rights.ZERO_BASED) != 0 ? start : 0;
        return (access & Rights.REMOTE_ATOMIC) == 0 ? null : target.pages.obstacleToAtomics(target.address - shift);
    }

    void unbind() {
        if (region != null) {
            region.boundWindows--;
        }
        region = null;
        boundThrough = null;
    }

    @Override
    public String toString() {
        return "the window of " + length + " bytes at " + Hex.of(address);
    }
}
