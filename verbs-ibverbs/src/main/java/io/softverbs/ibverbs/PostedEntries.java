package io.softverbs.ibverbs;

import io.softverbs.api.Access;
import io.softverbs.api.rules.Checks;
import io.softverbs.ibverbs.abi.VerbsHeader.Sge;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The {@code ibv_sge}s that lie in a slot, read back for a person. */
record PostedEntries(IbvDomain domain, long list, int count) {
    static long length(long list, int count) {
        long total = 0;
        for (int i = 0; i < count; i++) {
            total += Sge.LENGTH.get(list + (long) i * Sge.STRUCT.size());
        }
        return total;
    }

    long length() {
        return length(list, count);
    }

    private String describe(int index) {
        long entry = list + (long) index * Sge.STRUCT.size();
        return Sge.LENGTH.get(entry) + " bytes at " + IbvObject.hex(Sge.ADDR.get(entry)) + " with lkey "
                + IbvObject.hex(Sge.LKEY.getInt(entry));
    }

    /** Returns what is wrong with the first entry that the regions, as they are now, do not allow; or null. */
    @Nullable
    String findFault(boolean written) {
        for (int i = 0; i < count; i++) {
            String fault = faultOf(list + (long) i * Sge.STRUCT.size(), written);
            if (fault != null) {
                return "entry " + (i + 1) + " of " + count + ", " + describe(i) + ", " + fault;
            }
        }
        return null;
    }

    private @Nullable String faultOf(long entry, boolean written) {
        if (Sge.LENGTH.get(entry) == 0) {
            return null;
        }
        IbvRegion region = domain.device.regionsByKey.get(Sge.LKEY.getInt(entry));
        if (region == null) {
            return "has a key that belongs to no region; it may have been deregistered";
        }
        if (!region.protectionDomain().equals(domain)) {
            return "lies in " + region + ", which is in " + Checks.otherDomain(region.protectionDomain(), domain);
        }
        long offset = Sge.ADDR.get(entry) - region.address();
        if (!region.contains(Sge.ADDR.get(entry), Sge.LENGTH.get(entry))) {
            long excess = offset < 0 ? -offset : offset + Sge.LENGTH.get(entry) - region.length();
            return (offset < 0 ? "begins " : "ends ")
                    + excess
                    + (excess == 1 ? " byte " : " bytes ")
                    + (offset < 0 ? "before the start of " : "past the end of ")
                    + region;
        }
        return written && !region.allows(Access.LOCAL_WRITE)
                ? "lies in " + region + ", which was registered without LOCAL_WRITE"
                : null;
    }

    @Override
    public String toString() {
        return count == 0
                ? "no entries"
                : IntStream.range(0, count).mapToObj(this::describe).collect(Collectors.joining(", "));
    }
}
