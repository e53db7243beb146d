package io.softverbs.examples.perf;

import io.softverbs.api.MemoryRegion;

/** Memory that one end offers to the other. */
record Target(long address, int key) {
    static Target of(MemoryRegion region) {
        return new Target(region.address(), region.remoteKey());
    }
}
