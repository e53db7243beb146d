package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Reads the UDP and TCP packets of a capture of Ethernet frames. */
public final class Pcap {
    private static final int MAGIC = 0xA1B2C3D4;
    private static final int ETHERNET = 1;
    private static final int ETHERNET_BYTES = 14;
    private static final int TCP = 6;
    private static final int UDP = 17;

    private Pcap() {}

    /**
     * A UDP datagram or a TCP segment.
     *
     * @param identification that of the IPv4 header, or 0 over IPv6
     * @param sequence that of the TCP header, or 0 for UDP
     * @param payload what follows the UDP or TCP header; a RoCE packet ends with its ICRC
     */
    public record Packet(boolean tcp, Peer source, Peer destination, int identification, int sequence, byte[] payload) {
        public boolean isRoce() {
            return !tcp && destination.port() == Peer.ROCE_PORT;
        }
    }

    /** Returns the packets of one of the project's captures, such as {@code roce-rping}. */
    public static List<Packet> load(String name) {
        try (InputStream in = Pcap.class.getResourceAsStream("/captures/" + name + ".pcap")) {
            return parse(Objects.requireNonNull(in, name).readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the RoCE packets of one of the project's captures. */
    public static List<Packet> roce(String name) {
        return load(name).stream().filter(Packet::isRoce).toList();
    }

    /** Returns the names of the captures that hold RoCE packets. */
    public static List<String> roceCaptures() {
        return List.of(
                "roce-rc-pingpong",
                "roce-rc-pingpong-ipv6",
                "roce-uc-pingpong",
                "roce-ud-pingpong",
                "roce-rping",
                "roce-cm-reject",
                "roce-udaddy",
                "roce-atomic-fetch-add",
                "roce-atomic-compare-swap");
    }

    /** Returns what each end of a TCP connection sent, without resent bytes, in the order that the ends first appear. */
    public static List<byte[]> streams(List<Packet> packets) {
        Map<List<Peer>, ByteArrayOutputStream> streams = new LinkedHashMap<>();
        Map<List<Peer>, Integer> firstSequence = new HashMap<>();
        for (Packet packet : packets) {
            if (!packet.tcp()) {
                continue;
            }
            List<Peer> direction = List.of(packet.source(), packet.destination());
            ByteArrayOutputStream stream = streams.computeIfAbsent(direction, key -> new ByteArrayOutputStream());
            if (packet.payload().length > 0) {
                int known = firstSequence.computeIfAbsent(direction, key -> packet.sequence())
                        + stream.size()
                        - packet.sequence();
                if (known < 0) {
                    throw new IllegalArgumentException(
                            "the capture lacks " + -known + " bytes from " + packet.source());
                }
                if (known < packet.payload().length) {
                    stream.write(packet.payload(), known, packet.payload().length - known);
                }
            }
        }
        return streams.values().stream().map(ByteArrayOutputStream::toByteArray).toList();
    }

    /** Returns the packets in the bytes of a pcap file. */
    public static List<Packet> parse(byte[] bytes) {
        ByteBuffer file = ByteBuffer.wrap(bytes);
        file.order(file.getInt(0) == MAGIC ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
        if (file.getInt(0) != MAGIC || file.getInt(20) != ETHERNET) {
            throw new IllegalArgumentException("not a pcap file of Ethernet frames");
        }
        List<Packet> packets = new ArrayList<>();
        for (int at = 24; at < bytes.length; at += 16 + file.getInt(at + 8)) {
            addFrame(file.slice(at + 16, file.getInt(at + 8)), packets);
        }
        return packets;
    }

    private static void addFrame(ByteBuffer frame, List<Packet> packets) {
        int type = frame.getChar(12);
        ByteBuffer ip = frame.slice(ETHERNET_BYTES, frame.limit() - ETHERNET_BYTES);
        if (type == 0x0800) {
            int header = (ip.get(0) & 0xF) * 4;
            ByteBuffer body = ip.slice(header, ip.getChar(2) - header);
            addBody(ip.get(9), ipv4(ip.getInt(12)), ipv4(ip.getInt(16)), ip.getChar(4), body, packets);
        } else if (type == 0x86DD) {
            Gid source = new Gid(ip.getLong(8), ip.getLong(16));
            Gid destination = new Gid(ip.getLong(24), ip.getLong(32));
            addBody(ip.get(6), source, destination, 0, ip.slice(40, ip.getChar(4)), packets);
        }
    }

    private static void addBody(
            int protocol, Gid source, Gid destination, int identification, ByteBuffer body, List<Packet> packets) {
        if (protocol != TCP && protocol != UDP) {
            return;
        }
        boolean tcp = protocol == TCP;
        int header = tcp ? (body.get(12) >> 4 & 0xF) * 4 : 8;
        byte[] payload = new byte[body.limit() - header];
        body.get(header, payload);
        packets.add(new Packet(
                tcp,
                new Peer(source, body.getChar(0)),
                new Peer(destination, body.getChar(2)),
                identification,
                tcp ? body.getInt(4) : 0,
                payload));
    }

    private static Gid ipv4(int address) {
        return new Gid(0, 0xFFFFL << 32 | Integer.toUnsignedLong(address));
    }
}
