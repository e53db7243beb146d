package io.softverbs.provider.iwarp;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.hca.DatagramPort;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Port;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.link.StreamNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** An iWARP port. Its connections share its buffers, so one that is idle holds almost nothing. */
public final class IwarpPort implements Port, Mpa {
    private static final int MAX_LINGERING = 1024;

    final Hca hca;
    final RefusalNotes refusalNotes;
    final MpaSettings settings;
    final CRC32C crc = new CRC32C();
    final ByteBuffer[] readTargets = new ByteBuffer[2];

    private final StreamNetwork network;
    private final Mtu mtu;
    private final boolean rfc7306;
    private final Set<MpaHandshake> handshakes = new LinkedHashSet<>();
    private final Set<FrameStream> streams = new LinkedHashSet<>();
    private final Set<FrameStream> lingering = new LinkedHashSet<>();
    private final FrameBatch batch;
    private final ByteBuffer readBuffer = ByteBuffer.allocateDirect(Deframer.READ_BUFFER_BYTES);

    public IwarpPort(Hca hca, StreamNetwork network, DeviceOptions options, RefusalNotes refusalNotes) {
        this.hca = hca;
        this.network = network;
        this.refusalNotes = refusalNotes;
        mtu = options.mtu();
        rfc7306 = options.hasRfc7306();
        settings = MpaSettings.of(options, network);
        batch = new FrameBatch(settings.maxFrameBytes());
    }

    @Override
    public TransportType type() {
        return TransportType.IWARP;
    }

    @Override
    public InetAddress address() {
        return network.address();
    }

    @Override
    public Gid gid() {
        return Gid.of(address());
    }

    @Override
    public int lid() {
        return 0;
    }

    @Override
    public LinkTraits traits() {
        return network.traits();
    }

    @Override
    public Mtu mtu() {
        return mtu;
    }

    @Override
    public @Nullable String lacks(Capability capability) {
        return switch (capability) {
            case UC, UD, MULTICAST, XRC, DC -> "iWARP has RC queue pairs only";
            case SEND_WITH_IMM -> "iWARP has no send with an immediate";
            case RNR_RETRY -> "on iWARP a send that finds no receive ends the connection";
            case WRITE_WITH_IMM, ATOMICS ->
                rfc7306 ? null : "iWARP has it only through RFC 7306, so open both ends with rfc7306=true";
            default -> null;
        };
    }

    @Override
    public DatagramPort requireDatagrams(Object subject) {
        throw Checks.needsManager(
                subject instanceof Gid
                        ? "the GID " + subject + " cannot be addressed"
                        : subject + " cannot be moved to RTR");
    }

    @Override
    public StreamNetwork.Listener listen(int port, int backlog, Function<Request, Observer> requests) {
        return new MpaListener(this, network, port, backlog, requests);
    }

    @Override
    public Session connect(
            int localPort,
            InetSocketAddress remote,
            Qp qp,
            Parameters parameters,
            long timeoutNanos,
            Observer observer) {
        checkConnect(qp, parameters);
        MpaInitiator initiator = new MpaInitiator(this, network.connect(localPort, remote), remote, qp, parameters);
        initiator.reportTo(observer);
        initiator.startTimer(timeoutNanos);
        return initiator;
    }

    static void checkConnect(Qp qp, Parameters parameters) {
        checkPrivateData(parameters.privateData());
        if (!isConnectable(qp)) {
            throw new VerbsException(Errno.EINVAL, qp + " is in " + qp.state() + "; it connects from RESET or INIT");
        }
    }

    static void checkPrivateData(byte[] data) {
        Checks.range("the length of the private data", data.length, 0, MAX_PRIVATE_DATA);
    }

    static boolean isConnectable(Qp qp) {
        return (qp.state() == QueuePairState.RESET || qp.state() == QueuePairState.INIT) && qp.isOpen();
    }

    @Override
    public void onUp() {
        for (FrameStream stream : List.copyOf(streams)) {
            stream.resume();
        }
    }

    @Override
    public void close() {
        for (MpaHandshake handshake : List.copyOf(handshakes)) {
            handshake.close();
        }
        for (FrameStream stream : List.copyOf(streams)) {
            stream.close();
        }
        network.close();
    }

    void onHandshakeStarted(MpaHandshake handshake) {
        handshakes.add(handshake);
    }

    void onHandshakeEnded(MpaHandshake handshake) {
        handshakes.remove(handshake);
    }

    void onOpened(FrameStream stream) {
        streams.add(stream);
    }

    /** Notes a finished stream that has bytes left to send, and closes the oldest such if there are too many. */
    void onLingering(FrameStream stream) {
        lingering.add(stream);
        if (lingering.size() > MAX_LINGERING) {
            lingering.iterator().next().close();
        }
    }

    void onClosed(FrameStream stream) {
        streams.remove(stream);
        lingering.remove(stream);
    }

    FrameBatch batch() {
        return batch;
    }

    /** Returns the buffer that streams are read into; it holds nothing from one read to the next. */
    ByteBuffer readBuffer() {
        return readBuffer;
    }

    static String show(InetSocketAddress address) {
        return new Peer(Gid.of(address.getAddress()), address.getPort()).toString();
    }
}
