package io.softverbs.provider.tap;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.engine.BoundedMap;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.InternetChecksum;
import io.softverbs.provider.link.Peer;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Writes packets as a pcap file of Ethernet. The headers below RoCE and MPA are made up: every RoCE packet goes to port
 * 4791, where Wireshark looks for it, and every MPA frame is a TCP segment of its own.
 */
public final class PcapWriter implements Consumer<CapturedPacket>, AutoCloseable {
    private static final int FILE_HEADER = 24;
    private static final int MAGIC = 0xA1B2C3D4;
    private static final int VERSION_2_4 = 0x00020004;
    private static final int SNAPSHOT_LENGTH = 1 << 18;
    private static final int LINK_TYPE_ETHERNET = 1;
    private static final int RECORD_HEADER = 16;

    private static final int ETHERNET_HEADER = 14;
    private static final char LOCAL_MAC_PREFIX = 0x0200;
    private static final char ETHERTYPE_IPV4 = 0x0800;
    private static final char ETHERTYPE_IPV6 = 0x86DD;

    private static final int IPV4_HEADER = 20;
    private static final int IPV4_ADDRESS = 4;
    private static final int IPV4_CHECKSUM = 10;
    private static final int IPV4_VERSION_AND_SIZE = 0x45000000;
    private static final int DONT_FRAGMENT = 0x4000;
    private static final int IPV6_HEADER = 40;
    private static final int IPV6_ADDRESS = 16;
    private static final int IPV6_VERSION = 0x60000000;
    private static final byte HOP_LIMIT = 64;
    private static final int MAX_IP_LENGTH = 0xFFFF;

    private static final int UDP = 17;
    private static final int UDP_HEADER = 8;
    private static final int UDP_CHECKSUM = 6;

    private static final int TCP = 6;
    private static final int TCP_HEADER = 20;
    private static final int TCP_CHECKSUM = 16;
    private static final int SYN = 0x02;
    private static final int PUSH = 0x08;
    private static final int ACK = 0x10;
    private static final char LARGEST_WINDOW = 0xFFFF;
    private static final int LARGEST_WINDOW_SCALE_OPTION = 0x0103030E;
    private static final int FIRST_SEQUENCE_STEP = 0x3C6EF35F;
    private static final int MAX_SEGMENT = MAX_IP_LENGTH - IPV4_HEADER - TCP_HEADER;
    private static final int MAX_DIRECTIONS = 1 << 17;

    private final OutputStream out;
    private final long epochMicros;
    private final Icrc icrc = new Icrc();
    private final Map<List<Peer>, Integer> nextSequence = new BoundedMap<>(MAX_DIRECTIONS);
    private int connections;

    /** Starts a capture whose time 0 is that many microseconds after 1970. Each record is one write. */
    public PcapWriter(OutputStream out, long epochMicros) {
        this.out = out;
        this.epochMicros = epochMicros;
        write(ByteBuffer.allocate(FILE_HEADER)
                .putInt(MAGIC)
                .putInt(VERSION_2_4)
                .putLong(0)
                .putInt(SNAPSHOT_LENGTH)
                .putInt(LINK_TYPE_ETHERNET));
    }

    /** Creates or empties a file, or throws a VerbsException. */
    public static PcapWriter create(Path file, long epochMicros) {
        try {
            // Not a channel, which an interrupt would close; not buffered, so that a killed process leaves it whole.
            return new PcapWriter(new FileOutputStream(file.toFile()), epochMicros);
        } catch (IOException | UncheckedIOException e) {
            throw new VerbsException(Errno.EIO, "the pcap file " + file + " cannot be written: " + e.getMessage());
        }
    }

    @Override
    public void accept(CapturedPacket captured) {
        if (!captured.isOutgoing() && !captured.fate().arrives()) {
            return;
        }
        if (captured.headers().iwarp()) {
            writeTcp(captured);
        } else {
            writeUdp(captured);
        }
    }

    private void writeUdp(CapturedPacket captured) {
        Peer to = new Peer(captured.destination(), Peer.ROCE_PORT);
        // A loopback device with an IPv4 GID can send to an IPv6 group.
        Peer from = to.gid().isIpv4() || !captured.source().isIpv4()
                ? captured.from()
                : new Peer(
                        new Gid(0xFE80L << 48, captured.source().low()),
                        captured.from().port());
        byte[] packet = captured.data();
        ByteBuffer udp = ByteBuffer.allocate(UDP_HEADER + packet.length + Icrc.BYTES);
        udp.putChar((char) from.port()).putChar((char) to.port());
        udp.putChar((char) udp.capacity()).putChar((char) 0).put(packet);
        if (packet.length >= Icrc.MIN_PACKET) {
            icrc.append(udp, UDP_HEADER, packet.length, from, to, 0);
        }
        writeIp(captured.timeNanos(), from.gid(), to.gid(), UDP, udp);
    }

    private void writeTcp(CapturedPacket captured) {
        Peer from = captured.from();
        Peer to = captured.to();
        byte[] data = captured.data();
        if (!nextSequence.containsKey(List.of(from, to)) || captured.isMpaRequest()) {
            // A new first number keeps a connection that reuses its ports from looking like a retransmission.
            int first = ++connections * FIRST_SEQUENCE_STEP;
            nextSequence.put(List.of(from, to), first);
            nextSequence.put(List.of(to, from), first);
            writeSegment(captured.timeNanos(), from, to, SYN, new byte[0]);
            writeSegment(captured.timeNanos(), to, from, SYN | ACK, new byte[0]);
            writeSegment(captured.timeNanos(), from, to, ACK, new byte[0]);
        }
        for (int at = 0; at < data.length; at += MAX_SEGMENT) {
            byte[] segment = Arrays.copyOfRange(data, at, Math.min(data.length, at + MAX_SEGMENT));
            writeSegment(captured.timeNanos(), from, to, PUSH | ACK, segment);
        }
    }

    private void writeSegment(long timeNanos, Peer from, Peer to, int flags, byte[] payload) {
        int sequence = nextSequence.getOrDefault(List.of(from, to), 0);
        boolean syn = (flags & SYN) != 0;
        nextSequence.put(List.of(from, to), sequence + (syn ? 1 : payload.length));
        int header = TCP_HEADER + (syn ? Integer.BYTES : 0);
        ByteBuffer tcp = ByteBuffer.allocate(header + payload.length)
                .putChar((char) from.port())
                .putChar((char) to.port())
                .putInt(sequence)
                .putInt((flags & ACK) == 0 ? 0 : nextSequence.getOrDefault(List.of(to, from), 0))
                .put((byte) ((header / Integer.BYTES) << 4))
                .put((byte) flags)
                .putChar(LARGEST_WINDOW)
                .putInt(0);
        if (syn) {
            // Acknowledgements appear only on frames the other way, so a smaller window would look full.
            tcp.putInt(LARGEST_WINDOW_SCALE_OPTION);
        }
        writeIp(timeNanos, from.gid(), to.gid(), TCP, tcp.put(payload));
    }

    private void writeIp(long timeNanos, Gid from, Gid to, int protocol, ByteBuffer body) {
        boolean ipv4 = to.isIpv4();
        int length = ETHERNET_HEADER + (ipv4 ? IPV4_HEADER : IPV6_HEADER) + body.capacity();
        long micros = epochMicros + timeNanos / 1000;
        ByteBuffer record = ByteBuffer.allocate(RECORD_HEADER + length);
        record.putInt((int) (micros / 1_000_000)).putInt((int) (micros % 1_000_000));
        record.putInt(length).putInt(length);
        record.putChar(LOCAL_MAC_PREFIX).putInt((int) to.low());
        record.putChar(LOCAL_MAC_PREFIX).putInt((int) from.low());
        if (ipv4) {
            putIpv4(record.putChar(ETHERTYPE_IPV4), from, to, protocol, body.capacity());
        } else {
            putIpv6(record.putChar(ETHERTYPE_IPV6), from, to, protocol, body.capacity());
        }
        // The checksum also covers the protocol, the length and the two addresses, which end either IP header.
        int start = record.position();
        int addresses = start - 2 * (ipv4 ? IPV4_ADDRESS : IPV6_ADDRESS);
        record.put(body.clear());
        long sum = InternetChecksum.sum(record, addresses, record.capacity()) + protocol + body.capacity();
        if (protocol == TCP) {
            record.putChar(start + TCP_CHECKSUM, InternetChecksum.of(sum));
        } else {
            record.putChar(start + UDP_CHECKSUM, InternetChecksum.ofUdp(sum));
        }
        write(record);
    }

    private static void putIpv4(ByteBuffer record, Gid from, Gid to, int protocol, int bodyBytes) {
        int start = record.position();
        record.putInt(IPV4_VERSION_AND_SIZE | (IPV4_HEADER + bodyBytes)).putInt(DONT_FRAGMENT);
        record.put(HOP_LIMIT).put((byte) protocol).putChar((char) 0);
        record.putInt((int) from.low()).putInt((int) to.low());
        long sum = InternetChecksum.sum(record, start, record.position());
        record.putChar(start + IPV4_CHECKSUM, InternetChecksum.of(sum));
    }

    private static void putIpv6(ByteBuffer record, Gid from, Gid to, int protocol, int bodyBytes) {
        record.putInt(IPV6_VERSION)
                .putChar((char) bodyBytes)
                .put((byte) protocol)
                .put(HOP_LIMIT);
        record.put(from.toBytes()).put(to.toBytes());
    }

    @SuppressWarnings("ByteBufferBackingArray") // each record is allocated whole
    private void write(ByteBuffer record) {
        try {
            out.write(record.array());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        try {
            out.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
