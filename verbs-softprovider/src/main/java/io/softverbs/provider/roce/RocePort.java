package io.softverbs.provider.roce;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.NumberTable;
import io.softverbs.provider.hca.DatagramPort;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.hca.Transport;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.PacketReceiver;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.link.PeerCache;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A RoCEv2 port: it sends the packets of its queue pairs, and finds the queue pair of each packet that arrives. */
public final class RocePort implements DatagramPort, PacketReceiver {
    private static final int MANAGEMENT_QP = 1;
    private static final int MANAGEMENT_QUEUE_KEY = 0x80010000;

    final Transmitter transmitter;
    final CongestionWindows windows;
    final StrayAnswer strayAnswer = new StrayAnswer();
    final RefusalNotes refusalNotes;

    private final Hca hca;
    private final PacketLink link;
    private final LinkTraits traits;
    private final Mtu mtu;
    private final Packet incoming = new Packet();
    private final PeerCache peers = new PeerCache();
    private final MulticastGroups groups;
    private final NumberTable<RoceTransport> transports;
    private @Nullable ManagementReceiver management;
    private int managementPsn;
    private long dcSerial;

    /** Takes the datagrams sent to QP 1. */
    public interface ManagementReceiver {
        /** The buffer is valid only during the call; {@code sender} is where answers go. */
        void onDatagram(ByteBuffer buffer, int offset, int length, Peer sender);
    }

    /** Creates a port whose MTU is the link's, or the one given if that is smaller. */
    public RocePort(Hca hca, PacketLink link, Mtu mtu, RefusalNotes refusalNotes) {
        this.hca = hca;
        this.link = link;
        traits = link.traits();
        transmitter = new Transmitter(hca, link);
        windows = new CongestionWindows(hca.engine(), traits);
        transports = new NumberTable<>(hca.random());
        this.mtu = mtu.compareTo(link.mtu()) < 0 ? mtu : link.mtu();
        this.refusalNotes = refusalNotes;
        groups = new MulticastGroups(hca.profile(), link);
        dcSerial = hca.random().nextLong() >>> 17;
        refusalNotes.add(link.address());
    }

    /** Sends through a wrapper of its link from now on. */
    public void replaceLink(PacketLink wrapper) {
        transmitter.replaceLink(wrapper);
    }

    public Peer address() {
        return link.address();
    }

    @Override
    public TransportType type() {
        return TransportType.INFINIBAND;
    }

    @Override
    public Gid gid() {
        return address().gid();
    }

    @Override
    public int lid() {
        return address().lid();
    }

    @Override
    public LinkTraits traits() {
        return traits;
    }

    @Override
    public Mtu mtu() {
        return mtu;
    }

    @Override
    public @Nullable String lacks(Capability capability) {
        return null;
    }

    @Override
    public void checkDestination(Gid gid) {
        if (!link.reaches(gid)) {
            throw new VerbsException(
                    Errno.EINVAL, "the GID " + gid + " is not of the same IP version as the port's, " + gid());
        }
    }

    @Override
    public Transport open(Qp qp) {
        RoceTransport transport = createTransport(qp);
        transports.put(qp.number, transport);
        return transport;
    }

    /** Takes no more packets for a queue pair whose transport has stopped. */
    void forget(Qp qp) {
        transports.remove(qp.number);
    }

    private RoceTransport createTransport(Qp qp) {
        if (qp.type == QueuePairType.UD) {
            return new DatagramTransport(this, qp);
        }
        if (qp.type == QueuePairType.UC) {
            return new UnreliableTransport(this, qp);
        }
        if (qp.type == QueuePairType.DC_INITIATOR) {
            return new DcInitiator(this, qp);
        }
        return qp.type == QueuePairType.DC_TARGET ? new DcTarget(this, qp) : new ReliableTransport(this, qp);
    }

    @Override
    public void attach(Gid group, Qp qp) {
        checkDestination(group);
        groups.attach(group, qp);
    }

    @Override
    public void detach(Gid group, Qp qp) {
        groups.detach(group, qp);
    }

    @Override
    public String limitation() {
        return link.limitation();
    }

    @Override
    public void close() {
        refusalNotes.remove(address());
        transmitter.link().close();
    }

    @Override
    public void onRoom() {
        transmitter.onRoom();
    }

    @Override
    public void onPacket(ByteBuffer buffer, int offset, int length, Peer source, Gid destination) {
        Packet packet = incoming;
        if (!hca.isUp()) {
            hca.counters().increment(Counter.DROP_PORT_DOWN);
        } else if (!packet.decode(buffer, offset, length) || packet.payloadLength > Mtu.MTU_4096.bytes()) {
            hca.counters().increment(Counter.DROP_MALFORMED);
        } else if ((packet.partitionKey | 0x8000) != Packet.DEFAULT_PARTITION) {
            hca.counters().increment(Counter.DROP_BAD_PKEY);
        } else if (destination.isMulticast()) {
            onMulticast(packet, buffer, source, destination);
        } else if (packet.destination == MANAGEMENT_QP) {
            onManagement(packet, buffer, source);
        } else {
            deliver(packet.destination, packet, buffer, source, destination);
        }
    }

    @Override
    public void onRun(ByteBuffer buffer, int offset, int length, int packets, Peer source, Gid destination) {
        Packet run = incoming;
        boolean placed = hca.isUp()
                && !hca.isObserved()
                && run.decode(buffer, offset, length)
                && transports.get(run.destination) instanceof ReliableTransport transport
                && transport.placeRun(run, buffer, packets, source);
        if (!placed) {
            Runs.split(buffer, offset, length, packets, source, destination, this);
        }
    }

    private void onMulticast(Packet packet, ByteBuffer buffer, Peer source, Gid group) {
        List<Qp> members = groups.membersOf(group);
        if (packet.destination != SendRequest.MULTICAST_QUEUE_PAIR || members.isEmpty()) {
            hca.counters().increment(Counter.DROP_UNKNOWN_QP);
            return;
        }
        for (int i = 0; i < members.size(); i++) {
            deliver(members.get(i).number, packet, buffer, source, group);
        }
    }

    private void deliver(int number, Packet packet, ByteBuffer buffer, Peer source, Gid destination) {
        RoceTransport transport = transports.get(number);
        Qp qp = transport == null ? hca.findQueuePair(number) : transport.queuePair();
        if (qp != null && transport != null && qp.transport() != null && transport.service() == packet.service()) {
            qp.counters.increment(Counter.PACKETS_RECEIVED);
            transport.onPacket(packet, buffer, source, destination);
        } else if (packet.opcode == BthOpcode.CONGESTION_NOTIFICATION) {
            (qp == null ? hca.counters() : qp.counters).increment(Counter.CNPS_RECEIVED);
            if (transport != null) {
                transport.onCongestionNotification(source.gid());
            }
        } else {
            dropUndeliverable(qp, packet, source);
        }
    }

    private void dropUndeliverable(@Nullable Qp qp, Packet packet, Peer source) {
        if (qp == null) {
            if (drop(hca.counters(), Counter.DROP_UNKNOWN_QP, packet, source)) {
                report(source, packet, "the packet was dropped because there is no QP " + Hex.of(packet.destination));
            }
        } else if (qp.transport() == null) {
            if (drop(qp.counters, Counter.DROP_QP_NOT_READY, packet, source)) {
                reportNotReady(qp, packet, source);
            }
        } else if (drop(qp.counters, Counter.DROP_WRONG_TYPE, packet, source)) {
            report(source, packet, qp + " is of type " + qp.type + ", so it dropped opcode " + Hex.of(packet.opcode));
        }
    }

    private void reportNotReady(Qp qp, Packet packet, Peer source) {
        boolean failed = qp.state() == QueuePairState.ERR;
        // What failed the queue pair was reported then, and the packets that follow must not replace that.
        RefusalNotes.Note earlier = failed ? refusalNotes.find(address(), qp.number) : null;
        if (earlier == null || !qp.hasRefusedRequest()) {
            String cause = failed ? " (" + qp.failureCause() + ")" : "";
            report(source, packet, qp + " is in " + qp.state() + ", so it dropped the packet" + cause);
        }
    }

    private void onManagement(Packet packet, ByteBuffer buffer, Peer source) {
        if (management == null || packet.opcode != (BthOpcode.UD | BthOpcode.ONLY)) {
            hca.counters().increment(Counter.DROP_WRONG_TYPE);
        } else if (packet.queueKey != MANAGEMENT_QUEUE_KEY) {
            hca.counters().increment(Counter.DROP_BAD_QKEY);
        } else {
            hca.counters().increment(Counter.PACKETS_RECEIVED);
            management.onDatagram(
                    buffer,
                    packet.payloadIndex,
                    packet.payloadLength,
                    packet.fromOwnPort ? source : peer(source.gid(), 0));
        }
    }

    public void setManagementReceiver(ManagementReceiver receiver) {
        management = receiver;
    }

    /** Sends a buffer, from index 0 to its limit, to a peer's QP 1. */
    public void sendManagement(Peer peer, int trafficClass, ByteBuffer datagram) {
        Packet packet = startDatagram(BthOpcode.ONLY, MANAGEMENT_QP, managementPsn++);
        packet.marking = trafficClass << 8;
        packet.queueKey = MANAGEMENT_QUEUE_KEY;
        packet.sourceQueuePair = MANAGEMENT_QP;
        packet.payloadLength = datagram.limit();
        transmitter.send(hca.counters(), peer, datagram);
    }

    Packet startDatagram(int operation, int destination, int psn) {
        Packet packet = transmitter.packet.start(BthOpcode.UD | operation, destination, psn);
        packet.fromOwnPort = lid() != 0;
        return packet;
    }

    /** Counts a dropped packet, and returns whether anyone would hear a {@link #report} of it. */
    boolean drop(Counters counters, Counter reason, Packet packet, Peer source) {
        counters.increment(reason);
        if (packet.has(BthOpcode.IS_RESPONSE)) {
            strayAnswer.record(packet, source);
        }
        // Late responses and farewells are ordinary once a queue pair has gone.
        boolean late = packet.has(BthOpcode.IS_RESPONSE)
                || (packet.has(BthOpcode.DC_CONTROL) && packet.operation() != BthOpcode.DC_CONNECT);
        return !late && (isInProcess(source) || hca.log().admits());
    }

    /** Returns what at this end has kept packets from a peer during a silence of that length, or null if nothing has. */
    public @Nullable String findLocalCause(Peer peer, long silentNanos) {
        // The first packet left a little before the silence was timed.
        return hca.isUp() ? link.sendFailure(peer, hca.engine().now() - 2 * silentNanos) : hca.describePortDown();
    }

    boolean isInProcess(Peer peer) {
        return refusalNotes.contains(peer);
    }

    void report(Peer source, Packet packet, String reason) {
        report(source, packet.destination, packet.psn, reason);
    }

    /** Gives the reason for a refusal to a sender in this process, or else to the log. */
    void report(Peer source, int queuePair, int psn, String reason) {
        if (isInProcess(source)) {
            refusalNotes.leave(address(), queuePair, new RefusalNotes.Note(psn, reason));
        } else {
            hca.log().warn("a request from " + source + " was refused: " + reason);
        }
    }

    Peer peer(Gid gid, int lid) {
        return peers.get(gid.high(), gid.low(), lid);
    }

    Peer destinationOf(Message message) {
        return peers.get(
                message.destination().gidHigh(),
                message.destination().gidLow(),
                message.destination().lid());
    }

    long nextDcSerial() {
        return ++dcSerial;
    }
}
