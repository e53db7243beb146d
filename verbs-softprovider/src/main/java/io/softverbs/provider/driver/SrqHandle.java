package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.Limit;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.CqAttachment;
import io.softverbs.provider.hca.ReceiveQueue;
import io.softverbs.provider.ring.SharedReceiveRing;
import io.softverbs.provider.ring.WqeDump;
import org.jspecify.annotations.Nullable;

/** A shared receive queue. */
final class SrqHandle extends Resource implements SharedReceiveQueue {
    final ReceiveQueue queue;
    private final SharedReceiveRing ring;

    private final ReceivePoster poster;
    private final @Nullable Xrc xrc;
    private final @Nullable CqAttachment xrcCq;

    /** What an XRC queue has besides. */
    record Xrc(XrcDomainHandle domain, CqHandle cq) {}

    private SrqHandle(PdHandle domain, SharedReceiveRing ring, @Nullable Xrc xrc) {
        super(domain.device);
        this.ring = ring;
        this.xrc = xrc;
        poster = new ReceivePoster(this, ring, null);
        xrcCq = xrc == null ? null : xrc.cq.attach(ring);
        ReceiveQueue.Sharing sharing = new ReceiveQueue.Sharing(this, xrc == null ? null : xrc.domain.shared, xrcCq);
        queue = ReceiveQueue.shared(device.hca(), ring, domain.number, sharing);
        if (xrc != null) {
            xrc.domain.shared.countUser(xrc.cq, 1);
        }
    }

    static SrqHandle create(PdHandle domain, int maxRequests, int maxSges, @Nullable Xrc xrc) {
        DeviceHandle device = domain.device;
        domain.requireOpen();
        ConfigChecks.checkSrq(device, maxRequests, maxSges);
        Resource[] used = xrc == null ? new Resource[] {domain} : new Resource[] {domain, xrc.domain, xrc.cq};
        SharedReceiveRing ring = new SharedReceiveRing(maxRequests, Math.max(1, maxSges));
        try {
            return domain.getLocked(() -> {
                device.inventory.requireRoom(Limit.MAX_SRQ, used);
                return device.inventory.add(new SrqHandle(domain, ring, xrc), used);
            });
        } catch (VerbsException e) {
            ring.free();
            throw e;
        }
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
        return getLocked(queue::limit);
    }

    @Override
    public void armLimit(int limit) {
        runLocked(() -> {
            Checks.range("srq_limit", limit, 0, ring.capacity());
            queue.armLimit(limit);
        });
    }

    @Override
    public void resize(int maxRequests) {
        requireOpen();
        device.require(Capability.SRQ_RESIZE, "resizing a shared receive queue");
        ConfigChecks.checkSrqResize(device, maxRequests, 0);
        SharedReceiveRing larger =
                ring.needsMemoryFor(maxRequests) ? new SharedReceiveRing(maxRequests, ring.maxEntries()) : null;
        try {
            runLocked(() -> {
                ConfigChecks.checkSrqResize(device, maxRequests, queue.limit());
                ring.resize(maxRequests, larger);
                if (larger != null) {
                    keepIfStillRead(larger);
                }
            });
        } finally {
            if (larger != null) {
                larger.free();
            }
        }
    }

    /** The device reads the entries of a receive from its old place until the message has ended. */
    private void keepIfStillRead(SharedReceiveRing old) {
        if (queue.isFillingReceive()) {
            old.neverReuse();
        }
    }

    @Override
    public void postReceive(ReceiveRequest request) {
        poster.post(request, false);
    }

    @Override
    public boolean tryPostReceive(ReceiveRequest request) {
        return poster.post(request, true);
    }

    @Override
    public String dump() {
        return getLocked(() -> this + "\n" + WqeDump.of(ring));
    }

    @Override
    Limit quota() {
        return Limit.MAX_SRQ;
    }

    @Override
    void release() {
        queue.close();
        if (xrc != null && xrcCq != null) {
            xrc.cq.reader.purgeSharedQueue(xrcCq.queueIndex());
            xrc.cq.reader.detach(xrcCq.queueIndex());
            xrc.domain.shared.countUser(xrc.cq, -1);
        }
        keepIfStillRead(ring);
        ring.free();
        observer.onEmptied(ring);
    }

    @Override
    public String toString() {
        return "SRQ " + Hex.of(queue.number);
    }
}
