package io.softverbs.provider.lso;

import static io.softverbs.provider.link.InternetChecksum.sum;

import io.softverbs.api.LsoRuleSet;
import io.softverbs.provider.SegmentEditor;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.link.InternetChecksum;
import java.nio.ByteBuffer;

/** The built-in rule sets for TCP and UDP in Ethernet frames, as {@link LsoRuleSet} specifies them. */
final class FrameEditor implements SegmentEditor {
    static final int TCP = 6;
    static final int UDP = 17;

    private static final int ETHERNET_BYTES = 14;
    private static final int VLAN_BYTES = 4;
    private static final int IPV4_BYTES = 20;
    private static final int IPV6_BYTES = 40;
    private static final int TCP_BYTES = 20;
    private static final int UDP_BYTES = 8;
    private static final int MAX_IP_LENGTH = 0xFFFF;

    private static final int HOP_BY_HOP = 0;
    private static final int ROUTING = 43;
    private static final int FRAGMENT = 44;
    private static final int DESTINATION_OPTIONS = 60;

    private static final int TCP_FLAGS = 13;
    private static final int FIN_PSH = 0x09;
    private static final int SYN_RST_URG = 0x26;
    private static final int CWR = 0x80;

    private final int version;
    private final int protocol;
    /** Whether each segment gets the next IPv4 identification. */
    private final boolean countsId;
    // The payload is summed through this. Only edit uses it, and that runs under the engine's lock.
    private final byte[] chunk = new byte[2048];
    private final ByteBuffer chunkView = ByteBuffer.wrap(chunk);

    FrameEditor(int version, int protocol, boolean countsId) {
        this.version = version;
        this.protocol = protocol;
        this.countsId = countsId;
    }

    @Override
    public void check(ByteBuffer header, int mss, long payloadLength) {
        int ip = findIp(header);
        int transport = findTransport(header, ip);
        require(header, transport + (protocol == TCP ? TCP_BYTES : UDP_BYTES), protocol == TCP ? "TCP" : "UDP");
        int length = protocol == TCP ? ((header.get(transport + 12) >> 4) & 0xF) * 4 : UDP_BYTES;
        if (transport + length != header.limit()) {
            throw new IllegalArgumentException("the header has " + header.limit() + " bytes, but its "
                    + (protocol == TCP ? "TCP" : "UDP") + " header ends at byte " + (transport + length));
        }
        if (protocol == TCP && (header.get(transport + TCP_FLAGS) & SYN_RST_URG) != 0) {
            throw new IllegalArgumentException("the TCP header has SYN, RST or URG set");
        }
        long ipLength = ipLength(header, ip) + Math.min(mss, payloadLength);
        if (ipLength > MAX_IP_LENGTH) {
            throw new IllegalArgumentException(
                    "mss " + mss + " gives an IP length of " + ipLength + ", over the limit of " + MAX_IP_LENGTH);
        }
    }

    private int ipLength(ByteBuffer header, int ip) {
        return header.limit() - ip - (version == 4 ? 0 : IPV6_BYTES);
    }

    /** Returns where the IP header starts, after the Ethernet header and any VLAN tag. */
    private int findIp(ByteBuffer header) {
        require(header, ETHERNET_BYTES, "Ethernet");
        int ip = header.getChar(ETHERNET_BYTES - 2) == 0x8100 ? ETHERNET_BYTES + VLAN_BYTES : ETHERNET_BYTES;
        require(header, ip + (version == 4 ? IPV4_BYTES : IPV6_BYTES), "IP");
        int etherType = header.getChar(ip - 2);
        int found = (header.get(ip) >> 4) & 0xF;
        if (etherType != (version == 4 ? 0x0800 : 0x86DD) || found != version) {
            throw new IllegalArgumentException("the header has EtherType " + Hex.of(etherType) + " and IP version "
                    + found + ", which is not IPv" + version);
        }
        return ip;
    }

    /** Returns where the TCP or UDP header starts, after any IPv4 options or IPv6 extension headers. */
    private int findTransport(ByteBuffer header, int ip) {
        int next = header.get(ip + (version == 4 ? 9 : 6)) & 0xFF;
        int at = ip + (version == 4 ? (header.get(ip) & 0xF) * 4 : IPV6_BYTES);
        if (at < ip + IPV4_BYTES) {
            throw new IllegalArgumentException("the IPv4 header length is " + (at - ip) + "; the least is 20");
        }
        while (version == 6 && (next == HOP_BY_HOP || next == ROUTING || next == DESTINATION_OPTIONS)) {
            require(header, at + 8, "IPv6 extension");
            if (next == ROUTING && header.get(at + 3) != 0) {
                throw new IllegalArgumentException(
                        "the routing header has segments left, so the checksum's destination is not in the IPv6 header");
            }
            next = header.get(at) & 0xFF;
            at += 8 + 8 * (header.get(at + 1) & 0xFF);
        }
        if (version == 4 ? (header.getChar(ip + 6) & 0x3FFF) != 0 : next == FRAGMENT) {
            throw new IllegalArgumentException("the header is an IP fragment");
        }
        if (next != protocol) {
            throw new IllegalArgumentException("the header carries IP protocol " + next + ", not " + protocol);
        }
        return at;
    }

    private static void require(ByteBuffer header, int bytes, String part) {
        if (header.limit() < bytes) {
            throw new IllegalArgumentException(
                    "the header has " + header.limit() + " bytes, but its " + part + " header needs " + bytes);
        }
    }

    @Override
    public void edit(ByteBuffer header, Segment segment) {
        int ip = findIp(header);
        int transport = findTransport(header, ip);
        header.putChar(ip + (version == 4 ? 2 : 4), (char) (ipLength(header, ip) + segment.length()));
        if (version == 4) {
            if (countsId) {
                header.putChar(ip + 4, (char) (header.getChar(ip + 4) + segment.index()));
            }
            header.putChar(ip + 10, (char) 0);
            header.putChar(ip + 10, InternetChecksum.of(sum(header, ip, transport)));
        }
        int length = header.limit() - transport + segment.length();
        if (protocol == TCP) {
            header.putInt(transport + 4, header.getInt(transport + 4) + (int) segment.offset());
            int cleared = (segment.index() > 0 ? CWR : 0) | (segment.index() < segment.count() - 1 ? FIN_PSH : 0);
            header.put(transport + TCP_FLAGS, (byte) (header.get(transport + TCP_FLAGS) & ~cleared));
        } else {
            header.putChar(transport + 4, (char) length);
        }
        int field = transport + (protocol == TCP ? 16 : 6);
        header.putChar(field, (char) 0);
        long addresses = version == 4 ? sum(header, ip + 12, ip + IPV4_BYTES) : sum(header, ip + 8, ip + IPV6_BYTES);
        long sum = addresses + protocol + length + sum(header, transport, header.limit()) + sumOfPayload(segment);
        header.putChar(field, protocol == UDP ? InternetChecksum.ofUdp(sum) : InternetChecksum.of(sum));
    }

    private long sumOfPayload(Segment segment) {
        long sum = 0;
        for (int from = 0; from < segment.length(); from += chunk.length) {
            int count = Math.min(chunk.length, segment.length() - from);
            segment.readPayload(from, chunk, 0, count);
            sum += sum(chunkView, 0, count);
        }
        return sum;
    }
}
