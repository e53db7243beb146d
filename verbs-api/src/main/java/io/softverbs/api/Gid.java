package io.softverbs.api;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The 128-bit address of a port or a multicast group ({@code ibv_gid}). On RoCEv2 it is an IP address, with IPv4 mapped
 * as {@code ::ffff:a.b.c.d}.
 *
 * @param high the first eight bytes, big-endian
 * @param low the last eight bytes, big-endian
 */
public record Gid(long high, long low) {
    private static final long IPV4_PREFIX = 0xFFFFL << 32;

    /** Returns the GID of an IP address. */
    public static Gid of(InetAddress address) {
        ByteBuffer bytes = ByteBuffer.wrap(address.getAddress());
        return bytes.capacity() == 4
                ? new Gid(0, IPV4_PREFIX | Integer.toUnsignedLong(bytes.getInt()))
                : of(bytes.array());
    }

    /** Returns the GID of 16 bytes in wire order. */
    public static Gid of(byte[] bytes) {
        if (bytes.length != 16) {
            throw new VerbsException(Errno.EINVAL, "a GID has 16 bytes, not " + bytes.length);
        }
        ByteBuffer buffer = ByteBuffer.wrap(bytes);
        return new Gid(buffer.getLong(0), buffer.getLong(8));
    }

    /** Reads an IPv4 or IPv6 literal, such as {@link #toString} gives. It never looks up a name. */
    public static Gid parse(String text) {
        boolean ipv6 = text.indexOf(':') >= 0;
        Gid gid;
        try {
            // In brackets the JDK takes a literal or fails.
            gid = of(InetAddress.getByName(ipv6 ? "[" + text + "]" : "[::ffff:" + text + "]"));
        } catch (UnknownHostException | IllegalArgumentException e) {
            throw notAnAddress(text);
        }
        // A word such as "cafe" or "4791" would pass for the last group of an IPv6 address.
        if (!ipv6 && !gid.isIpv4()) {
            throw notAnAddress(text);
        }
        return gid;
    }

    private static VerbsException notAnAddress(String text) {
        return new VerbsException(Errno.EINVAL, "'" + text + "' is not an IPv4 or IPv6 address");
    }

    /** Returns the 16 bytes in wire order. */
    public byte[] toBytes() {
        return ByteBuffer.allocate(16).putLong(high).putLong(low).array();
    }

    /** Returns the IP address. */
    public InetAddress toInetAddress() {
        try {
            return InetAddress.getByAddress(toBytes());
        } catch (UnknownHostException e) {
            throw new AssertionError("16 bytes are always an address", e);
        }
    }

    /** Returns whether this maps an IPv4 address. */
    public boolean isIpv4() {
        return high == 0 && (low & ~0xFFFFFFFFL) == IPV4_PREFIX;
    }

    /** Returns whether this names a group: ff00::/8, or mapped 224.0.0.0/4. */
    public boolean isMulticast() {
        return isIpv4() ? (low >>> 28 & 0xF) == 0xE : high >>> 56 == 0xFF;
    }

    // Written out because the generated forms cost a fresh JVM tens of milliseconds to link.
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Gid gid && high == gid.high && low == gid.low;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(high * 31 + low);
    }

    @Override
    public String toString() {
        return (isIpv4() ? "::ffff:" : "") + toInetAddress().getHostAddress();
    }
}
