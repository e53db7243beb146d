package io.softverbs.provider.iwarp;

import io.softverbs.provider.hca.AtomicUpdate;

/** Gives the new value of the word that a masked atomic acts on (RFC 7306, sections 5.1.1 and 5.1.2). */
final class MaskedAtomic implements AtomicUpdate {
    private boolean adds;
    private long value;
    private long mask;
    private long compare;
    private long compareMask;

    /** Becomes the operation of a request. */
    MaskedAtomic of(boolean isAdd, Fpdu request) {
        adds = isAdd;
        value = request.value;
        mask = request.valueMask;
        compare = request.compare;
        compareMask = request.compareMask;
        return this;
    }

    @Override
    public boolean stores(long original) {
        return adds || ((original ^ compare) & compareMask) == 0;
    }

    @Override
    public long newValue(long original) {
        if (adds) {
            // Each set bit is the top of a field: it takes a carry and passes none on.
            return ((original & ~mask) + (value & ~mask)) ^ ((original ^ value) & mask);
        }
        return (original & ~mask) | (value & mask);
    }
}
