package io.softverbs.ibverbs;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.rules.Checks;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader.AhAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.Wc;

/** An address handle. */
final class IbvAddressHandle extends IbvObject implements AddressHandle {
    private final AddressVector vector;

    private IbvAddressHandle(IbvDevice device, long pointer, AddressVector vector) {
        super(device, pointer);
        this.vector = vector;
    }

    static IbvAddressHandle create(IbvDomain domain, AddressVector vector) {
        domain.device.require(Capability.UD, "an address handle");
        domain.device.port.check(vector);
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(AhAttr.STRUCT);
            domain.device.port.encode(vector, attributes);
            return create(domain, attributes, vector);
        }
    }

    /** Creates the way back to the sender of a datagram, which on InfiniBand may have come without a routing header. */
    static IbvAddressHandle toSender(IbvDomain domain, WorkCompletion completion, MemoryRegion region, long offset) {
        IbvDevice device = domain.device;
        device.require(Capability.UD, "an address handle");
        if (!completion.isSuccess() || (!completion.hasGrh() && completion.sourceLid() == 0)) {
            throw Checks.notADatagram(completion);
        }
        byte[] header = Checks.routingHeader(region, offset);
        try (Scratch scratch = new Scratch()) {
            long entry = scratch.allocate(Wc.STRUCT);
            Wc.WC_FLAGS.set(entry, completion.flags());
            Wc.SLID.set(entry, completion.sourceLid());
            long attributes = scratch.allocate(AhAttr.STRUCT);
            if ((int) CFunction.IBV_INIT_AH_FROM_WC.call(
                            device.context.pointer, device.port.number, entry, scratch.copyOf(header), attributes)
                    != 0) {
                throw Checks.notARoutingHeader(offset);
            }
            return create(domain, attributes, AdapterPort.decode(attributes));
        }
    }

    private static IbvAddressHandle create(IbvDomain domain, long attributes, AddressVector vector) {
        long pointer = CFunction.IBV_CREATE_AH.call(domain.pointer, attributes);
        if (pointer == 0) {
            int errno = Downcalls.errno();
            throw SystemErrors.refusal(
                    errno, domain.device + " cannot create a handle to " + nameOf(vector), adviceOnPath(errno));
        }
        return domain.device.objects.add(new IbvAddressHandle(domain.device, pointer, vector), domain);
    }

    /** Linux looks up a RoCE peer's MAC address when it is given the way there, and fails that call if it finds none. */
    static String adviceOnPath(int errno) {
        return switch (Errno.of(errno, Errno.EIO)) {
            case ETIMEDOUT, EHOSTUNREACH, ENETUNREACH -> "the peer's address must be one that this port can ping";
            default -> "";
        };
    }

    private static String nameOf(AddressVector vector) {
        return vector.gid() != null ? vector.gid().toString() : "LID " + vector.lid();
    }

    @Override
    public AddressVector vector() {
        return vector;
    }

    @Override
    int destroy() {
        device.awaitPosts();
        return CFunction.IBV_DESTROY_AH.status(pointer);
    }

    @Override
    public String toString() {
        return "the address handle to " + nameOf(vector);
    }
}
