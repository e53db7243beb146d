package io.softverbs.provider.driver;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.provider.memory.Pages;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Rights;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A memory region. */
final class RegionHandle extends Resource implements MemoryRegion {
    final Region region;

    private final boolean addressChosen;
    private volatile PdHandle domain;
    /** The application's own way to the memory. The device drops its reference at deregistration. */
    private volatile Pages pages;

    RegionHandle(PdHandle domain, Region region, boolean addressChosen) {
        super(domain.device);
        this.domain = domain;
        this.region = region;
        pages = region.pages();
        this.addressChosen = addressChosen;
    }

    @Override
    public ProtectionDomain protectionDomain() {
        return domain;
    }

    @Override
    public long address() {
        return region.address();
    }

    @Override
    public long length() {
        return pages.length();
    }

    @Override
    public int localKey() {
        return region.localKey();
    }

    @Override
    public int remoteKey() {
        return region.remoteKey();
    }

    @Override
    public Set<Access> access() {
        return Collections.unmodifiableSet(MemoryChecks.rightsOf(region.rights()));
    }

    Pages pages() {
        return pages;
    }

    /** Begins an access by the application. */
    private Pages pagesFor(long offset, long length, boolean write) {
        observer.onRegionAccess(region, offset, length, write);
        requireOpen();
        return pages;
    }

    @Override
    public void get(long offset, byte[] target, int targetOffset, int length) {
        pagesFor(offset, length, false).get(offset, target, targetOffset, length);
    }

    @Override
    public void put(long offset, byte[] source, int sourceOffset, int length) {
        pagesFor(offset, length, true).put(offset, source, sourceOffset, length);
        observer.onRegionWritten(region, offset, length);
    }

    @Override
    public ByteBuffer buffer() {
        requireOpen();
        Pages open = pages;
        if (open.count() > 1) {
            throw new VerbsException(
                    Errno.EOPNOTSUPP, this + " is made of " + open.count() + " buffers; copy with get and put instead");
        }
        return open.count() == 0 ? ByteBuffer.allocate(0) : open.buffer(0).slice();
    }

    @Override
    public void get(long offset, ByteBuffer target) {
        pagesFor(offset, target.remaining(), false).copy(offset, target, false);
    }

    @Override
    public void put(long offset, ByteBuffer source) {
        int length = source.remaining();
        pagesFor(offset, length, true).copy(offset, source, true);
        observer.onRegionWritten(region, offset, length);
    }

    @Override
    public int getInt(long offset) {
        return pagesFor(offset, Integer.BYTES, false).getInt(offset);
    }

    @Override
    public void putInt(long offset, int value) {
        pagesFor(offset, Integer.BYTES, true).putInt(offset, value);
        observer.onRegionWritten(region, offset, Integer.BYTES);
    }

    @Override
    public long getLong(long offset) {
        return pagesFor(offset, Long.BYTES, false).getLong(offset);
    }

    @Override
    public void putLong(long offset, long value) {
        pagesFor(offset, Long.BYTES, true).putLong(offset, value);
        observer.onRegionWritten(region, offset, Long.BYTES);
    }

    @Override
    public byte getByteAcquire(long offset) {
        engine.progress();
        byte value = pagesFor(offset, 1, false).getByte(offset);
        acquire();
        return value;
    }

    @Override
    public long getLongAcquire(long offset) {
        engine.progress();
        long value = pagesFor(offset, Long.BYTES, false).getLong(offset);
        acquire();
        return value;
    }

    private void acquire() {
        VarHandle.acquireFence();
        observer.onMemoryPolled();
    }

    @Override
    public void reregister(Set<Access> access) {
        change(null, null, Objects.requireNonNull(access));
    }

    @Override
    public void reregister(ProtectionDomain newDomain) {
        change(Objects.requireNonNull(newDomain), null, null);
    }

    @Override
    public void reregister(ByteBuffer buffer) {
        MemoryChecks.checkReplacement(buffer);
        MemoryChecks.checkKinds(device, List.of(buffer));
        change(null, new Pages(List.of(buffer)), null);
    }

    private void change(@Nullable ProtectionDomain newDomain, @Nullable Pages newPages, @Nullable Set<Access> access) {
        runLocked(() -> {
            device.require(Capability.REREGISTRATION, "re-registration");
            PdHandle target = newDomain == null ? domain : device.own(newDomain, PdHandle.class, "protection domain");
            Pages memory = newPages == null ? pages : newPages;
            device.inventory.requireRegistrable(memory.length(), pages.length());
            int rights = access == null ? region.rights() : MemoryChecks.flagsOf(access);
            long address = region.address();
            if (!addressChosen && (newPages != null || ((rights ^ region.rights()) & Rights.ZERO_BASED) != 0)) {
                address = (rights & Rights.ZERO_BASED) != 0
                        ? 0
                        : device.hca().keys().pickAddress(memory);
            }
            // The domain finds the region by its address, so it must not hold it while that changes.
            domain.regions.remove(this);
            try {
                observer.onRevoking(region.remoteKey());
                region.change(target.number, memory, address, rights);
                device.inventory.countRegistered(memory.length() - pages.length());
                pages = memory;
                moveTo(target);
                observer.onRegistered(region);
            } finally {
                domain.regions.add(this);
            }
        });
    }

    private void moveTo(PdHandle target) {
        domain.users--;
        domain = target;
        used[0] = target;
        target.users++;
    }

    @Override
    void onNamed(String name) {
        region.name = name;
    }

    @Override
    Limit quota() {
        return Limit.MAX_MR;
    }

    @Override
    @Nullable
    String obstacleToClosing() {
        int windows = region.boundWindows();
        return windows == 0 ? null : (windows == 1 ? "a window is" : windows + " windows are") + " still bound to it";
    }

    @Override
    void release() {
        domain.regions.remove(this);
        device.inventory.countRegistered(-pages.length());
        observer.onDeregistering(region);
        device.hca().keys().remove(region);
    }

    @Override
    public String toString() {
        return region.toString();
    }
}
