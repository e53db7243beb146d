package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.BthOpcode;
import io.softverbs.provider.roce.Packet;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** A plain UDP socket that plays a device's peer, and can send whatever a test likes. */
final class RawUdpPeer implements AutoCloseable {
    static final int QUEUE_PAIR = 0x77;
    static final int FIRST_PSN = 100;

    final Peer address;
    final Peer device;

    private final DatagramSocket socket;
    private final Icrc icrc = new Icrc();

    RawUdpPeer(Gid from, Device target) throws IOException {
        socket = new DatagramSocket(new InetSocketAddress(from.toInetAddress(), 0));
        socket.setSoTimeout((int) Expect.PATIENCE.toMillis());
        address = new Peer(from, socket.getLocalPort());
        device = Peer.ofLid(target.gid(), target.queryPort().lid());
    }

    /** Connects a queue pair to this socket. */
    End connect(End end) {
        return connect(end, new QueuePairAttributes());
    }

    End connect(End end, QueuePairAttributes overrides) {
        end.qp.connect(new Endpoint(address.gid(), address.lid(), QUEUE_PAIR, FIRST_PSN, Mtu.MTU_1024), overrides);
        return end;
    }

    /** Returns the headers of a one-packet WRITE that is the first request to an end. */
    static Packet write(End end, long offset, int length) {
        Packet packet = new Packet().start(BthOpcode.WRITE + BthOpcode.ONLY, end.qp.number(), FIRST_PSN);
        packet.ackRequest = true;
        packet.address = end.memory.address() + offset;
        packet.remoteKey = end.memory.remoteKey();
        packet.dmaLength = length;
        return packet;
    }

    /** Returns a packet's bytes, with room for the ICRC. */
    static byte[] encode(Packet packet, byte[] payload) {
        packet.payloadLength = payload.length;
        ByteBuffer buffer = ByteBuffer.allocate(packet.length() + Icrc.BYTES);
        return buffer.put(packet.encode(buffer, 0), payload).array();
    }

    /** Makes a datagram's last four bytes the ICRC that goes with an IPv4 identification. */
    byte[] seal(byte[] datagram, int identification) {
        icrc.append(ByteBuffer.wrap(datagram), 0, datagram.length - Icrc.BYTES, address, device, identification);
        return datagram;
    }

    void send(Packet packet, byte[] payload) throws IOException {
        send(seal(encode(packet, payload), 0));
    }

    void send(byte[] datagram) throws IOException {
        socket.send(new DatagramPacket(datagram, datagram.length, device.gid().toInetAddress(), device.port()));
    }

    byte[] receive() throws IOException {
        DatagramPacket datagram = new DatagramPacket(new byte[1 << 16], 1 << 16);
        socket.receive(datagram);
        assertEquals(device, new Peer(Gid.of(datagram.getAddress()), datagram.getPort()));
        return Arrays.copyOf(datagram.getData(), datagram.getLength());
    }

    /** Asserts that the next packet is an acknowledgement with this syndrome and PSN, and a right ICRC. */
    void expectAcknowledgement(int syndrome, int psn) throws IOException {
        byte[] datagram = receive();
        Packet packet = new Packet();
        assertTrue(packet.decode(ByteBuffer.wrap(datagram), 0, datagram.length - Icrc.BYTES));
        assertEquals(
                List.of(BthOpcode.ACKNOWLEDGE, QUEUE_PAIR, syndrome, psn),
                List.of(packet.opcode, packet.destination, packet.syndrome, packet.psn));
        assertTrue(hasIcrc(datagram, 0));
    }

    /** Checks all 32 bits of the ICRC of a datagram from the device. */
    boolean hasIcrc(byte[] datagram, int identification) {
        return icrc.matches(
                ByteBuffer.wrap(datagram), 0, datagram.length - Icrc.BYTES, device, address, identification);
    }

    @Override
    public void close() {
        socket.close();
    }
}
