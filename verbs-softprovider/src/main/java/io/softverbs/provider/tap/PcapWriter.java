package io.softverbs.provider.tap;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.Peer;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Writes frames as a pcap file of Ethernet. The headers below RoCE and MPA are made up: every RoCE packet goes to port
 * 4791, where Wireshark looks for it, and every MPA frame is a TCP segment of its own.
 */
public final class PcapWriter implements Consumer<Frame>, AutoCloseable {
    private static final int RECORD_HEADER = 16;
    private static final int ETHERNET = 14;
    private static final int UDP_HEADER = 8;
    private static final int TCP_HEADER = 20;
    private static final int TCP = 6;
    private static final int UDP = 17;
    private static final int SYN = 0x02;
    private static final int PUSH = 0x08;
    private static final int ACK = 0x10;
    private static final int MAX_IP_LENGTH = 0xFFFF;
    private static final int MAX_SEGMENT = MAX_IP_LENGTH - 20 - TCP_HEADER;
    private static final int MAX_DIRECTIONS = 1 << 17;

    private final OutputStream out;
    private final long epochMicros;
    private final Icrc icrc = new Icrc();
    private final Map<List<Peer>, Integer> nextSequence = new LinkedHashMap<>();
    private int connections;

    /** Starts a capture whose time 0 is that many microseconds after 1970. Each record is one write. */
    public PcapWriter(OutputStream out, long epochMicros) {
        this.out = out;
        this.epochMicros = epochMicros;
        write(ByteBuffer.allocate(24)
                .putInt(0xA1B2C3D4)
                .putInt(0x00020004)
                .putLong(0)
                .putInt(1 << 18)
                .putInt(1));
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
    public void accept(Frame frame) {
        if (!frame.isOutgoing() && !frame.fate().arrives()) {
            return;
        }
        if (frame.headers().iwarp()) {
            writeTcp(frame);
        } else {
            writeUdp(frame);
        }
    }

    private void writeUdp(Frame frame) {
        Peer to = new Peer(frame.destination(), Peer.ROCE_PORT);
        // A loopback device with an IPv4 GID can send to an IPv6 group.
        Peer from = to.gid().isIpv4() || !frame.source().isIpv4()
                ? frame.from()
                : new Peer(
                        new Gid(0xFE80L << 48, frame.source().low()),
                        frame.from().port());
        byte[] packet = frame.data();
        ByteBuffer udp = ByteBuffer.allocate(UDP_HEADER + packet.length + Icrc.BYTES);
        udp.putInt(from.port() << 16 | to.port()).putInt(udp.capacity() << 16).put(packet);
        if (packet.length >= Icrc.MIN_PACKET) {
            icrc.append(udp, UDP_HEADER, packet.length, from, to, 0);
        }
        writeIp(frame.timeNanos(), from.gid(), to.gid(), UDP, udp);
    }

    private void writeTcp(Frame frame) {
        Peer from = frame.from();
        Peer to = frame.to();
        byte[] data = frame.data();
        if (!nextSequence.containsKey(List.of(from, to)) || MpaFramer.isRequest(frame)) {
            // A new first number keeps a connection that reuses its ports from looking like a retransmission.
            int first = ++connections * 0x3C6EF35F;
            nextSequence.put(List.of(from, to), first);
            nextSequence.put(List.of(to, from), first);
            writeSegment(frame.timeNanos(), from, to, SYN, new byte[0]);
            writeSegment(frame.timeNanos(), to, from, SYN | ACK, new byte[0]);
            writeSegment(frame.timeNanos(), from, to, ACK, new byte[0]);
        }
        for (int at = 0; at < data.length; at += MAX_SEGMENT) {
            byte[] segment = Arrays.copyOfRange(data, at, Math.min(data.length, at + MAX_SEGMENT));
            writeSegment(frame.timeNanos(), from, to, PUSH | ACK, segment);
        }
        while (nextSequence.size() > MAX_DIRECTIONS) {
            nextSequence.remove(nextSequence.keySet().iterator().next());
        }
    }

    private void writeSegment(long timeNanos, Peer from, Peer to, int flags, byte[] payload) {
        int sequence = nextSequence.getOrDefault(List.of(from, to), 0);
        boolean syn = (flags & SYN) != 0;
        nextSequence.put(List.of(from, to), sequence + (syn ? 1 : payload.length));
        int header = TCP_HEADER + (syn ? 4 : 0);
        ByteBuffer tcp = ByteBuffer.allocate(header + payload.length)
                .putInt(from.port() << 16 | to.port())
                .putInt(sequence)
                .putInt((flags & ACK) == 0 ? 0 : nextSequence.getOrDefault(List.of(to, from), 0))
                .putInt(header << 26 | flags << 16 | 0xFFFF)
                .putInt(0);
        if (syn) {
            // The largest window scale, since acknowledgements appear only with frames the other way.
            tcp.putInt(0x0103030E);
        }
        writeIp(timeNanos, from.gid(), to.gid(), TCP, tcp.put(payload));
    }

    private void writeIp(long timeNanos, Gid from, Gid to, int protocol, ByteBuffer body) {
        boolean ipv4 = to.isIpv4();
        int length = ETHERNET + (ipv4 ? 20 : 40) + body.capacity();
        long micros = epochMicros + timeNanos / 1000;
        ByteBuffer record = ByteBuffer.allocate(RECORD_HEADER + length);
        record.putInt((int) (micros / 1_000_000))
                .putInt((int) (micros % 1_000_000))
                .putInt(length)
                .putInt(length);
        record.putChar((char) 0x0200)
                .putInt((int) to.low())
                .putChar((char) 0x0200)
                .putInt((int) from.low());
        record.putChar((char) (ipv4 ? 0x0800 : 0x86DD));
        int ip = record.position();
        if (ipv4) {
            record.putInt(0x45000000 | length - ETHERNET).putInt(0x4000).putInt(64 << 24 | protocol << 16);
            record.putInt((int) from.low()).putInt((int) to.low());
            record.putChar(ip + 10, checksum(sum(record, ip, record.position())));
        } else {
            record.putInt(0x60000000).putInt(body.capacity() << 16 | protocol << 8 | 64);
            record.put(from.toBytes()).put(to.toBytes());
        }
        int start = record.position();
        record.put(body.clear());
        long sum = sum(record, start - (ipv4 ? 8 : 32), record.capacity()) + protocol + body.capacity();
        write(record.putChar(start + (protocol == TCP ? 16 : 6), checksum(sum)));
    }

    private static long sum(ByteBuffer bytes, int from, int to) {
        long sum = 0;
        for (int at = from; at < to; at += 2) {
            sum += at + 1 < to ? bytes.getChar(at) : (bytes.get(at) & 0xFF) << 8;
        }
        return sum;
    }

    /** Never 0, which in UDP would mean that there is none. */
    private static char checksum(long sum) {
        return (char) (0xFFFF - sum % 0xFFFF);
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
