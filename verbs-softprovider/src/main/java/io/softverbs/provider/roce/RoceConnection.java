package io.softverbs.provider.roce;

import io.softverbs.api.AddressVector;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.Peer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One end of a connection: where its packets go, and what differs between the services that have connections. */
abstract class RoceConnection {
    final RocePort port;
    final Qp qp;
    final int service;
    Peer peer;
    int remoteQueuePair;
    int mtu;
    int trafficClass;

    /** The number that a DC target gave the connection. */
    long id;

    RoceConnection(RocePort port, Qp qp, int service) {
        this.port = port;
        this.qp = qp;
        this.service = service;
        peer = port.address();
        mtu = qp.attributes().pathMtu().bytes();
        if (qp.attributes().has(QueuePairAttributes.Field.AV)) {
            trafficClass = qp.attributes().addressVector().trafficClass();
        }
    }

    /** Takes the peer from the queue pair's attributes. */
    final void readPeer() {
        AddressVector vector = qp.attributes().addressVector();
        peer = port.peer(Objects.requireNonNull(vector.gid()), vector.lid());
        remoteQueuePair = qp.attributes().remoteQueuePair();
        trafficClass = vector.trafficClass();
    }

    /** Other stacks send from any UDP port. */
    final boolean isPeer(Peer source) {
        return source.gid().equals(peer.gid()) && (peer.port() == Peer.ROCE_PORT || peer.port() == source.port());
    }

    /** Returns whether a packet is from the peer, and drops it if not. */
    final boolean admits(Packet packet, Peer source) {
        if (isPeer(source)) {
            return true;
        }
        if (port.drop(qp.counters, Counter.DROP_WRONG_SOURCE, packet, source)) {
            port.report(source, packet, qp + " is connected to " + peer + ", so it dropped a packet from " + source);
        }
        return false;
    }

    /** Starts the port's outgoing packet. */
    final Packet packet(int operation, int psn) {
        Packet packet = port.transmitter.packet.start(service | operation, remoteQueuePair, psn);
        packet.connectionId = id;
        packet.marking = trafficClass << 8;
        packet.sourceQueuePair = qp.number;
        return packet;
    }

    /** Sends the packet that {@link #packet} started, with no payload. */
    final void send() {
        port.transmitter.send(qp.counters, peer);
    }

    /** Sends one packet of a SEND or WRITE, or returns false if the memory check refuses its payload. */
    final boolean sendPart(Message message, int index, int psn, boolean ackRequest) {
        startPart(message, index, psn).ackRequest = ackRequest;
        return port.transmitter.send(qp.counters, peer, message.payload(), (long) index * mtu);
    }

    /** Starts one packet of a SEND or WRITE. */
    final Packet startPart(Message message, int index, int psn) {
        long offset = (long) index * mtu;
        boolean last = message.length() - offset <= mtu;
        Packet packet = packet(BthOpcode.of(message.operation(), index == 0, last), psn);
        packet.solicited = message.isSolicited() && last && packet.has(BthOpcode.IS_SEND | BthOpcode.IMMEDIATE);
        packet.unsignaled = !message.isSignaled();
        packet.srqNumber = message.srqNumber();
        packet.address = message.remoteAddress();
        packet.remoteKey = message.remoteKey();
        packet.dmaLength = message.length();
        packet.immediate = message.immediate();
        packet.payloadLength = last ? (int) (message.length() - offset) : mtu;
        return packet;
    }

    /** Returns whether the connection leads where this message in flight is to go. If not, it wakes the QP later. */
    boolean isReadyFor(Message message, boolean oldest) {
        return true;
    }

    /** All that was fetched has completed. */
    void onIdle() {}

    /** Returns how many of the peer's reads and atomics it serves at a time. */
    int responderResources() {
        return qp.responderResources();
    }

    /** Ends the connection because of a request; the event is null if a receive has reported the error. */
    void onRefusal(AsyncEvent.@Nullable Type event, String reason) {
        if (event != null) {
            qp.raise(event, reason);
        }
        qp.failAfterRefusing(reason);
    }

    public final Gid peerAddress() {
        return peer.gid();
    }

    final String describePeer() {
        return "QP " + Hex.of(remoteQueuePair) + " at " + peer;
    }
}
