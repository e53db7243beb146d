package io.softverbs.ibverbs;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.XrcDomain;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.SystemHeader;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.VerbsContext;
import io.softverbs.ibverbs.abi.VerbsHeader.XrcdInitAttr;
import org.jspecify.annotations.Nullable;

/** One opening of an XRC domain. A name is known only within the device, as on the emulator. */
final class IbvXrcDomain extends IbvObject implements XrcDomain {
    /** The domain itself, which lives until its last handle closes. */
    static final class Shared {
        private final long pointer;
        private int handles;

        private Shared(long pointer) {
            this.pointer = pointer;
        }
    }

    private final Shared shared;
    private final @Nullable String name;

    private IbvXrcDomain(IbvDevice device, Shared shared, @Nullable String name) {
        super(device, shared.pointer);
        this.shared = shared;
        this.name = name;
        shared.handles++;
    }

    static IbvXrcDomain open(IbvDevice device, @Nullable String name, boolean exclusive) {
        device.require(Capability.XRC, "an XRC domain");
        Shared shared =
                name == null ? create(device) : device.namedXrcDomains.computeIfAbsent(name, _ -> create(device));
        if (exclusive && shared.handles > 0) {
            throw new VerbsException(Errno.EEXIST, device + " already has the XRC domain '" + name + "'");
        }
        return device.objects.add(new IbvXrcDomain(device, shared, name));
    }

    private static Shared create(IbvDevice device) {
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(XrcdInitAttr.STRUCT);
            XrcdInitAttr.COMP_MASK.set(
                    attributes, VerbsHeader.IBV_XRCD_INIT_ATTR_FD | VerbsHeader.IBV_XRCD_INIT_ATTR_OFLAGS);
            XrcdInitAttr.FD.set(attributes, -1);
            XrcdInitAttr.OFLAGS.set(attributes, SystemHeader.O_CREAT);
            return new Shared(SystemErrors.created(
                    device.context.call(VerbsContext.OPEN_XRCD, device.context.pointer, attributes),
                    device + " cannot create an XRC domain"));
        }
    }

    private QueuePairFactory factory() {
        return new QueuePairFactory(device, QueuePairConfig.of(QueuePairType.XRC_RECEIVE));
    }

    @Override
    public QueuePair createReceiveQueuePair() {
        return call(() -> factory().create(null, this));
    }

    @Override
    public QueuePair openQueuePair(int number) {
        return call(() -> factory().open(this, number));
    }

    @Override
    int destroy() {
        return shared.handles > 1 ? 0 : Downcalls.status(device.context.call(VerbsContext.CLOSE_XRCD, pointer));
    }

    @Override
    void release() {
        if (--shared.handles == 0) {
            device.namedXrcDomains.remove(name);
        }
    }

    @Override
    public String toString() {
        return name == null ? "the XRC domain" : "the XRC domain '" + name + "'";
    }
}
