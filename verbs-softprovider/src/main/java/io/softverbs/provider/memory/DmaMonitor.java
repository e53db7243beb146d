package io.softverbs.provider.memory;

/** Sees each access that has passed the gate, before any byte moves. */
public interface DmaMonitor {
    /**
     * The gate's span is these bytes of a region; the monitor may {@linkplain MemoryAccess#redirect redirect} it.
     *
     * @param local whether one of this device's own requests names the bytes, and not a peer
     */
    void onAccess(Region region, long offset, int length, boolean write, boolean local);
}
