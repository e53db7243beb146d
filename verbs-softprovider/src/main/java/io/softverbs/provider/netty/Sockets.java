package io.softverbs.provider.netty;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import java.io.Closeable;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.ProtocolFamily;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.net.UnknownHostException;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What UDP and TCP sockets have in common: finding the interface, and explaining a refusal. */
final class Sockets {
    private static final int FIRST_UNPRIVILEGED_PORT = 1024;

    private Sockets() {}

    static ProtocolFamily familyOf(InetAddress address) {
        return address instanceof Inet4Address ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6;
    }

    /** Returns the interface that has an address, or throws EADDRNOTAVAIL. */
    static NetworkInterface interfaceOf(InetAddress address) {
        try {
            NetworkInterface found = findInterface(address);
            if (found == null) {
                throw new VerbsException(
                        Errno.EADDRNOTAVAIL,
                        address.getHostAddress() + " is not an address of this host, which has " + hostAddresses());
            }
            return found;
        } catch (IOException e) {
            throw new VerbsException(Errno.EIO, "the host's interfaces cannot be listed: " + e.getMessage());
        }
    }

    /** Returns the interface that has an address, or null. */
    static @Nullable NetworkInterface findInterface(InetAddress address) throws IOException {
        NetworkInterface found = NetworkInterface.getByInetAddress(address);
        if (found == null && address instanceof Inet4Address && address.isLoopbackAddress()) {
            // Linux answers on all of 127.0.0.0/8, but lists one address.
            return NetworkInterface.getByInetAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}));
        }
        return found;
    }

    private static String hostAddresses() throws SocketException {
        return NetworkInterface.networkInterfaces()
                .flatMap(NetworkInterface::inetAddresses)
                .map(address -> Gid.of(address).toInetAddress().getHostAddress())
                .collect(Collectors.joining(", "));
    }

    /** Adds the interface to an IPv6 address that means nothing without one; a GID does not carry it. */
    static InetAddress scoped(InetAddress address, NetworkInterface link) {
        if (!(address instanceof Inet6Address) || !(address.isLinkLocalAddress() || address.isMulticastAddress())) {
            return address;
        }
        try {
            return Inet6Address.getByAddress(null, address.getAddress(), link.getIndex());
        } catch (UnknownHostException e) {
            throw new AssertionError("16 bytes are always an address", e);
        }
    }

    /**
     * Explains why a socket could not be opened and bound. The JDK hides the errno, so this goes by its text.
     *
     * @param remedy what to do about a port that is taken
     */
    static VerbsException refusal(String protocol, InetSocketAddress address, IOException cause, String remedy) {
        String text = String.valueOf(cause.getMessage());
        String port = protocol + " port " + address.getPort() + " of "
                + address.getAddress().getHostAddress();
        boolean privileged = address.getPort() != 0 && address.getPort() < FIRST_UNPRIVILEGED_PORT;
        if (text.contains("assign requested address")) {
            return new VerbsException(Errno.EADDRNOTAVAIL, port + " cannot be bound: " + text);
        }
        if (text.contains("denied") || (privileged && !text.contains("in use"))) {
            return new VerbsException(Errno.EACCES, port + " needs privileges (" + text + "); " + remedy);
        }
        if (text.contains("in use") || cause instanceof BindException) {
            return new VerbsException(Errno.EADDRINUSE, port + " is in use; " + remedy);
        }
        return new VerbsException(Errno.EIO, port + " cannot be opened: " + text);
    }

    /** Closes a socket that has nothing left to say. */
    static void discard(@Nullable Closeable socket) {
        try {
            if (socket != null) {
                socket.close();
            }
        } catch (IOException ignored) {
            // The descriptor is released all the same.
        }
    }
}
