package io.softverbs.provider.memory;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;

/** Registered memory. */
public final class Region extends Grant {
    /** Stands where there is no region yet. It is not registered, so no key matches it. */
    static final Region NONE = new Region(0, 0, 0, Pages.NONE, 0, 0);

    /** What the application calls it, or nothing. */
    public volatile String name = "";

    /** Whether the application means several requests at a time to fill the same bytes. */
    public volatile boolean allowsOverlap;

    final int localKey;
    Pages pages;
    int boundWindows;
    /** Whether the key table holds it. A {@link Span} that remembers it must ask this. */
    boolean registered;

    Region(int domain, int localKey, int remoteKey, Pages pages, long address, int rights) {
        super(domain, remoteKey);
        this.localKey = localKey;
        this.pages = pages;
        this.address = address;
        this.rights = rights;
        length = pages.length();
    }

    /** Throws EINVAL unless such a region can exist. */
    static void check(Pages pages, long address, int rights) {
        MemoryChecks.checkRegion(address, pages.length(), pages.isReadOnly(), rights);
        String problem = (rights & Rights.REMOTE_ATOMIC) != 0 ? pages.obstacleToAtomics(address) : null;
        if (problem != null) {
            throw Checks.invalid(problem);
        }
    }

    /** Changes everything but the keys, or throws and changes nothing. */
    public void change(int newDomain, Pages newPages, long newAddress, int newRights) {
        if (boundWindows > 0) {
            throw new VerbsException(Errno.EBUSY, this + " cannot change while a window is bound to it");
        }
        check(newPages, newAddress, newRights);
        domain = newDomain;
        pages = newPages;
        address = newAddress;
        length = newPages.length();
        rights = newRights;
    }

    /** Lets go of the memory, which spans that still name the region would otherwise keep alive. */
    void deregister() {
        registered = false;
        pages = Pages.NONE;
    }

    @Override
    Region region() {
        return this;
    }

    public int localKey() {
        return localKey;
    }

    public Pages pages() {
        return pages;
    }

    public int boundWindows() {
        return boundWindows;
    }

    /** Names it as it is, or was before it was registered again, with this length and address. */
    public String describe(long bytes, long start) {
        return "the region" + Names.suffix(name) + " of " + bytes + " bytes at " + Hex.of(start);
    }

    @Override
    public String toString() {
        return describe(length, address);
    }
}
