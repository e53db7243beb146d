package io.softverbs.provider.memory;

import io.softverbs.api.MemoryWindow;
import io.softverbs.provider.engine.BoundedMap;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;
import io.softverbs.provider.engine.NumberTable;
import io.softverbs.provider.engine.Uint24;
import java.util.Map;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** A device's regions and windows. The top 24 bits of a key find one, and the low 8 must match too. */
public final class KeyTable {
    private static final long PAGE = 4096;
    private static final int CLOSED_REMEMBERED = 1024;

    private final NumberTable<Grant> grants;

    /** The latest regions and windows to close, by the top 24 bits of their keys. They serve explanations only. */
    private final Map<Integer, Grant> closed = new BoundedMap<>(CLOSED_REMEMBERED);

    private final RandomGenerator random;
    private final boolean equalKeys;
    private long nextAddress;
    private int windows;

    public KeyTable(RandomGenerator random, boolean equalKeys) {
        this.random = random;
        this.equalKeys = equalKeys;
        grants = new NumberTable<>(random);
        nextAddress = 0x7000_0000_0000L + Uint24.of(random.nextInt()) * PAGE;
    }

    /** Returns an address that no region was given before, and that keeps the alignment that atomics need. */
    public long pickAddress(Pages pages) {
        long address = nextAddress + pages.misalignment();
        // A gap, so that an overrun cannot land in the next region.
        nextAddress += (pages.length() / PAGE + 2) * PAGE;
        return address;
    }

    public Region register(int domain, Pages pages, long address, int rights) {
        Region.check(pages, address, rights);
        int number = grants.pick();
        int localKey = newKey(number);
        int remoteKey = equalKeys ? localKey : localKey ^ (1 + (random.nextInt() >>> 1) % 0xFF);
        Region region = new Region(domain, localKey, remoteKey, pages, address, rights);
        grants.put(number, region);
        region.registered = true;
        return region;
    }

    public Window allocateWindow(int domain, MemoryWindow.Type type) {
        int number = grants.pick();
        Window window = new Window(domain, newKey(number), type);
        grants.put(number, window);
        windows++;
        return window;
    }

    private int newKey(int number) {
        return (number << 8) | (random.nextInt() & 0xFF);
    }

    public void remove(Grant grant) {
        grants.remove(grant.remoteKey >>> 8);
        closed.put(grant.remoteKey >>> 8, grant);
        if (grant instanceof Window window) {
            window.unbind();
            windows--;
        } else if (grant instanceof Region region) {
            region.deregister();
        }
    }

    public boolean hasWindows() {
        return windows > 0;
    }

    /** Returns what the top 24 bits of a key name. */
    public @Nullable Grant find(int key) {
        return grants.get(key >>> 8);
    }

    /** Returns the region or window that had a key until it was closed, if that was not long ago. */
    @Nullable
    Grant findClosed(int key) {
        Grant grant = closed.get(key >>> 8);
        return grant != null && (grant.remoteKey == key || (grant instanceof Region region && region.localKey == key))
                ? grant
                : null;
    }

    public @Nullable Region findRegion(int localKey) {
        return find(localKey) instanceof Region region && region.localKey == localKey ? region : null;
    }

    /**
     * Unbinds a type 2 window and returns null, or returns why not.
     *
     * @param through the queue pair that got the request, from the application or from its peer
     */
    @SuppressWarnings("ReferenceEquality") // queue pairs have identity
    public @Nullable String invalidate(int key, int domain, Object through, boolean byPeer) {
        Grant grant = find(key);
        if (grant == null || grant.remoteKey != key) {
            Grant former = findClosed(key);
            return cannotInvalidate(
                    key, "no window has it" + (former == null ? "" : ", since " + former + " was closed"));
        }
        if (!(grant instanceof Window window) || window.type != MemoryWindow.Type.TYPE_2) {
            return cannotInvalidate(
                    key,
                    "it belongs to a " + (grant instanceof Window ? "type 1 window" : "region")
                            + ", not to a type 2 window");
        }
        if (window.domain != domain) {
            return cannotInvalidate(key, "its window is in " + Names.otherDomain(window.domain, domain));
        }
        if (window.boundThrough != through && (byPeer || window.boundThrough != null)) {
            return cannotInvalidate(
                    key,
                    "its window is not bound through this queue pair, " + through
                            + (window.boundThrough == null
                                    ? ", or any other"
                                    : ", but through " + window.boundThrough));
        }
        window.unbind();
        return null;
    }

    private static String cannotInvalidate(int key, String reason) {
        return "key " + Hex.of(key) + " cannot be invalidated: " + reason;
    }
}
