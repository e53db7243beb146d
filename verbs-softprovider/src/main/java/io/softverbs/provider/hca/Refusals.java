package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.memory.Rights;
import org.jspecify.annotations.Nullable;

/** The reasons for refusing a peer's request that are the same on every transport. */
public final class Refusals {
    private Refusals() {}

    public static String lackOf(Qp qp, int right) {
        return "the access flags of " + qp + " lack " + Rights.name(right);
    }

    public static String tooManyReads(Qp qp, int depth) {
        return qp + " got more reads and atomics at a time than its max_dest_rd_atomic of " + depth;
    }

    /** Returns what is wrong with a read or an atomic whatever its key, or null. */
    public static @Nullable String ofReadOrAtomic(boolean atomic, long address, long length) {
        if (length > Hca.MAX_MESSAGE) {
            return "a READ of " + length + " bytes is longer than max_msg_sz, " + Hca.MAX_MESSAGE;
        }
        return atomic && address % Long.BYTES != 0
                ? "the atomic's address " + Hex.of(address) + " is not aligned to 8 bytes"
                : null;
    }
}
