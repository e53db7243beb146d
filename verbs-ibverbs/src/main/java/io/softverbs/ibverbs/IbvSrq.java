package io.softverbs.ibverbs;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Capability;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Member;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.SrqAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.SrqInitAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.VerbsContext;
import org.jspecify.annotations.Nullable;

/** A shared receive queue. */
final class IbvSrq extends IbvObject implements SharedReceiveQueue {
    final IbvReceiveQueue queue;
    private final int number;
    private final boolean xrc;
    private volatile int limit;

    private IbvSrq(IbvDomain domain, long pointer, int maxRequests, int maxSges, boolean xrc) {
        super(domain.device, pointer);
        this.xrc = xrc;
        number = xrc ? readNumber() : device.nextNumber();
        queue = new IbvReceiveQueue(this, domain, Context.POST_SRQ_RECV, maxRequests, maxSges);
    }

    static IbvSrq create(
            IbvDomain domain, int maxRequests, int maxSges, @Nullable IbvXrcDomain xrcDomain, @Nullable IbvCq cq) {
        IbvDevice device = domain.device;
        ConfigChecks.checkSrq(device, maxRequests, maxSges);
        int entries = Math.max(1, maxSges);
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(SrqInitAttr.STRUCT);
            SrqAttr.MAX_WR.set(SrqInitAttr.ATTR.in(attributes), maxRequests);
            SrqAttr.MAX_SGE.set(SrqInitAttr.ATTR.in(attributes), entries);
            // The extended struct begins with the plain one.
            long pointer = SystemErrors.created(
                    xrcDomain == null || cq == null
                            ? CFunction.IBV_CREATE_SRQ.call(domain.pointer, attributes)
                            : createForXrc(domain, xrcDomain, cq, attributes),
                    device + " cannot create a shared receive queue of " + maxRequests + " requests");
            IbvSrq srq = new IbvSrq(domain, pointer, maxRequests, entries, xrcDomain != null);
            device.events.expectFrom(srq);
            return device.objects.add(srq, domain, xrcDomain, cq);
        }
    }

    private static long createForXrc(IbvDomain domain, IbvXrcDomain xrcDomain, IbvCq cq, long attributes) {
        SrqInitAttr.COMP_MASK.set(
                attributes,
                VerbsHeader.IBV_SRQ_INIT_ATTR_TYPE
                        | VerbsHeader.IBV_SRQ_INIT_ATTR_PD
                        | VerbsHeader.IBV_SRQ_INIT_ATTR_XRCD
                        | VerbsHeader.IBV_SRQ_INIT_ATTR_CQ);
        SrqInitAttr.SRQ_TYPE.set(attributes, VerbsHeader.IBV_SRQT_XRC);
        SrqInitAttr.PD.set(attributes, domain.pointer);
        SrqInitAttr.XRCD.set(attributes, xrcDomain.pointer);
        SrqInitAttr.CQ.set(attributes, cq.pointer);
        AdapterContext context = domain.device.context;
        return context.call(VerbsContext.CREATE_SRQ_EX, context.pointer, attributes);
    }

    private int readNumber() {
        try (Scratch scratch = new Scratch()) {
            long answer = scratch.allocate(Integer.BYTES);
            int errno = Downcalls.status(device.context.call(VerbsContext.GET_SRQ_NUM, pointer, answer));
            SystemErrors.check(errno, "the number of a new shared receive queue cannot be read");
            return NativeMemory.getInt(answer);
        }
    }

    boolean isXrc() {
        return xrc;
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public int maxRequests() {
        return queue.capacity();
    }

    @Override
    public int maxSges() {
        return queue.maxEntries();
    }

    /** Not every library can query the limit, so it is followed here: its event disarms it. */
    @Override
    public int limit() {
        requireOpen();
        device.events.fetch();
        return limit;
    }

    @Override
    void onEvent(AsyncEvent event) {
        limit = 0;
    }

    @Override
    public void armLimit(int newLimit) {
        run(() -> {
            Checks.range("srq_limit", newLimit, 0, maxRequests());
            // With events held off, that of the old limit cannot be taken for the new one's.
            synchronized (device.events) {
                device.events.fetch();
                modify(SrqAttr.SRQ_LIMIT, VerbsHeader.IBV_SRQ_LIMIT, newLimit);
                limit = newLimit;
            }
        });
    }

    @Override
    public void resize(int maxRequests) {
        run(() -> {
            device.require(Capability.SRQ_RESIZE, "resizing a shared receive queue");
            ConfigChecks.checkSrqResize(device, maxRequests, limit());
            synchronized (queue) {
                if (maxRequests < queue.posted()) {
                    throw Checks.invalid(
                            "max_wr " + maxRequests + " is less than the " + queue.posted() + " receives of " + this);
                }
                modify(SrqAttr.MAX_WR, VerbsHeader.IBV_SRQ_MAX_WR, maxRequests);
                queue.resize(maxRequests);
            }
        });
    }

    private void modify(Member member, int mask, int value) {
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(SrqAttr.STRUCT);
            member.set(attributes, value);
            SystemErrors.check(
                    CFunction.IBV_MODIFY_SRQ.status(pointer, attributes, mask),
                    this + " does not take " + member.name() + " " + value);
        }
    }

    @Override
    public void postReceive(ReceiveRequest request) {
        queue.post(request, false);
    }

    @Override
    public boolean tryPostReceive(ReceiveRequest request) {
        return queue.post(request, true);
    }

    @Override
    public String dump() {
        return call(() -> this + "\n" + queue.dump());
    }

    @Override
    int destroy() {
        queue.awaitPost();
        return CFunction.IBV_DESTROY_SRQ.status(pointer);
    }

    @Override
    void release() {
        queue.release();
    }

    @Override
    public String toString() {
        return "SRQ " + hex(number);
    }
}
