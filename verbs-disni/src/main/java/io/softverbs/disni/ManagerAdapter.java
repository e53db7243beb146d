package io.softverbs.disni;

import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPCap;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaConnParam;
import com.ibm.disni.verbs.RdmaEventChannel;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.disni.internal.RawMemory;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Implements DiSNI's connection manager on the verbs API. Where the native glue overrides what a program asks for, so
 * does this.
 */
final class ManagerAdapter extends RdmaCm {
    static final String PEER_PORT_PROPERTY = "softverbs.disni.peerUdpPort";
    private static final int ROCE_PORT = 4791;
    private static final int NATIVE_SGES = 4;
    private static final int MOST_RETRIES = 7;

    private final DeviceChoice devices;
    private final AtomicBoolean reportedRetries = new AtomicBoolean();

    ManagerAdapter(DeviceChoice devices) {
        this.devices = devices;
    }

    private static Id open(RdmaCmId id) {
        if (!id.isOpen()) {
            throw new VerbsException(Errno.ENOENT, "the id was destroyed");
        }
        return (Id) id;
    }

    private static ServiceAddress convert(SocketAddress address) {
        if (!(address instanceof InetSocketAddress socket)) {
            throw new VerbsException(Errno.EINVAL, address + " is not an InetSocketAddress");
        }
        return socket.isUnresolved()
                ? ServiceAddress.of(socket.getHostString(), socket.getPort())
                : ServiceAddress.of(socket.getAddress(), socket.getPort());
    }

    @Override
    public RdmaEventChannel createEventChannel() throws IOException {
        return new EventQueue();
    }

    @Override
    public RdmaCmId createId(RdmaEventChannel channel, short portSpace) throws IOException {
        return Reports.call("createId", () -> {
            if (portSpace != RDMA_PS_TCP) {
                throw new VerbsException(
                        Errno.EOPNOTSUPP, "the port space must be RDMA_PS_TCP: DiSNI has no datagram verbs");
            }
            return new Id(open(channel));
        });
    }

    private static EventQueue open(RdmaEventChannel channel) {
        if (!channel.isOpen()) {
            throw new VerbsException(Errno.ENOENT, "the event channel was destroyed");
        }
        return (EventQueue) channel;
    }

    @Override
    public void bindAddr(RdmaCmId id, SocketAddress address) throws IOException {
        Reports.call("bindAddr", () -> {
            ServiceAddress local = convert(address);
            Id own = open(id);
            if (!own.hasDevice()) {
                own.attach(devices.toBind(local.host()));
            }
            own.real().bind(local);
            return own;
        });
    }

    @Override
    public void listen(RdmaCmId id, int backlog) throws IOException {
        Reports.run("listen", () -> open(id).startListening(Math.max(0, backlog)));
    }

    @Override
    public void resolveAddr(RdmaCmId id, @Nullable SocketAddress source, SocketAddress destination, int timeout)
            throws IOException {
        Reports.call("resolveAddr", () -> {
            ServiceAddress remote = convert(destination);
            // The native library ignores the source, so it is never bound. It only helps to choose the device.
            ServiceAddress local = source == null ? null : convert(source);
            Id own = open(id);
            if (!own.hasDevice()) {
                own.attach(devices.toReach(remote.host(), local == null ? null : local.host()));
            }
            own.real().resolveAddress(remote.withLid(lidOf(remote, own.context())));
            return own;
        });
    }

    /** Returns the peer's UDP port as a LID. A socket address holds only the service's port, so a property gives it. */
    private static int lidOf(ServiceAddress remote, Context context) {
        Device device = context.device;
        if (device.transport() == TransportType.IWARP) {
            return 0;
        }
        if (context.listeningPorts.contains(remote.port())
                && Gid.of(remote.host()).equals(device.gid())) {
            return device.queryPort().lid();
        }
        String text = System.getProperty(PEER_PORT_PROPERTY, "0").strip();
        int port = text.matches("[0-9]{1,5}") ? Integer.parseInt(text) : -1;
        if (port < 0 || port > 0xFFFF) {
            throw new VerbsException(
                    Errno.EINVAL, PEER_PORT_PROPERTY + " is '" + text + "'; it must be from 0 to 65535");
        }
        return port == ROCE_PORT ? 0 : port;
    }

    @Override
    public void resolveRoute(RdmaCmId id, int timeout) throws IOException {
        Reports.run("resolveRoute", () -> open(id).real().resolveRoute());
    }

    @Override
    public @Nullable RdmaCmEvent getCmEvent(RdmaEventChannel channel, int timeout) throws IOException {
        return Reports.<Optional<RdmaCmEvent>>call(
                        "getCmEvent", () -> Optional.ofNullable(open(channel).take(Reports.timeout(timeout))))
                .orElse(null);
    }

    @Override
    public int ackCmEvent(RdmaCmEvent event) {
        return 0;
    }

    @Override
    public IbvQP createQP(RdmaCmId id, IbvPd pd, IbvQPInitAttr attributes) throws IOException {
        return Reports.call("createQP", () -> {
            if (attributes.getQp_type() != IbvQP.IBV_QPT_RC) {
                throw new VerbsException(
                        Errno.EINVAL, "qp_type is " + attributes.getQp_type() + "; it must be IBV_QPT_RC");
            }
            if (attributes.getSend_cq() == null || attributes.getRecv_cq() == null) {
                throw new VerbsException(Errno.EINVAL, "a queue pair needs both a send_cq and a recv_cq");
            }
            ConnectionId real = open(id).real();
            IbvQPCap sizes = attributes.cap();
            int mostSges = real.device().limit(Limit.MAX_SGE);
            QueuePairConfig config = QueuePairConfig.reliable(((Handles.Cq) attributes.getSend_cq()).real)
                    .receiveCq(((Handles.Cq) attributes.getRecv_cq()).real)
                    .maxSendRequests(sizes.getMax_send_wr())
                    .maxReceiveRequests(sizes.getMax_recv_wr())
                    .maxSendSges(Math.min(mostSges, Math.max(NATIVE_SGES, sizes.getMax_send_sge())))
                    .maxReceiveSges(Math.min(mostSges, Math.max(NATIVE_SGES, sizes.getMax_recv_sge())))
                    .maxInlineData(sizes.getMax_inline_data());
            Handles.Pd domain = (Handles.Pd) pd;
            IbvQP queuePair = new Handles.Qp(real.createQueuePair(domain.real, config), domain, attributes);
            open(id).hold(queuePair);
            return queuePair;
        });
    }

    @Override
    public void connect(RdmaCmId id, RdmaConnParam asked) throws IOException {
        Reports.run("connect", () -> {
            ConnectionId real = open(id).real();
            byte[] privateData = new byte[Byte.toUnsignedInt(asked.getPrivate_data_len())];
            if (privateData.length > 0) {
                RawMemory.wrap(asked.getPrivate_data(), privateData.length).get(privateData);
            }
            real.connect(parameters(real.device(), asked)
                    .privateData(privateData)
                    .responderResources(real.device().limit(Limit.MAX_QP_RD_ATOM))
                    .initiatorDepth(real.device().limit(Limit.MAX_QP_INIT_RD_ATOM)));
        });
    }

    @Override
    public void accept(RdmaCmId id, RdmaConnParam asked) throws IOException {
        Reports.run(
                "accept",
                () -> open(id).real().accept(parameters(open(id).real().device(), asked)));
    }

    private ConnectionParameters parameters(Device device, RdmaConnParam asked) {
        int retries = Math.min(MOST_RETRIES, Byte.toUnsignedInt(asked.getRetry_count()));
        int rnrRetries = Math.min(MOST_RETRIES, Byte.toUnsignedInt(asked.getRnr_retry_count()));
        if (device.transport() != TransportType.IWARP
                && (retries == 0 || rnrRetries == 0)
                && !reportedRetries.getAndSet(true)) {
            Reports.LOG.log(
                    Level.INFO,
                    "DiSNI asks for retry counts of 0, with which one lost packet or pause would end a connection;"
                            + " they are raised to " + MOST_RETRIES);
        }
        return new ConnectionParameters()
                .retryCount(retries == 0 ? MOST_RETRIES : retries)
                .rnrRetry(rnrRetries == 0 ? MOST_RETRIES : rnrRetries);
    }

    @Override
    public int disconnect(RdmaCmId id) {
        return Reports.errnoOf("disconnect", () -> open(id).startDisconnecting());
    }

    @Override
    public int destroyEventChannel(RdmaEventChannel channel) {
        channel.close();
        return 0;
    }

    @Override
    public int destroyCmId(RdmaCmId id) {
        return Reports.errnoOf("destroyId", ((Id) id)::destroy);
    }

    @Override
    public int destroyQP(RdmaCmId id) {
        return id.getQp() instanceof Handles.Qp queuePair
                ? Handles.destroy("destroyQP", queuePair.real::close, queuePair::close)
                : 0;
    }

    @Override
    public int destroyEp(RdmaCmId id) {
        int errno = destroyQP(id);
        return errno != 0 ? errno : destroyCmId(id);
    }

    @Override
    public @Nullable SocketAddress getSrcAddr(RdmaCmId id) {
        return addressOrNull(() -> open(id).real().localAddress());
    }

    @Override
    public @Nullable SocketAddress getDstAddr(RdmaCmId id) {
        return addressOrNull(() -> open(id).real().remoteAddress());
    }

    private static @Nullable SocketAddress addressOrNull(Supplier<ServiceAddress> query) {
        try {
            ServiceAddress address = query.get();
            return new InetSocketAddress(address.host(), address.port());
        } catch (VerbsException e) {
            return null;
        }
    }
}
