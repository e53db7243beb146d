package io.softverbs.ibverbs;

import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.QpInitAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.QpOpenAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.VerbsContext;
import org.jspecify.annotations.Nullable;

/** Creates one queue pair. It runs under the device's lock. */
final class QueuePairFactory {
    /** The objects that a queue pair is made of; each is null if its type has no use for it. */
    record Parts(
            @Nullable IbvDomain domain,
            @Nullable IbvXrcDomain xrcDomain,
            @Nullable IbvCq sendCq,
            @Nullable IbvCq receiveCq,
            @Nullable IbvSrq srq) {}

    private final IbvDevice device;
    private final QueuePairConfig config;
    private final QueueSizes most;
    private final boolean sends;
    private final boolean ownReceives;

    QueuePairFactory(IbvDevice device, QueuePairConfig asked) {
        this.device = device;
        config = asked.copy();
        most = device.queryQueueLimits(config);
        ConfigChecks.checkFeatures(device, config);
        ConfigChecks.checkSizes(config, most);
        Checks.range("max_tso_header", config.maxLsoHeader(), 0, most.maxLsoHeader());
        sends = ConfigChecks.sends(config.type());
        ownReceives = ConfigChecks.hasOwnReceives(config);
    }

    IbvQueuePair create(@Nullable IbvDomain domain, @Nullable IbvXrcDomain xrcDomain) {
        Parts parts = new Parts(
                domain,
                xrcDomain,
                sends ? device.own(config.sendCq(), IbvCq.class, "send CQ") : null,
                ConfigChecks.receives(config.type()) ? device.own(config.receiveCq(), IbvCq.class, "receive CQ") : null,
                config.sharedReceiveQueue() == null
                        ? null
                        : device.own(config.sharedReceiveQueue(), IbvSrq.class, "shared receive queue"));
        if (parts.srq != null && parts.srq.isXrc()) {
            throw ConfigChecks.xrcQueueGiven(parts.srq);
        }
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(QpInitAttr.STRUCT);
            encode(parts, attributes);
            // The extended struct begins with the plain one, which every adapter takes.
            long pointer = QpInitAttr.COMP_MASK.get(attributes) == VerbsHeader.IBV_QP_INIT_ATTR_PD
                    ? CFunction.IBV_CREATE_QP.call(QpInitAttr.PD.get(attributes), attributes)
                    : device.context.call(VerbsContext.CREATE_QP_EX, device.context.pointer, attributes);
            if (pointer == 0) {
                throw refusal(Downcalls.errno());
            }
            return add(pointer, parts, granted(attributes));
        }
    }

    /** Opens another handle to an XRC receive queue pair. */
    IbvQueuePair open(IbvXrcDomain xrcDomain, int number) {
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(QpOpenAttr.STRUCT);
            QpOpenAttr.COMP_MASK.set(
                    attributes,
                    VerbsHeader.IBV_QP_OPEN_ATTR_NUM
                            | VerbsHeader.IBV_QP_OPEN_ATTR_XRCD
                            | VerbsHeader.IBV_QP_OPEN_ATTR_TYPE);
            QpOpenAttr.QP_NUM.set(attributes, number);
            QpOpenAttr.XRCD.set(attributes, xrcDomain.pointer);
            QpOpenAttr.QP_TYPE.set(attributes, config.type().value());
            long pointer = SystemErrors.created(
                    device.context.call(VerbsContext.OPEN_QP, device.context.pointer, attributes),
                    xrcDomain + " has no receive queue pair " + IbvObject.hex(number));
            return add(pointer, new Parts(null, xrcDomain, null, null, null), most);
        }
    }

    private void encode(Parts parts, long attributes) {
        QpInitAttr.QP_TYPE.set(attributes, config.type().value());
        QpInitAttr.SQ_SIG_ALL.set(attributes, config.has(QueuePairConfig.Flag.SIGNAL_ALL) ? 1 : 0);
        QpInitAttr.PD.set(attributes, pointerOf(parts.domain));
        QpInitAttr.XRCD.set(attributes, pointerOf(parts.xrcDomain));
        QpInitAttr.SEND_CQ.set(attributes, pointerOf(parts.sendCq));
        QpInitAttr.RECV_CQ.set(attributes, pointerOf(parts.receiveCq));
        QpInitAttr.SRQ.set(attributes, pointerOf(parts.srq));
        QpInitAttr.MAX_TSO_HEADER.set(attributes, config.maxLsoHeader());
        QpInitAttr.COMP_MASK.set(
                attributes,
                (parts.domain != null ? VerbsHeader.IBV_QP_INIT_ATTR_PD : VerbsHeader.IBV_QP_INIT_ATTR_XRCD)
                        | (config.maxLsoHeader() > 0 ? VerbsHeader.IBV_QP_INIT_ATTR_MAX_TSO_HEADER : 0));
        // Not every adapter takes an empty queue, and inline data needs an entry.
        if (sends) {
            QpInitAttr.MAX_SEND_WR.set(attributes, Math.max(1, config.maxSendRequests()));
            QpInitAttr.MAX_SEND_SGE.set(attributes, Math.max(1, config.maxSendSges()));
            QpInitAttr.MAX_INLINE_DATA.set(attributes, config.maxInlineData());
        }
        if (ownReceives) {
            QpInitAttr.MAX_RECV_WR.set(attributes, Math.max(1, config.maxReceiveRequests()));
            QpInitAttr.MAX_RECV_SGE.set(attributes, Math.max(1, config.maxReceiveSges()));
        }
    }

    private static long pointerOf(@Nullable IbvObject object) {
        return object == null ? 0 : object.pointer;
    }

    private VerbsException refusal(int errno) {
        String asked = "max_send_wr " + config.maxSendRequests() + ", max_send_sge " + config.maxSendSges()
                + ", max_inline_data " + config.maxInlineData() + ", max_recv_wr " + config.maxReceiveRequests()
                + " and max_recv_sge " + config.maxReceiveSges();
        return SystemErrors.refusal(
                errno,
                device + " cannot create a queue pair of type " + config.type() + " with " + asked,
                "an adapter may not be at all its limits at once"
                        + (errno == Errno.ENOMEM.value() ? ", and " + IbvRegion.LOCKED_MEMORY_ADVICE : ""));
    }

    /**
     * Returns the sizes that the program may use. A queue holds just what was asked: adapters round that up in
     * different ways, and a completion queue that was sized for the request would overrun with the surplus.
     */
    private QueueSizes granted(long attributes) {
        return new QueueSizes(
                sends ? Math.min(config.maxSendRequests(), WorkQueueTable.MAX_SLOTS) : 0,
                ownReceives ? Math.min(config.maxReceiveRequests(), WorkQueueTable.MAX_SLOTS) : 0,
                Math.min(most.maxSendSges(), QpInitAttr.MAX_SEND_SGE.getInt(attributes)),
                Math.min(most.maxReceiveSges(), QpInitAttr.MAX_RECV_SGE.getInt(attributes)),
                Math.min(most.maxInlineData(), QpInitAttr.MAX_INLINE_DATA.getInt(attributes)),
                config.maxLsoHeader());
    }

    private IbvQueuePair add(long pointer, Parts parts, QueueSizes sizes) {
        IbvQueuePair queuePair = new IbvQueuePair(device, pointer, config, sizes, parts);
        device.queuePairs.putIfAbsent(queuePair.number(), queuePair);
        device.events.expectFrom(queuePair);
        return device.objects.add(queuePair, parts.domain, parts.xrcDomain, parts.sendCq, parts.receiveCq, parts.srq);
    }
}
