package io.softverbs.provider.iwarp;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.hca.DatagramPort;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Port;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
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
    final RefusalNotes directory;
    final boolean wantsCrc;
    final CRC32C crc = new CRC32C();
    final ByteBuffer[] readTargets = new ByteBuffer[2];
    final Set<MpaHandshake> handshakes = new LinkedHashSet<>();
    final Set<Wire> wires = new LinkedHashSet<>();

    private final StreamNetwork network;
    private final Mtu mtu;
    private final boolean rfc7306;
    private final Set<Wire> lingering = new LinkedHashSet<>();
    private @Nullable Batch batch;
    private @Nullable ByteBuffer inbox;

    public IwarpPort(Hca hca, StreamNetwork network, DeviceOptions options, RefusalNotes directory) {
        this.hca = hca;
        this.network = network;
        this.directory = directory;
        mtu = options.mtu();
        rfc7306 = options.hasRfc7306();
        wantsCrc = options.hasCrc();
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
        throw new VerbsException(
                Errno.EOPNOTSUPP,
                (subject instanceof Gid
                                ? "the GID " + subject + " cannot be addressed"
                                : subject + " cannot be moved to RTR")
                        + ": on iWARP a queue pair connects through the connection manager (io.softverbs.api.cm)");
    }

    @Override
    public StreamNetwork.Listener listen(int port, int backlog, Function<Session, Observer> requests) {
        return new Acceptor(this, network, port, backlog, requests);
    }

    @Override
    public Session connect(
            int localPort, InetSocketAddress remote, Qp qp, Terms terms, long timeoutNanos, Observer observer) {
        checkConnect(qp, terms);
        MpaHandshake handshake = new MpaHandshake(this, network.connect(localPort, remote), remote);
        handshake.request(qp, terms, timeoutNanos, observer);
        return handshake;
    }

    void checkConnect(Qp qp, Terms terms) {
        checkPrivateData(terms.privateData());
        if (!isConnectable(qp)) {
            throw new VerbsException(Errno.EINVAL, qp + " is in " + qp.state() + "; it connects from RESET or INIT");
        }
    }

    static void checkPrivateData(byte[] data) {
        Checks.range("the length of the private data", data.length, 0, MAX_PRIVATE_DATA);
    }

    @SuppressWarnings("ReferenceEquality") // a closed queue pair's number can be another's
    static boolean isConnectable(Qp qp) {
        return (qp.state() == QueuePairState.RESET || qp.state() == QueuePairState.INIT) && qp.isOpen();
    }

    @Override
    public void onUp() {
        for (Wire wire : List.copyOf(wires)) {
            wire.resume();
        }
    }

    @Override
    public void close() {
        for (MpaHandshake handshake : List.copyOf(handshakes)) {
            handshake.close();
        }
        for (Wire wire : List.copyOf(wires)) {
            wire.close();
        }
        network.close();
    }

    void onLingering(Wire wire) {
        lingering.add(wire);
        if (lingering.size() > MAX_LINGERING) {
            lingering.iterator().next().close();
        }
    }

    void onClosed(Wire wire) {
        wires.remove(wire);
        lingering.remove(wire);
    }

    Batch batch() {
        if (batch == null) {
            batch = new Batch();
        }
        return batch;
    }

    /** Returns the buffer that streams are read into; it holds nothing from one read to the next. */
    ByteBuffer inbox() {
        if (inbox == null) {
            inbox = ByteBuffer.allocateDirect(Deframer.INBOX_BYTES);
        }
        return inbox;
    }

    static String show(InetSocketAddress address) {
        return new Peer(Gid.of(address.getAddress()), address.getPort()).toString();
    }
}
