package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * RoCEv2's invariant CRC, which covers a packet and those fields of its IP and UDP headers that routers leave alone.
 * A packet here runs from the BTH to the end of the padding, and its ICRC lies right behind it. The IPv4 header is
 * taken to have no options and the DF flag set. An instance allocates nothing and serves one thread at a time,
 * which must have the packet to itself: the BTH is changed for a moment.
 */
public final class Icrc {
    public static final int BYTES = 4;

    /** The shortest packet: a BTH. */
    public static final int MIN_PACKET = 12;

    /** The BTH's fifth byte, within its first eight. Switches set its congestion bits, so it counts as all ones. */
    private static final long VARIANT_BYTE = 0xFFL << 24;

    /** Where the IP header starts: after eight bytes of ones, which stand for InfiniBand's local route header. */
    private static final int IP = 8;

    private static final int IPV4_BYTES = 20;
    private static final int IPV6_BYTES = 40;
    private static final int UDP_BYTES = 8;
    private static final int UDP_PROTOCOL = 17;
    private static final int IDENTIFICATION = 4;
    private static final int DONT_FRAGMENT = 0x4000;

    // Polynomials are bit-reversed, as in the CRC's register.
    private static final int POLYNOMIAL = 0xEDB88320;
    private static final int ONE = 0x80000000;

    /** Entry n, multiplied into a CRC register, takes back the last n zero bytes that went through it. */
    private static final int[] REWIND = rewindTable(IPV4_BYTES + UDP_BYTES + PacketLink.MAX_PACKET);

    /** Entry n is what n as the low byte of the identification adds to the CRC of the IPv4 and UDP headers. */
    private static final int[] IDENTIFICATION_TERMS = identificationTerms();

    private static final int KNOWN_LENGTHS = 16;

    private final CRC32 crc = new CRC32();
    private final ByteBuffer masked = ByteBuffer.allocate(IP + IPV6_BYTES + UDP_BYTES);

    // The CRCs of the latest headers between two ends. Those of a run's packets differ only in the low byte of the
    // identification. Several lengths are kept, since acknowledgements and data take turns.
    private final int[] knownLengths = new int[KNOWN_LENGTHS];
    private final int[] knownCrcs = new int[KNOWN_LENGTHS];
    private @Nullable Peer knownSource;
    private @Nullable Peer knownDestination;
    private int knownHighByte;

    /**
     * Stores a packet's ICRC behind it. The buffer is big-endian, and keeps its position and limit.
     *
     * @param identification that of the IPv4 header; IPv6 has none
     */
    public void append(ByteBuffer buffer, int offset, int length, Peer source, Peer destination, int identification) {
        int icrc = compute(buffer, offset, length, source, destination, identification);
        buffer.putInt(offset + length, Integer.reverseBytes(icrc));
    }

    /** Checks all 32 bits of the ICRC behind a packet whose IPv4 identification is known. */
    public boolean matches(
            ByteBuffer buffer, int offset, int length, Peer source, Peer destination, int identification) {
        return difference(buffer, offset, length, source, destination, identification) == 0;
    }

    /**
     * Checks the ICRC behind a packet from a UDP socket, which hides the IPv4 identification. It passes if some
     * identification fits, which leaves 16 bits of the check over IPv4 and all 32 over IPv6.
     *
     * @param length at most {@link PacketLink#MAX_PACKET}
     * @param likely the identification to try first; it affects only the speed
     */
    public boolean matchesAny(ByteBuffer buffer, int offset, int length, Peer source, Peer destination, int likely) {
        int difference = difference(buffer, offset, length, source, destination, likely);
        if (difference == 0 || !source.gid().isIpv4()) {
            return difference == 0;
        }
        // A CRC is linear: wound back to the identification, a difference that it alone caused fits its two bytes.
        return multiply(difference, REWIND[IPV4_BYTES - IDENTIFICATION + UDP_BYTES + length]) >>> 16 == 0;
    }

    private int difference(
            ByteBuffer buffer, int offset, int length, Peer source, Peer destination, int identification) {
        return compute(buffer, offset, length, source, destination, identification)
                ^ Integer.reverseBytes(buffer.getInt(offset + length));
    }

    private int compute(ByteBuffer buffer, int offset, int length, Peer source, Peer destination, int identification) {
        // A CRC32 cannot be resumed, but adding the headers' CRC to the next four bytes comes to the same.
        long headers = Integer.reverseBytes(ofHeaders(length, source, destination, identification));
        long bth = buffer.getLong(offset);
        buffer.putLong(offset, (bth ^ (headers << Integer.SIZE)) | VARIANT_BYTE);
        int position = buffer.position();
        int limit = buffer.limit();
        crc.reset();
        crc.update(buffer.limit(offset + length).position(offset));
        buffer.limit(limit).position(position).putLong(offset, bth);
        return (int) crc.getValue();
    }

    @SuppressWarnings("ReferenceEquality") // a miss only costs time
    private int ofHeaders(int length, Peer source, Peer destination, int identification) {
        boolean ipv4 = source.gid().isIpv4();
        int highByte = identification & 0xFF00;
        if (source != knownSource || destination != knownDestination || highByte != knownHighByte) {
            knownSource = source;
            knownDestination = destination;
            knownHighByte = highByte;
            Arrays.fill(knownLengths, -1);
        }
        int slot = (length / Integer.BYTES) & (KNOWN_LENGTHS - 1);
        if (knownLengths[slot] != length) {
            int udpLength = UDP_BYTES + length + BYTES;
            masked.putLong(0, -1);
            int udp = ipv4
                    ? putIpv4(source.gid(), destination.gid(), udpLength, highByte)
                    : putIpv6(source.gid(), destination.gid(), udpLength);
            masked.putInt(udp, (source.port() << 16) | destination.port());
            masked.putInt(udp + 4, (udpLength << 16) | 0xFFFF);
            crc.reset();
            crc.update(masked.array(), 0, udp + UDP_BYTES);
            knownLengths[slot] = length;
            knownCrcs[slot] = (int) crc.getValue();
        }
        return knownCrcs[slot] ^ (ipv4 ? IDENTIFICATION_TERMS[identification & 0xFF] : 0);
    }

    /** Writes the header with type of service, time to live and checksum as ones, and returns where it ends. */
    private int putIpv4(Gid source, Gid destination, int udpLength, int identification) {
        masked.putInt(IP, 0x45FF0000 | (IPV4_BYTES + udpLength));
        masked.putInt(IP + IDENTIFICATION, (identification << 16) | DONT_FRAGMENT);
        masked.putInt(IP + 8, 0xFF00FFFF | (UDP_PROTOCOL << 16));
        masked.putInt(IP + 12, (int) source.low());
        masked.putInt(IP + 16, (int) destination.low());
        return IP + IPV4_BYTES;
    }

    /** Writes the header with traffic class, flow label and hop limit as ones, and returns where it ends. */
    private int putIpv6(Gid source, Gid destination, int udpLength) {
        masked.putInt(IP, 0x6FFFFFFF);
        masked.putInt(IP + 4, (udpLength << 16) | (UDP_PROTOCOL << 8) | 0xFF);
        masked.putLong(IP + 8, source.high()).putLong(IP + 16, source.low());
        masked.putLong(IP + 24, destination.high()).putLong(IP + 32, destination.low());
        return IP + IPV6_BYTES;
    }

    /** Multiplies two polynomials modulo that of the CRC. */
    private static int multiply(int a, int b) {
        int product = 0;
        for (; a != 0; a <<= 1) {
            product ^= a < 0 ? b : 0;
            b = (b >>> 1) ^ ((b & 1) == 0 ? 0 : POLYNOMIAL);
        }
        return product;
    }

    private static int[] identificationTerms() {
        int[] terms = new int[256];
        byte[] tail = new byte[IPV4_BYTES - IDENTIFICATION - 1 + UDP_BYTES];
        CRC32 crc = new CRC32();
        crc.update(tail);
        int ofZeros = (int) crc.getValue();
        for (int i = 0; i < terms.length; i++) {
            tail[0] = (byte) i;
            crc.reset();
            crc.update(tail);
            terms[i] = (int) crc.getValue() ^ ofZeros;
        }
        return terms;
    }

    private static int[] rewindTable(int bytes) {
        int[] table = new int[bytes + 1];
        int power = ONE;
        for (int i = 0; i < table.length; i++) {
            table[i] = power;
            for (int bit = 0; bit < 8; bit++) {
                power = power < 0 ? ((power ^ POLYNOMIAL) << 1) | 1 : power << 1;
            }
        }
        return table;
    }
}
