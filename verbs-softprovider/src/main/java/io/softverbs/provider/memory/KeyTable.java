package io.softverbs.provider.memory;

import io.softverbs.api.MemoryWindow;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.NumberTable;
import io.softverbs.provider.engine.Uint24;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** A device's regions and windows. The top 24 bits of a key find one, and the low 8 must match too. */
public final class KeyTable {
    private static final long PAGE = 4096;

    private final NumberTable<Grant> grants;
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

    public @Nullable Region findRegion(int localKey) {
        return find(localKey) instanceof Region region && region.localKey == localKey ? region : null;
    }

    /**
     * Unbinds a type 2 window and returns null, or returns why not.
     *
     * @param through the queue pair through which a peer asks, or null for a local request
     */
    @SuppressWarnings("ReferenceEquality") // queue pairs have identity
    public @Nullable String invalidate(int key, int domain, @Nullable Object through) {
        Grant grant = find(key);
        if (grant == null || grant.remoteKey != key) {
            return cannotInvalidate(key, "no window has it");
        }
        if (!(grant instanceof Window window) || window.type != MemoryWindow.Type.TYPE_2) {
            return cannotInvalidate(
                    key,
                    "it belongs to a " + (grant instanceof Window ? "type 1 window" : "region")
                            + ", not to a type 2 window");
        }
        if (window.domain != domain) {
            return cannotInvalidate(key, "its window is in another protection domain");
        }
        if (through != null && window.boundThrough != through) {
            return cannotInvalidate(key, "its window is not bound through this queue pair");
        }
        window.unbind();
        return null;
    }

    private static String cannotInvalidate(int key, String reason) {
        return "key " + Hex.of(key) + " cannot be invalidated: " + reason;
    }
}
