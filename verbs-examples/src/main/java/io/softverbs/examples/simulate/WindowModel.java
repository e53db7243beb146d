package io.softverbs.examples.simulate;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.WindowBinding;
import org.jspecify.annotations.Nullable;

/** A type 2 window over the region of a {@link DeliveryModel}. The receiver binds it, and either end revokes it. */
final class WindowModel {
    private enum State {
        FREE,
        CHANGING,
        BOUND,
        IN_USE
    }

    private final MemoryRegion region;
    private final MemoryWindow window;
    private State state = State.FREE;
    private int binds;
    private @Nullable Integer revokedKey;

    WindowModel(MemoryRegion region) {
        this.region = region;
        window = region.protectionDomain().allocateWindow(MemoryWindow.Type.TYPE_2);
    }

    /** Makes the receiver's request a bind or an invalidation, or returns false if neither is safe now. */
    boolean change(Request request) {
        if (state == State.FREE && binds < 0xFF) {
            request.work.bindWindow(
                    window,
                    binds++,
                    WindowBinding.of(
                            region, 0, region.length(), Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC));
            request.onSuccess = () -> state = State.BOUND;
        } else if (state == State.BOUND) {
            request.work.localInvalidate(window.remoteKey());
            request.onSuccess = this::onRevoked;
        } else {
            return false;
        }
        state = State.CHANGING;
        return true;
    }

    boolean isUsable() {
        return state == State.BOUND || state == State.IN_USE;
    }

    /** Returns the key to the sender, who alone may revoke it from then on. */
    int use() {
        state = State.IN_USE;
        return window.remoteKey();
    }

    /** Returns the key for the sender to invalidate. */
    int surrender() {
        state = State.CHANGING;
        return window.remoteKey();
    }

    void onRevoked() {
        state = State.FREE;
        revokedKey = window.remoteKey();
    }

    @Nullable
    Integer revokedKey() {
        return revokedKey;
    }
}
