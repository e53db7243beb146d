package io.softverbs.provider.memory;

import java.nio.ByteBuffer;

/**
 * Moves bytes of a region some time after their access passed its check. The caller must do so before the region changes
 * or goes. The observer sees the access as it happens.
 */
public final class CheckedBytes {
    private final DmaObserver observer;
    private final Span span = new Span();

    public CheckedBytes(DmaObserver observer) {
        this.observer = observer;
    }

    /**
     * Copies between a region and the same number of bytes in a buffer, and returns false if the memory has been freed.
     *
     * @param local as for {@link DmaObserver#onDma}
     */
    public boolean move(Region region, long offset, ByteBuffer other, boolean write, boolean local) {
        try {
            for (int done = 0; done < other.capacity(); done += span.length()) {
                span.setInRegion(region, offset + done, other.capacity() - done);
                observer.onDma(span, write, local);
                if (write) {
                    span.memory().put(span.index(), other, done, span.length());
                } else {
                    other.put(done, span.memory(), span.index(), span.length());
                }
                region.pages.confirmAccess();
                observer.onDmaDone(span, span.length(), write);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            return false;
        }
    }
}
