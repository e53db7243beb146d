package io.softverbs.disni;

import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.SVCPostSend;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkRequest;
import io.softverbs.disni.internal.RawMemory;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A prepared call's copy of a scatter/gather entry. */
final class SgeCopy implements SVCPostSend.SgeMod {
    private static final AtomicBoolean REPORTED_NO_COUNT = new AtomicBoolean();

    private final Handles.Pd domain;
    private long address;
    private int length;
    private int key;
    private Handles.@Nullable Mr lastRegion;

    private SgeCopy(Handles.Pd domain, IbvSge entry) {
        this.domain = domain;
        address = entry.getAddr();
        length = entry.getLength();
        key = entry.getLkey();
    }

    /** Copies the first {@code count} entries, since the native library goes by {@code num_sge} and not by the list. */
    static SgeCopy[] copyOf(Handles.Pd domain, List<IbvSge> entries, int count) {
        if (count < 0 || count > entries.size()) {
            throw new VerbsException(
                    Errno.EINVAL, "num_sge is " + count + ", but sg_list has " + entries.size() + " entries");
        }
        if (count == 0 && !entries.isEmpty() && !REPORTED_NO_COUNT.getAndSet(true)) {
            Reports.LOG.log(
                    Level.WARNING,
                    "a request has entries in its sg_list but a num_sge of 0, so it moves no data, as on hardware;"
                            + " call setNum_sge or setSg_list after adding them");
        }
        return entries.stream()
                .limit(count)
                .map(entry -> new SgeCopy(domain, entry))
                .toArray(SgeCopy[]::new);
    }

    private @Nullable MemoryRegion region() {
        Handles.Mr region = lastRegion;
        if (region == null || region.getHandle() != key || !region.isOpen()) {
            region = domain.regions.get(key);
            lastRegion = region;
        }
        return region == null ? null : region.real;
    }

    /** Adds it with the region's real lkey. A key that names no region is left for the device to explain. */
    void addTo(WorkRequest<?> request) {
        MemoryRegion region = region();
        request.addSge(address, Integer.toUnsignedLong(length), region == null ? key : region.localKey());
    }

    /** Adds it as inline data, which need not be registered. */
    void addInlineTo(SendRequest request) {
        MemoryRegion region = region();
        long offset = region == null ? -1 : address - region.address();
        if (region != null && offset >= 0 && length >= 0 && length <= region.length() - offset) {
            request.addSge(region, offset, length);
        } else {
            request.addInline(RawMemory.wrap(address, length));
        }
    }

    @Override
    public void setAddr(long newAddress) {
        address = newAddress;
    }

    @Override
    public long getAddr() {
        return address;
    }

    @Override
    public void setLength(int newLength) {
        length = newLength;
    }

    @Override
    public int getLength() {
        return length;
    }

    @Override
    public void setLkey(int newKey) {
        key = newKey;
    }

    @Override
    public int getLkey() {
        return key;
    }
}
