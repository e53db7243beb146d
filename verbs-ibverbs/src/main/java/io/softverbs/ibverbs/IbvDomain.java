package io.softverbs.ibverbs;

import io.softverbs.api.Access;
import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.XrcDomain;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.api.rules.SendChecks;
import io.softverbs.ibverbs.abi.CFunction;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A protection domain, and the creation of what lives in one. */
final class IbvDomain extends IbvObject implements ProtectionDomain {
    private final int number;

    // Guarded by itself, since posts search it.
    private final List<IbvRegion> regions = new ArrayList<>();

    private IbvDomain(IbvDevice device, long pointer) {
        super(device, pointer);
        number = device.nextNumber();
    }

    static IbvDomain create(IbvDevice device) {
        long pointer = SystemErrors.created(
                CFunction.IBV_ALLOC_PD.call(device.context.pointer), device + " cannot create a protection domain");
        return device.objects.add(new IbvDomain(device, pointer));
    }

    @Override
    public MemoryRegion register(List<ByteBuffer> buffers, Access... access) {
        return call(() -> IbvRegion.register(this, IbvRegion.segmentOf(device, buffers), null, access));
    }

    @Override
    public MemoryRegion register(List<ByteBuffer> buffers, long address, Access... access) {
        return call(() -> IbvRegion.register(this, IbvRegion.segmentOf(device, buffers), address, access));
    }

    @Override
    public MemoryRegion registerSegment(Object segment, Access... access) {
        // The default method has the refusals for all that is not a native segment.
        return segment instanceof MemorySegment memory && memory.isNative()
                ? call(() -> IbvRegion.register(this, memory, null, access))
                : ProtectionDomain.super.registerSegment(segment, access);
    }

    void add(IbvRegion region) {
        synchronized (regions) {
            region.indexInDomain = regions.size();
            regions.add(region);
        }
    }

    void remove(IbvRegion region) {
        synchronized (regions) {
            IbvRegion last = regions.getLast();
            regions.set(region.indexInDomain, last);
            last.indexInDomain = region.indexInDomain;
            regions.removeLast();
        }
    }

    /** Returns the one region that holds inline data given by a bare address, or throws EINVAL. */
    IbvRegion regionHolding(long address, int length) {
        IbvRegion found = null;
        int matches = 0;
        synchronized (regions) {
            for (int i = 0; i < regions.size(); i++) {
                if (regions.get(i).contains(address, length)) {
                    found = regions.get(i);
                    matches++;
                }
            }
        }
        if (found == null || matches > 1) {
            throw SendChecks.inlineAmbiguous(address, length, matches, this);
        }
        return found;
    }

    /** Returns any open region, for a bind of no bytes: the library of rxe would crash if that named none. */
    IbvRegion anyRegion() {
        synchronized (regions) {
            for (int i = 0; i < regions.size(); i++) {
                if (!regions.get(i).closed) {
                    return regions.get(i);
                }
            }
        }
        throw Checks.invalid("there is nothing to unbind, since " + this + " has no region");
    }

    @Override
    public MemoryWindow allocateWindow(MemoryWindow.Type type) {
        return call(() -> IbvWindow.create(this, type));
    }

    @Override
    public QueuePair createQueuePair(QueuePairConfig config) {
        ConfigChecks.checkInDomain(config);
        return call(() -> new QueuePairFactory(device, config).create(this, null));
    }

    @Override
    public SharedReceiveQueue createSharedReceiveQueue(int maxRequests, int maxSges) {
        return call(() -> IbvSrq.create(this, maxRequests, maxSges, null, null));
    }

    @Override
    public SharedReceiveQueue createSharedReceiveQueue(
            int maxRequests, int maxSges, XrcDomain domain, CompletionQueue cq) {
        return call(() -> IbvSrq.create(
                this,
                maxRequests,
                maxSges,
                device.own(domain, IbvXrcDomain.class, "XRC domain"),
                device.own(cq, IbvCq.class, "completion queue")));
    }

    @Override
    public AddressHandle createAddressHandle(AddressVector vector) {
        return call(() -> IbvAddressHandle.create(this, vector));
    }

    @Override
    public AddressHandle createAddressHandle(WorkCompletion completion, MemoryRegion region, long offset) {
        return call(() -> IbvAddressHandle.toSender(this, completion, region, offset));
    }

    @Override
    int destroy() {
        return CFunction.IBV_DEALLOC_PD.status(pointer);
    }

    @Override
    public String toString() {
        return "PD " + number;
    }
}
