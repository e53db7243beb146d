package io.softverbs.examples.perf;

import io.softverbs.api.MemoryRegion;

/** Memory that one end offers to the other. */
record OfferedMemory(long address, int key) {
    static OfferedMemory of(MemoryRegion region) {
        return new OfferedMemory(region.address(), region.remoteKey());
    }
}
