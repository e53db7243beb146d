package io.softverbs.ibverbs;

import io.softverbs.api.QueuePairState;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.ManagerHeader;
import io.softverbs.ibverbs.abi.ManagerHeader.CmId;
import io.softverbs.ibverbs.abi.ManagerHeader.ConnParam;
import io.softverbs.ibverbs.abi.Member;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.SystemHeader;
import io.softverbs.ibverbs.abi.SystemHeader.Sockaddr;
import io.softverbs.ibverbs.abi.SystemHeader.Sockaddr6;
import io.softverbs.ibverbs.abi.VerbsHeader.QpAttr;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;

/** An {@code rdma_cm_id}. A method that returns an {@code int} gives 0 or the errno. The device's lock guards it. */
final class NativeId {
    private static final int RESOLVE_MILLIS = 5_000;

    final long pointer;

    NativeId(long pointer) {
        this.pointer = pointer;
    }

    static NativeId create(long channel, PortSpace space) {
        try (Scratch scratch = new Scratch()) {
            long answer = scratch.allocate(Long.BYTES);
            SystemErrors.check(
                    CFunction.RDMA_CREATE_ID.status(channel, answer, 0, space.value()), "an id cannot be created");
            return new NativeId(NativeMemory.getLong(answer));
        }
    }

    /** Returns whether binding has tied it to the port of this device. */
    boolean isOn(IbvDevice device) {
        long context = CmId.VERBS.get(pointer);
        return context != 0
                && AdapterContext.adapterOf(context).equals(device.context.name)
                && CmId.PORT_NUM.get(pointer) == device.port.number;
    }

    int bind(InetAddress host, int port) {
        try (Scratch scratch = new Scratch()) {
            return CFunction.RDMA_BIND_ADDR.status(pointer, encode(scratch, host, port));
        }
    }

    int resolveAddress(ServiceAddress remote) {
        try (Scratch scratch = new Scratch()) {
            return CFunction.RDMA_RESOLVE_ADDR.status(
                    pointer, 0, encode(scratch, remote.host(), remote.port()), RESOLVE_MILLIS);
        }
    }

    int resolveRoute() {
        return CFunction.RDMA_RESOLVE_ROUTE.status(pointer, RESOLVE_MILLIS);
    }

    /** Sets an option of one byte. */
    int setOption(int option, int value) {
        try (Scratch scratch = new Scratch()) {
            return CFunction.RDMA_SET_OPTION.status(
                    pointer, ManagerHeader.RDMA_OPTION_ID, option, scratch.copyOf(new byte[] {(byte) value}), 1);
        }
    }

    /** Calls {@code rdma_connect} or {@code rdma_accept} with parameters that have no default left in them. */
    int offer(CFunction verb, ConnectionParameters offer, boolean sharesReceives) {
        try (Scratch scratch = new Scratch()) {
            long parameters = scratch.allocate(ConnParam.STRUCT);
            byte[] data = offer.privateData();
            ConnParam.PRIVATE_DATA.set(parameters, data.length == 0 ? 0 : scratch.copyOf(data));
            ConnParam.PRIVATE_DATA_LEN.set(parameters, data.length);
            ConnParam.RESPONDER_RESOURCES.set(parameters, offer.responderResources());
            ConnParam.INITIATOR_DEPTH.set(parameters, offer.initiatorDepth());
            ConnParam.FLOW_CONTROL.set(parameters, 1);
            ConnParam.RETRY_COUNT.set(parameters, offer.retryCount());
            ConnParam.RNR_RETRY_COUNT.set(parameters, offer.rnrRetry());
            ConnParam.SRQ.set(parameters, sharesReceives ? 1 : 0);
            ConnParam.QP_NUM.set(parameters, offer.queuePairNumber());
            return verb.status(pointer, parameters);
        }
    }

    int reject(byte[] privateData) {
        try (Scratch scratch = new Scratch()) {
            return CFunction.RDMA_REJECT.status(pointer, scratch.copyOf(privateData), privateData.length);
        }
    }

    /** Fills a zeroed {@code ibv_qp_attr} with what the kernel has for a move, and returns the mask. */
    int attributesFor(QueuePairState state, long attributes, Scratch scratch) {
        long mask = scratch.allocate(Integer.BYTES);
        QpAttr.QP_STATE.set(attributes, state.value());
        SystemErrors.check(
                CFunction.RDMA_INIT_QP_ATTR.status(pointer, attributes, mask),
                "the connection has no attributes for " + state);
        return NativeMemory.getInt(mask);
    }

    /** Joins a group; the event of that carries {@code token}. */
    int join(InetAddress group, long token) {
        try (Scratch scratch = new Scratch()) {
            return CFunction.RDMA_JOIN_MULTICAST.status(pointer, encode(scratch, group, 0), token);
        }
    }

    int leave(InetAddress group) {
        try (Scratch scratch = new Scratch()) {
            return CFunction.RDMA_LEAVE_MULTICAST.status(pointer, encode(scratch, group, 0));
        }
    }

    ServiceAddress localAddress() {
        return decode(CmId.SRC_STORAGE.in(pointer));
    }

    ServiceAddress remoteAddress() {
        return decode(CmId.DST_STORAGE.in(pointer));
    }

    void destroy() {
        CFunction.RDMA_DESTROY_ID.call(pointer);
    }

    private static long encode(Scratch scratch, InetAddress host, int port) {
        long address = scratch.allocate(Sockaddr6.STRUCT);
        if (host instanceof Inet6Address version6) {
            Sockaddr6.SIN6_FAMILY.set(address, SystemHeader.AF_INET6);
            Sockaddr6.SIN6_PORT.set(address, Short.reverseBytes((short) port));
            Sockaddr6.SIN6_ADDR.setBytes(address, host.getAddress());
            Sockaddr6.SIN6_SCOPE_ID.set(address, version6.getScopeId());
        } else {
            Sockaddr.SIN_FAMILY.set(address, SystemHeader.AF_INET);
            Sockaddr.SIN_PORT.set(address, Short.reverseBytes((short) port));
            Sockaddr.SIN_ADDR.setBytes(address, host.getAddress());
        }
        return address;
    }

    private static ServiceAddress decode(long address) {
        boolean version6 = Sockaddr.SIN_FAMILY.get(address) == SystemHeader.AF_INET6;
        Member host = version6 ? Sockaddr6.SIN6_ADDR : Sockaddr.SIN_ADDR;
        short port = (short) (version6 ? Sockaddr6.SIN6_PORT : Sockaddr.SIN_PORT).get(address);
        try {
            return ServiceAddress.of(
                    InetAddress.getByAddress(host.getBytes(address)), Short.toUnsignedInt(Short.reverseBytes(port)));
        } catch (UnknownHostException e) {
            throw new AssertionError("4 or 16 bytes are always an address", e);
        }
    }
}
