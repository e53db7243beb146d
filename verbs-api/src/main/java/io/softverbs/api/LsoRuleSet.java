package io.softverbs.api;

/**
 * The name of a way to edit the header of a {@linkplain SendRequest#largeSend large send}. A name and version mean the
 * same bytes on every queue pair type and transport.
 *
 * <p>A payload of L bytes becomes N = max(1, ceil(L / mss)) sends. Send i, from 0, is a copy of the header followed by
 * the p payload bytes from offset i * mss, where p is mss in all but the last. Fields are big-endian.
 *
 * <p>A TCP or UDP header starts with Ethernet, with or without one VLAN tag, and ends with the TCP or UDP header. The
 * lengths and checksums in it are ignored. The edits are these, and all else, options included, is copied:
 *
 * <table class="striped">
 * <caption>Edits to send i</caption>
 * <tr><th>Field<th>Value
 * <tr><td>IPv4 total length<td>IP header + TCP or UDP header + p
 * <tr><td>IPv6 payload length<td>extension headers + TCP or UDP header + p
 * <tr><td>IPv4 identification<td>the header's + i, modulo 2^16; unchanged in {@link #TCP_IPV4_FIXED_ID}
 * <tr><td>IPv4 header checksum<td>computed afresh
 * <tr><td>TCP sequence number<td>the header's + i * mss, modulo 2^32
 * <tr><td>TCP FIN and PSH<td>cleared in all but the last
 * <tr><td>TCP CWR<td>cleared in all but the first
 * <tr><td>UDP length<td>8 + p
 * <tr><td>TCP or UDP checksum<td>computed afresh over the pseudo-header and the segment; a UDP result of 0 is 0xFFFF
 * </table>
 *
 * <p>A post is refused with EINVAL if the header does not match the rule set, is an IP fragment, has SYN, RST or URG
 * set, or would give an IP length over 65,535.
 *
 * @param name the name, such as {@code tcp-ipv4}
 * @param version the version; any change to the bytes makes a new one
 */
public record LsoRuleSet(String name, int version) {
    /** Copies any header unchanged. */
    public static final LsoRuleSet REPLICATE = new LsoRuleSet("replicate", 1);
    /** TCP over IPv4. */
    public static final LsoRuleSet TCP_IPV4 = new LsoRuleSet("tcp-ipv4", 1);
    /** TCP over IPv4, with the same identification in every segment. */
    public static final LsoRuleSet TCP_IPV4_FIXED_ID = new LsoRuleSet("tcp-ipv4-fixed-id", 1);
    /** TCP over IPv6. */
    public static final LsoRuleSet TCP_IPV6 = new LsoRuleSet("tcp-ipv6", 1);
    /** UDP over IPv4; each segment is a whole datagram. */
    public static final LsoRuleSet UDP_IPV4 = new LsoRuleSet("udp-ipv4", 1);
    /** UDP over IPv6; each segment is a whole datagram. */
    public static final LsoRuleSet UDP_IPV6 = new LsoRuleSet("udp-ipv6", 1);

    @Override
    public String toString() {
        return name + " v" + version;
    }
}
