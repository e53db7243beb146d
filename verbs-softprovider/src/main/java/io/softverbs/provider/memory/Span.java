package io.softverbs.provider.memory;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that one memory check has cleared: as much of the checked range as lies in one buffer. It is valid only
 * while the engine's lock is held. It reaches the application's memory through the region, so that an old span does not
 * keep deregistered memory alive.
 */
@SuppressWarnings("ReferenceEquality") // skipping the store of an equal reference skips the collector's barrier
public final class Span {
    /** The region of the latest check that passed. The next check tries it before the key table. */
    Region region = Region.NONE;

    private long regionOffset;
    private int bufferNumber;
    private boolean dma;
    /** The memory to use instead of the region's, if any. */
    private @Nullable ByteBuffer substitute;

    private int index;
    private int length;

    void setInRegion(Region checked, long offset, long count) {
        if (region != checked) {
            region = checked;
        }
        if (substitute != null) {
            substitute = null;
        }
        Pages pages = checked.pages;
        dma = true;
        regionOffset = offset;
        bufferNumber = pages.find(offset);
        index = pages.indexIn(bufferNumber, offset);
        length = (int) Math.min(count, pages.buffer(bufferNumber).capacity() - index);
    }

    /** Points at bytes that belong to the device, such as inline data, and so need no check. */
    public void setInDevice(ByteBuffer buffer, int at, int count) {
        dma = false;
        redirect(buffer, at, count);
    }

    /** Makes the access use other memory than the region's, and perhaps fewer bytes. */
    public void redirect(ByteBuffer buffer, int at, int count) {
        if (substitute != buffer) {
            substitute = buffer;
        }
        index = at;
        length = count;
    }

    /** Returns whether the bytes are those of a region, and not the device's own. */
    boolean isDma() {
        return dma;
    }

    /** Throws InternalError if the access that was just made to it has failed. */
    void confirmAccess() {
        if (dma) {
            region.pages.confirmAccess();
        }
    }

    public Region region() {
        return region;
    }

    public long regionOffset() {
        return regionOffset;
    }

    /** Returns the buffer, for absolute access only. */
    public ByteBuffer memory() {
        ByteBuffer other = substitute;
        return other != null ? other : region.pages.buffer(bufferNumber);
    }

    public int index() {
        return index;
    }

    public int length() {
        return length;
    }

    /**
     * Returns the bytes as a buffer's position and limit, for a socket to read or write at once. It returns null if they
     * are not in a region's direct memory, or that was freed. Views with different numbers can be in use together.
     */
    public @Nullable ByteBuffer view(int number) {
        // The kernel would report a failed access to a mapped file as a failure of the socket.
        if (substitute != null || !memory().isDirect() || region.pages.isMapped()) {
            return null;
        }
        try {
            // This read throws if the memory is gone.
            memory().get(index);
            return region.pages.view(bufferNumber, number).limit(index + length).position(index);
        } catch (IllegalStateException e) {
            return null;
        }
    }
}
