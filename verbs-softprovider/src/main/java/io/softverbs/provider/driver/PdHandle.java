package io.softverbs.provider.driver;

import io.softverbs.api.Access;
import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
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
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.api.rules.Segments;
import io.softverbs.provider.hca.Grh;
import io.softverbs.provider.memory.KeyTable;
import io.softverbs.provider.memory.Pages;
import io.softverbs.provider.memory.Rights;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** A protection domain, and the creation of what lives in one. */
final class PdHandle extends Resource implements ProtectionDomain {
    final int number;

    final RegionsByAddress regions = new RegionsByAddress();

    PdHandle(DeviceHandle device, int number) {
        super(device);
        this.number = number;
    }

    @Override
    public MemoryRegion register(List<ByteBuffer> buffers, Access... access) {
        MemoryChecks.checkKinds(device, buffers);
        return register(new Pages(buffers), false, 0, access);
    }

    @Override
    public MemoryRegion register(List<ByteBuffer> buffers, long address, Access... access) {
        MemoryChecks.checkKinds(device, buffers);
        return register(new Pages(buffers), true, address, access);
    }

    /** A segment is one range of memory, though it comes here as several buffers. */
    @Override
    public MemoryRegion registerSegment(Object segment, Access... access) {
        List<ByteBuffer> pieces = Segments.toBuffers(segment);
        MemoryChecks.checkKinds(device, pieces.subList(0, Math.min(1, pieces.size())));
        return register(new Pages(pieces), false, 0, access);
    }

    private MemoryRegion register(Pages pages, boolean chosen, long address, Access[] access) {
        int rights = MemoryChecks.flagsOf(Arrays.asList(access));
        enter();
        try {
            device.inventory.requireRoom(Limit.MAX_MR);
            device.inventory.requireRegistrable(pages.length(), 0);
            KeyTable keys = device.hca().keys();
            long start = chosen || (rights & Rights.ZERO_BASED) != 0 ? address : keys.pickAddress(pages);
            RegionHandle region = new RegionHandle(this, keys.register(number, pages, start, rights), chosen);
            regions.add(region);
            device.inventory.countRegistered(pages.length());
            observer.onRegistered(region.region);
            return device.inventory.add(region, this);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public MemoryWindow allocateWindow(MemoryWindow.Type type) {
        Objects.requireNonNull(type);
        return getLocked(() -> {
            device.require(Capability.MEMORY_WINDOWS, "a memory window");
            device.inventory.requireRoom(Limit.MAX_MW);
            return device.inventory.add(
                    new WindowHandle(this, device.hca().keys().allocateWindow(number, type)), this);
        });
    }

    @Override
    public QueuePair createQueuePair(QueuePairConfig config) {
        ConfigChecks.checkInDomain(config);
        requireOpen();
        return QueuePairHandle.create(new QueuePlan(device, config), this, null);
    }

    @Override
    public SharedReceiveQueue createSharedReceiveQueue(int maxRequests, int maxSges) {
        return SrqHandle.create(this, maxRequests, maxSges, null);
    }

    @Override
    public SharedReceiveQueue createSharedReceiveQueue(
            int maxRequests, int maxSges, XrcDomain domain, CompletionQueue cq) {
        requireOpen();
        SrqHandle.Xrc xrc = new SrqHandle.Xrc(
                device.own(domain, XrcDomainHandle.class, "XRC domain"),
                device.own(cq, CqHandle.class, "completion queue"));
        return SrqHandle.create(this, maxRequests, maxSges, xrc);
    }

    @Override
    public AddressHandle createAddressHandle(AddressVector vector) {
        return getLocked(() -> {
            if (!device.supports(Capability.DC)) {
                device.require(Capability.UD, "an address handle");
            }
            Gid gid = device.port().checkVector(vector);
            device.inventory.requireRoom(Limit.MAX_AH);
            return device.inventory.add(new AhHandle(this, vector, gid), this);
        });
    }

    @Override
    public AddressHandle createAddressHandle(WorkCompletion completion, MemoryRegion region, long offset) {
        if (!completion.isSuccess() || !completion.hasGrh()) {
            throw Checks.notADatagram(completion);
        }
        Gid source = Grh.source(ByteBuffer.wrap(Checks.routingHeader(region, offset)));
        if (source == null) {
            throw Checks.notARoutingHeader(offset);
        }
        return createAddressHandle(AddressVector.of(source, completion.sourceLid()));
    }

    @Override
    Limit quota() {
        return Limit.MAX_PD;
    }

    @Override
    void release() {
        // The device knows a domain only as a number.
    }

    @Override
    public String toString() {
        return "PD " + number;
    }
}
