package io.softverbs.provider;

import static io.softverbs.provider.Values.invalid;

import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;

/** Finds the address of this host that a spec means by a literal, an interface or a host name. */
final class LocalAddresses {
    private LocalAddresses() {}

    /** Asks a name server only for a name that is neither {@code localhost} nor an interface's. */
    static InetAddress resolve(String text) {
        if (text.equalsIgnoreCase("localhost")) {
            return InetAddress.getLoopbackAddress();
        }
        if (isName(text)) {
            return ofName(text);
        }
        try {
            // In brackets the JDK takes a literal or fails, and keeps the scope of a link-local address.
            return text.startsWith("[")
                    ? InetAddress.getByName(text)
                    : Gid.parse(text).toInetAddress();
        } catch (UnknownHostException | IllegalArgumentException | VerbsException e) {
            throw invalid("'" + text + "' is not an IPv4 address, an IPv6 address in brackets, an interface or a host"
                    + " name; " + choices());
        }
    }

    /** A name has a letter, so a mistyped IPv4 address is never looked up. */
    private static boolean isName(String text) {
        boolean hasLetter = false;
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (!Character.isLetterOrDigit(c) && ".-_".indexOf(c) < 0) {
                return false;
            }
            hasLetter |= Character.isLetter(c);
        }
        return hasLetter;
    }

    private static InetAddress ofName(String name) {
        List<NetworkInterface> interfaces = interfaces();
        for (NetworkInterface link : interfaces) {
            if (link.getName().equalsIgnoreCase(name)) {
                return link.inetAddresses().min(preference()).orElseThrow(() -> unknown(name));
            }
        }
        List<InetAddress> found;
        try {
            found = List.of(InetAddress.getAllByName(Values.word(name)));
        } catch (UnknownHostException e) {
            throw unknown(name);
        }
        List<InetAddress> own =
                interfaces.stream().flatMap(NetworkInterface::inetAddresses).toList();
        return found.stream()
                .filter(address -> address.isLoopbackAddress() || own.contains(address))
                .min(preference())
                .orElseThrow(() -> invalid("'" + name + "' is " + literal(found.get(0))
                        + ", but a device needs an address of this host, not the peer's; " + choices()));
    }

    private static VerbsException unknown(String name) {
        return invalid("'" + name + "' is neither an interface with an address nor a known host name; " + choices());
    }

    /** IPv4 comes before IPv6, and an address that other hosts can route to before one that they cannot. */
    private static Comparator<InetAddress> preference() {
        return Comparator.comparing(InetAddress::isLinkLocalAddress)
                .thenComparing(InetAddress::isLoopbackAddress)
                .thenComparing(address -> !(address instanceof Inet4Address));
    }

    /** Says which addresses a spec can name. */
    static String choices() {
        StringJoiner choices = new StringJoiner(", ", "this host has ", "").setEmptyValue("this host has no address");
        for (NetworkInterface link : interfaces()) {
            link.inetAddresses()
                    .filter(address -> !address.isLinkLocalAddress())
                    .sorted(preference())
                    .forEach(address -> choices.add(literal(address) + " (" + link.getName() + ")"));
        }
        return choices.toString();
    }

    private static String literal(InetAddress address) {
        return address instanceof Inet4Address ? address.getHostAddress() : "[" + Gid.of(address) + "]";
    }

    private static List<NetworkInterface> interfaces() {
        try {
            return Collections.list(NetworkInterface.getNetworkInterfaces());
        } catch (SocketException e) {
            // That is how the JDK says that no interface has an address.
            return List.of();
        }
    }
}
