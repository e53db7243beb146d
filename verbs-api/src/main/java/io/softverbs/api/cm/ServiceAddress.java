package io.softverbs.api.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.PortAttributes;
import io.softverbs.api.VerbsException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Objects;

/**
 * Where an id can be reached (librdmacm's {@code sockaddr}).
 *
 * @param host the address of the device
 * @param port the port in the id's {@link PortSpace}
 * @param lid the device's {@link PortAttributes#lid}: on RoCE its UDP port, or 0 for the standard port 4791; iWARP
 *     takes only 0, and a real InfiniBand adapter ignores it
 */
public record ServiceAddress(InetAddress host, int port, int lid) {
    /** Creates an address, or throws EINVAL if the port or the LID is not from 0 to 65535. */
    public ServiceAddress {
        Objects.requireNonNull(host, "host");
        checkRange("port", port);
        checkRange("LID", lid);
    }

    private static void checkRange(String name, int value) {
        if (value < 0 || value > 0xFFFF) {
            throw new VerbsException(Errno.EINVAL, "the " + name + " is " + value + "; it must be from 0 to 65535");
        }
    }

    /** Returns the address of a port on a host, with LID 0. */
    public static ServiceAddress of(InetAddress host, int port) {
        return new ServiceAddress(host, port, 0);
    }

    /** Looks up a host name or reads a literal, or throws EHOSTUNREACH ({@code rdma_getaddrinfo}). */
    public static ServiceAddress of(String host, int port) {
        try {
            return of(InetAddress.getByName(host), port);
        } catch (UnknownHostException e) {
            throw new VerbsException(Errno.EHOSTUNREACH, "no address is known for the host '" + host + "'");
        }
    }

    /** Reads {@code HOST:PORT} or {@code HOST:PORT@LID}, with an IPv6 host in brackets, or throws EINVAL. */
    public static ServiceAddress parse(String text) {
        String address = text.strip();
        int at = address.indexOf('@');
        int end = at < 0 ? address.length() : at;
        int colon = address.lastIndexOf(':', end);
        if (colon <= 0 || (address.indexOf(':') != colon && address.charAt(colon - 1) != ']')) {
            throw notAnAddress(text);
        }
        try {
            int port = Integer.parseInt(address.substring(colon + 1, end));
            int lid = at < 0 ? 0 : Integer.parseInt(address.substring(at + 1));
            return of(address.substring(0, colon), port).withLid(lid);
        } catch (NumberFormatException e) {
            throw notAnAddress(text);
        }
    }

    private static VerbsException notAnAddress(String text) {
        return new VerbsException(Errno.EINVAL, "'" + text + "' is not an address: HOST:PORT or HOST:PORT@LID");
    }

    /** Returns the same host and port on the device that has this LID. */
    public ServiceAddress withLid(int newLid) {
        return new ServiceAddress(host, port, newLid);
    }

    /** Returns what {@link #parse} reads. */
    @Override
    public String toString() {
        String literal = host.getHostAddress();
        return (host instanceof Inet6Address ? "[" + literal + "]" : literal) + ":" + port
                + (lid == 0 ? "" : "@" + lid);
    }
}
