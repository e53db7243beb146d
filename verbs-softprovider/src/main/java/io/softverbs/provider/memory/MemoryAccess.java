package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Hex;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Checks key, domain, rights and bounds for every access to the application's memory. After a check that passes it
 * holds the span: as much of the range as lies in one buffer. After one that fails it holds the reason. Both last only
 * until the next check, and the span only while the engine's lock is held.
 */
public final class MemoryAccess {
    private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    /** Holds the result of an atomic on its way to memory. */
    final ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder());

    private final KeyTable keys;
    private ByteBuffer memory = NOTHING;
    private @Nullable Pages spanPages;
    private int spanBuffer;
    private int index;
    private int length;
    private boolean dma;
    private @Nullable DmaMonitor monitor;
    private String fault = "";

    public MemoryAccess(KeyTable keys) {
        this.keys = keys;
    }

    /** Returns the buffer of the span, for absolute access only. */
    public ByteBuffer memory() {
        return memory;
    }

    public int index() {
        return index;
    }

    public int length() {
        return length;
    }

    /** Returns whether the span lies in a region, and not in the device's own memory. */
    public boolean isDma() {
        return dma;
    }

    /**
     * Returns the span as a buffer's position and limit, for a socket to read or write at once; or null if it is not
     * in a region's direct memory, or that was freed. Views with different numbers can be in use together.
     */
    public @Nullable ByteBuffer view(int number) {
        if (!dma || spanPages == null || !memory.isDirect()) {
            return null;
        }
        try {
            // It throws if the memory is gone.
            memory.get(index);
            return spanPages.view(spanBuffer, number).limit(index + length).position(index);
        } catch (IllegalStateException | InternalError e) {
            return null;
        }
    }

    public String fault() {
        return fault;
    }

    /** Lets go of the last span, so that it does not keep deregistered memory alive. */
    public void forget() {
        memory = NOTHING;
        spanPages = null;
    }

    public void setMonitor(DmaMonitor newMonitor) {
        monitor = newMonitor;
    }

    /** Lets heap memory of the monitor's stand in for the span, or for its start. */
    public void redirect(ByteBuffer buffer, int at, int count) {
        span(buffer, at, count);
    }

    public boolean refuse(String reason) {
        fault = reason;
        return false;
    }

    /** Makes bytes of the device's own, such as inline data, the span. */
    public boolean own(ByteBuffer buffer, int at, int count) {
        dma = false;
        return span(buffer, at, count);
    }

    /** Checks a local entry of at least one byte. */
    public boolean local(int domain, int key, long address, long count, boolean write) {
        Region region = keys.findRegion(key);
        if (region == null
                || region.domain != domain
                || (write && (region.rights & Rights.LOCAL_WRITE) == 0)
                || !region.contains(address, count)) {
            return refuse(explainLocal(domain, key, address, count));
        }
        return open(region, address - region.address, count, write, true);
    }

    private String explainLocal(int domain, int key, long address, long count) {
        Region region = keys.findRegion(key);
        if (region == null) {
            Grant grant = keys.find(key);
            return grant != null && grant.remoteKey == key
                    ? "lkey " + Hex.of(key) + " is the rkey of " + grant + ", not an lkey"
                    : "lkey " + Hex.of(key) + " belongs to no region: it is wrong, or the region was deregistered";
        }
        if (region.domain != domain) {
            return "lkey " + Hex.of(key) + " belongs to " + region + ", which is in another protection domain";
        }
        return region.contains(address, count)
                ? region + " was registered without LOCAL_WRITE"
                : region.missedBy(address, count);
    }

    /** Checks a peer's access to at least one byte. */
    @SuppressWarnings("ReferenceEquality") // queue pairs have identity
    public boolean remote(int domain, Object queuePair, int key, long address, long count, int right) {
        Grant grant = keys.find(key);
        if (grant == null || grant.remoteKey != key) {
            return refuse(explainRemoteKey(grant, key));
        }
        Region region = grant instanceof Window window ? window.region : (Region) grant;
        if (region == null) {
            return refuse("rkey " + Hex.of(key) + " belongs to a window that is not bound, or was invalidated");
        }
        if (grant.domain != domain) {
            return refuse("rkey " + Hex.of(key) + " belongs to " + grant + ", which is in another protection domain");
        }
        long offset = address - grant.address;
        if (grant instanceof Window window) {
            if (window.boundThrough != null && window.boundThrough != queuePair) {
                return refuse(window + " is of type 2, and was bound through another queue pair");
            }
            offset += window.regionOffset;
        }
        if ((grant.rights & right) == 0) {
            return refuse(grant + " lacks " + Rights.name(right) + "; it has " + Rights.toSet(grant.rights));
        }
        return grant.contains(address, count)
                ? open(region, offset, count, right != Rights.REMOTE_READ, false)
                : refuse(grant.missedBy(address, count));
    }

    private static String explainRemoteKey(@Nullable Grant grant, int key) {
        if (grant instanceof Region region && region.localKey == key) {
            return "rkey " + Hex.of(key) + " is the lkey of " + region + "; peers need its remoteKey()";
        }
        return grant instanceof Window
                ? "rkey " + Hex.of(key) + " is not the window's present key: each bind changes it"
                : "rkey " + Hex.of(key) + " belongs to no region or window: it is wrong, or that was closed";
    }

    @SuppressWarnings("ReferenceEquality") // skipping an equal store skips the collector's barrier
    private boolean open(Region region, long offset, long count, boolean write, boolean local) {
        Pages pages = region.pages;
        int which = pages.find(offset);
        ByteBuffer buffer = pages.buffer(which);
        int at = pages.indexIn(which, offset);
        if (spanPages != pages) {
            spanPages = pages;
        }
        spanBuffer = which;
        dma = true;
        span(buffer, at, (int) Math.min(count, buffer.capacity() - at));
        if (monitor != null) {
            monitor.onAccess(region, offset, length, write, local);
        }
        return true;
    }

    @SuppressWarnings("ReferenceEquality") // skipping an equal store skips the collector's barrier
    private boolean span(ByteBuffer buffer, int at, int count) {
        if (memory != buffer) {
            memory = buffer;
        }
        index = at;
        length = count;
        return true;
    }
}
