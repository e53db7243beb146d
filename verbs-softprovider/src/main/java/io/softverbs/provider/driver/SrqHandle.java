package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.Limit;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.ReceiveQueue;
import io.softverbs.provider.ring.SharedReceiveRing;
import io.softverbs.provider.ring.WqeDump;
import org.jspecify.annotations.Nullable;

/** A shared receive queue. */
final class SrqHandle extends Resource implements SharedReceiveQueue {
    final ReceiveQueue queue;
    private final SharedReceiveRing ring;

    private SrqHandle(
            PdHandle domain, SharedReceiveRing ring, @Nullable XrcDomainHandle xrcDomain, @Nullable CqHandle cq) {
        super(domain.device);
        this.ring = ring;
        queue = ReceiveQueue.shared(
                device.hca(),
                ring,
                domain.number,
                this,
                xrcDomain == null ? null : xrcDomain.shared,
                cq == null ? null : cq.cq);
    }

    static SrqHandle create(
            PdHandle domain, int maxRequests, int maxSges, @Nullable XrcDomainHandle xrcDomain, @Nullable CqHandle cq) {
        DeviceHandle device = domain.device;
        device.require(Capability.SRQ, "a shared receive queue");
        checkCapacity(device, maxRequests);
        Checks.range("the shared receive queue's max_sge", maxSges, 0, device.limit(Limit.MAX_SRQ_SGE));
        device.inventory.requireRoom(Limit.MAX_SRQ);
        SharedReceiveRing ring = new SharedReceiveRing(maxRequests, Math.max(1, maxSges));
        return device.inventory.add(new SrqHandle(domain, ring, xrcDomain, cq), domain, xrcDomain, cq);
    }

    private static void checkCapacity(DeviceHandle device, int maxRequests) {
        Checks.range("the shared receive queue's max_wr", maxRequests, 1, device.limit(Limit.MAX_SRQ_WR));
    }

    @Override
    public int number() {
        return queue.number;
    }

    @Override
    public int maxRequests() {
        return ring.capacity();
    }

    @Override
    public int maxSges() {
        return ring.maxEntries();
    }

    @Override
    public int limit() {
        enter();
        try {
            return queue.limit();
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void armLimit(int limit) {
        enter();
        try {
            Checks.range("srq_limit", limit, 0, ring.capacity());
            queue.armLimit(limit);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void resize(int maxRequests) {
        enter();
        try {
            device.require(Capability.SRQ_RESIZE, "resizing a shared receive queue");
            checkCapacity(device, maxRequests);
            if (maxRequests < queue.limit()) {
                throw Checks.invalid("max_wr " + maxRequests + " is less than the armed srq_limit of " + queue.limit());
            }
            ring.resize(maxRequests);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void postReceive(ReceiveRequest request) {
        ReceivePoster.post(this, ring, null, request, false);
    }

    @Override
    public boolean tryPostReceive(ReceiveRequest request) {
        return ReceivePoster.post(this, ring, null, request, true);
    }

    @Override
    public String dump() {
        enter();
        try {
            return this + "\n" + WqeDump.of(ring);
        } finally {
            engine.unlock();
        }
    }

    @Override
    Limit quota() {
        return Limit.MAX_SRQ;
    }

    @Override
    void release() {
        queue.close();
        if (device.checker != null) {
            device.checker.onClosed(ring);
        }
    }

    @Override
    public String toString() {
        return "SRQ " + Hex.of(queue.number);
    }
}
