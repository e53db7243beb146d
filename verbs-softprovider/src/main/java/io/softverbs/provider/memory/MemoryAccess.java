package io.softverbs.provider.memory;

import org.jspecify.annotations.Nullable;

/**
 * Checks key, domain, rights and bounds for every access to the application's memory. A check that passes fills in the
 * caller's {@link Span} and returns null; one that fails returns the fault. It keeps nothing between checks.
 */
public final class MemoryAccess {
    private final KeyTable keys;
    private DmaObserver observer;

    public MemoryAccess(KeyTable keys, DmaObserver observer) {
        this.keys = keys;
        this.observer = observer;
    }

    public void setObserver(DmaObserver newObserver) {
        observer = newObserver;
    }

    DmaObserver observer() {
        return observer;
    }

    /** Checks an entry of a WQE, of at least one byte. */
    @Nullable
    AccessFault checkLocal(int domain, int key, long address, long count, boolean write, Span span) {
        // Most requests use the region that the last one did, which saves the look-up.
        Region region = span.region.localKey == key && span.region.registered ? span.region : keys.findRegion(key);
        int right = write ? Rights.LOCAL_WRITE : 0;
        AccessFault.Kind broken;
        if (region == null) {
            broken = AccessFault.Kind.BAD_KEY;
        } else if (region.domain != domain) {
            broken = AccessFault.Kind.OTHER_DOMAIN;
        } else if (!region.contains(address, count)) {
            broken = AccessFault.Kind.OUT_OF_BOUNDS;
        } else if ((region.rights & right) != right) {
            broken = AccessFault.Kind.NO_RIGHT;
        } else {
            span.setInRegion(region, address - region.address, count);
            observer.onDma(span, write, true);
            return null;
        }
        return fault(broken, new AccessFault.Attempt(true, domain, key, address, count, right));
    }

    /** Checks a peer's access to at least one byte of the range that it has named. */
    @Nullable
    AccessFault checkRemote(RemoteRange range, long address, long count, Span span) {
        int key = range.key();
        Grant grant = span.region.remoteKey == key && span.region.registered ? span.region : keys.find(key);
        Region region = grant == null ? null : grant.region();
        AccessFault.Kind broken;
        if (grant == null || grant.remoteKey != key) {
            broken = AccessFault.Kind.BAD_KEY;
        } else if (region == null) {
            broken = AccessFault.Kind.UNBOUND_WINDOW;
        } else if (grant.domain != range.domain()) {
            broken = AccessFault.Kind.OTHER_DOMAIN;
        } else if (!grant.isReachableThrough(range.queuePair())) {
            broken = AccessFault.Kind.OTHER_QUEUE_PAIR;
        } else if ((grant.rights & range.right()) == 0) {
            broken = AccessFault.Kind.NO_RIGHT;
        } else if (!grant.contains(address, count)) {
            broken = AccessFault.Kind.OUT_OF_BOUNDS;
        } else {
            span.setInRegion(region, grant.regionOffset + (address - grant.address), count);
            observer.onDma(span, range.right() != Rights.REMOTE_READ, false);
            return null;
        }
        return fault(broken, new AccessFault.Attempt(false, range.domain(), key, address, count, range.right()));
    }

    private AccessFault fault(AccessFault.Kind broken, AccessFault.Attempt attempt) {
        Grant grant = keys.find(attempt.key());
        Grant closed = grant == null ? keys.findClosed(attempt.key()) : null;
        return closed == null ? new AccessFault(broken, grant, attempt) : AccessFault.closed(closed, attempt);
    }
}
