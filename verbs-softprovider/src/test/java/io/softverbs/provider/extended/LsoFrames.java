package io.softverbs.provider.extended;

import io.softverbs.api.LsoRuleSet;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Builds the messages of a rule set from scratch, field by field. It shares no code with the device. */
final class LsoFrames {
    static final List<LsoRuleSet> RULE_SETS = List.of(
            LsoRuleSet.REPLICATE,
            LsoRuleSet.TCP_IPV4,
            LsoRuleSet.TCP_IPV4_FIXED_ID,
            LsoRuleSet.TCP_IPV6,
            LsoRuleSet.UDP_IPV4,
            LsoRuleSet.UDP_IPV6);
    static final int MAX_HEADER = 18 + 40 + 24 + 60;

    private static final int FIN = 0x01;
    private static final int PSH = 0x08;
    private static final int ACK = 0x10;
    private static final int ECE = 0x40;
    private static final int CWR = 0x80;

    private final LsoRuleSet ruleSet;
    private final Random random;
    private final boolean ipv4;
    private final boolean tcp;
    private final byte[] link;
    private final byte[] addresses;
    private final byte[] ipOptions;
    private final byte[] ports;
    private final byte[] tcpOptions;
    private final int id;
    private final int sequence;
    private final int flags;

    /** Draws a header with a VLAN tag and options at random, or with neither. */
    LsoFrames(LsoRuleSet ruleSet, Random random, boolean plain) {
        this.ruleSet = ruleSet;
        this.random = random;
        ipv4 = ruleSet.name().contains("ipv4");
        tcp = ruleSet.name().startsWith("tcp");
        byte[] tag = plain || random.nextBoolean() ? new byte[0] : join(word(0x8100), bytes(2));
        link = ruleSet.equals(LsoRuleSet.REPLICATE)
                ? bytes(random.nextInt(MAX_HEADER + 1))
                : join(bytes(12), tag, word(ipv4 ? 0x0800 : 0x86DD));
        addresses = bytes(ipv4 ? 8 : 32);
        ipOptions = bytes(plain ? 0 : ipv4 ? 4 * random.nextInt(11) : 8 * random.nextInt(4));
        ports = bytes(4);
        tcpOptions = bytes(plain ? 0 : 4 * random.nextInt(11));
        // Half the time just short of wrapping.
        id = random.nextBoolean() ? 0xFFFE : random.nextInt(0x10000);
        sequence = random.nextBoolean() ? -random.nextInt(500) : random.nextInt();
        flags = random.nextInt() & (FIN | PSH | ACK | ECE | CWR);
        if (!ipv4 && ipOptions.length > 0) {
            ipOptions[0] = (byte) protocol();
            ipOptions[1] = (byte) (ipOptions.length / 8 - 1);
        }
    }

    /** Returns the header to post, with nonsense in its lengths and checksums. */
    byte[] template() {
        if (ruleSet.equals(LsoRuleSet.REPLICATE)) {
            return link.clone();
        }
        return join(
                link,
                ip(random.nextInt(), id, random.nextInt()),
                transport(random.nextInt(), sequence, flags, random.nextInt()));
    }

    /** Returns the messages that a payload is to become. */
    List<byte[]> cut(byte[] payload, int mss) {
        List<byte[]> messages = new ArrayList<>();
        int from = 0;
        do {
            int to = Math.min(payload.length, from + mss);
            byte[] part = Arrays.copyOfRange(payload, from, to);
            messages.add(
                    ruleSet.equals(LsoRuleSet.REPLICATE)
                            ? join(link, part)
                            : frame(messages.size(), from, to == payload.length, part));
            from = to;
        } while (from < payload.length);
        return messages;
    }

    private byte[] frame(int index, int offset, boolean last, byte[] part) {
        int kept = flags & ~(index == 0 ? 0 : CWR) & ~(last ? 0 : FIN | PSH);
        int length = (tcp ? 20 + tcpOptions.length : 8) + part.length;
        int sum = checksum(
                join(addresses, word(protocol()), word(length), transport(length, sequence + offset, kept, 0), part));
        int ipLength = (ipv4 ? 20 : 0) + ipOptions.length + length;
        int ipId = ruleSet.equals(LsoRuleSet.TCP_IPV4_FIXED_ID) ? id : id + index;
        return join(
                link,
                ip(ipLength, ipId, checksum(ip(ipLength, ipId, 0))),
                transport(length, sequence + offset, kept, sum == 0 && !tcp ? 0xFFFF : sum),
                part);
    }

    private int protocol() {
        return tcp ? 6 : 17;
    }

    private byte[] ip(int length, int identification, int checksum) {
        if (ipv4) {
            return join(
                    word(0x4502 + (ipOptions.length / 4 << 8)),
                    word(length),
                    word(identification),
                    word(0x4000),
                    word(64 << 8 | protocol()),
                    word(checksum),
                    addresses,
                    ipOptions);
        }
        int next = ipOptions.length == 0 ? protocol() : 60;
        return join(word(0x6001), word(0x2345), word(length), word(next << 8 | 64), addresses, ipOptions);
    }

    private byte[] transport(int length, int number, int bits, int checksum) {
        if (!tcp) {
            return join(ports, word(length), word(checksum));
        }
        return join(
                ports,
                word(number >>> 16),
                word(number),
                word(0x0A0B),
                word(0x0C0D),
                word(5 + tcpOptions.length / 4 << 12 | bits),
                word(0x7210),
                word(checksum),
                word(0),
                tcpOptions);
    }

    private static int checksum(byte[] bytes) {
        int sum = 0;
        for (int i = 0; i < bytes.length; i++) {
            sum += (bytes[i] & 0xFF) << (i % 2 == 0 ? 8 : 0);
            sum = sum > 0xFFFF ? sum - 0xFFFF : sum;
        }
        return 0xFFFF - sum;
    }

    private byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    private static byte[] word(int value) {
        return new byte[] {(byte) (value >> 8), (byte) value};
    }

    static byte[] join(byte[]... parts) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        for (byte[] part : parts) {
            joined.writeBytes(part);
        }
        return joined.toByteArray();
    }
}
