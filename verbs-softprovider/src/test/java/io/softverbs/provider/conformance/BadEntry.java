package io.softverbs.provider.conformance;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.WorkRequest;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import java.util.EnumSet;
import java.util.Set;

/** The ways in which a local entry of 8 bytes can be wrong, and what the explanation then says. */
enum BadEntry {
    UNKNOWN_KEY("belongs to no region"),
    REMOTE_KEY("not an lkey"),
    DEREGISTERED("deregistered"),
    OTHER_DOMAIN("another protection domain"),
    BEFORE_START("1 byte before the start"),
    PAST_END("1 byte past the end"),
    NO_LOCAL_WRITE("without LOCAL_WRITE");

    final String phrase;

    BadEntry(String phrase) {
        this.phrase = phrase;
    }

    /** Returns the faults of an entry that the device only reads. */
    static Set<BadEntry> ofSources() {
        return EnumSet.complementOf(EnumSet.of(NO_LOCAL_WRITE));
    }

    /** Makes such an entry the request's only one. */
    <R extends WorkRequest<R>> R spoil(End end, R request) {
        MemoryRegion good = end.memory;
        request.clearSges();
        return switch (this) {
            case UNKNOWN_KEY -> request.addSge(good.address(), 8, 0);
            // Where the two keys are equal, as on most adapters, this is no fault, so another stands in for it.
            case REMOTE_KEY ->
                request.addSge(good.address(), 8, good.remoteKey() == good.localKey() ? 0 : good.remoteKey());
            case DEREGISTERED -> {
                try (MemoryRegion gone = end.register(8)) {
                    yield request.addSge(gone.address(), 8, gone.localKey());
                }
            }
            case OTHER_DOMAIN ->
                request.addSge(
                        end.device.allocateProtectionDomain().register(Adapter.buffer(8), Access.LOCAL_WRITE), 0, 8);
            case BEFORE_START -> request.addSge(good, -1, 8);
            case PAST_END -> request.addSge(good, good.length() - 7, 8);
            case NO_LOCAL_WRITE -> request.addSge(end.registerWith(8), 0, 8);
        };
    }
}
