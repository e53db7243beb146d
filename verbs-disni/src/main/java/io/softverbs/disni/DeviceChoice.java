package io.softverbs.disni;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.DatagramSocket;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Picks the device of a bind or a connect. DiSNI never closes a device, so those that this opens stay open. */
final class DeviceChoice {
    private static final String PROPERTY = "softverbs.device";
    // Any port will do: connecting a datagram socket only asks for the route.
    private static final int ROUTE_PROBE_PORT = 9;

    private final Map<String, Context> bySpec = new HashMap<>();
    private final Map<Device, Context> byDevice = new ConcurrentHashMap<>();
    private @Nullable Device given;

    synchronized void use(@Nullable Device device) {
        given = device;
    }

    synchronized Context toBind(InetAddress local) throws IOException {
        if (given != null) {
            return contextOf(given);
        }
        Spec spec = Spec.current();
        if (spec.needsAddress() && local.isAnyLocalAddress()) {
            Reports.LOG.log(
                    Level.WARNING,
                    "a device has one address, so the wildcard stands for the loopback one; to be reached from other"
                            + " hosts, bind that address or set -D" + PROPERTY + "=" + spec.device + ":ADDRESS");
            return open(spec.at(InetAddress.getLoopbackAddress()), false);
        }
        return open(spec.needsAddress() ? spec.at(local) : spec, false);
    }

    /** Picks a client's device: on its source address if this host has that, and else on the one that routes to the peer. */
    synchronized Context toReach(InetAddress remote, @Nullable InetAddress source) throws IOException {
        if (given != null) {
            return contextOf(given);
        }
        Spec spec = Spec.current();
        return open(spec.needsAddress() ? spec.at(sourceFor(remote, source)) : spec, true);
    }

    private static InetAddress sourceFor(InetAddress remote, @Nullable InetAddress named) throws IOException {
        if (named != null && (named.isLoopbackAddress() || NetworkInterface.getByInetAddress(named) != null)) {
            return named;
        }
        try (DatagramSocket probe = new DatagramSocket()) {
            probe.connect(new InetSocketAddress(remote, ROUTE_PROBE_PORT));
            return probe.getLocalAddress();
        }
    }

    private Context open(Spec spec, boolean isClient) throws IOException {
        Context context = bySpec.get(spec.toString());
        if (context == null) {
            context = contextOf(openDevice(spec, isClient));
            bySpec.put(spec.toString(), context);
        }
        return context;
    }

    /** If the standard UDP port is taken, a RoCE client takes a free one, and a server is told what to do. */
    private static Device openDevice(Spec spec, boolean isClient) {
        try {
            return Verbs.open(spec.toString());
        } catch (VerbsException e) {
            if (e.errno() != Errno.EADDRINUSE || !spec.lacksUdpPort()) {
                throw e;
            }
            if (isClient) {
                return Verbs.open(spec.device + ":0" + spec.options);
            }
            throw new VerbsException(
                    Errno.EADDRINUSE,
                    "UDP port 4791 of " + spec.device
                            + " is in use, perhaps by another RoCE server. Give each server an"
                            + " address of its own; or run all programs with -D" + PROPERTY
                            + "=iwarp; or start this one"
                            + " with -D" + PROPERTY + "=" + spec.device
                            + ":PORT, for any free PORT, and its clients with -D"
                            + ManagerAdapter.PEER_PORT_PROPERTY + "=PORT");
        }
    }

    private Context contextOf(Device device) throws IOException {
        Context context = byDevice.get(device);
        if (context == null) {
            context = new Context(device);
            byDevice.put(device, context);
            context.start(() -> byDevice.remove(device));
        }
        return context;
    }

    /** A device spec, cut before its question mark. */
    private record Spec(String device, String options) {
        static Spec current() {
            String text = System.getProperty(PROPERTY, "iwarp");
            int cut = text.contains("?") ? text.indexOf('?') : text.length();
            return new Spec(text.substring(0, cut).strip(), text.substring(cut));
        }

        boolean needsAddress() {
            return device.equalsIgnoreCase("iwarp") || device.equalsIgnoreCase("roce");
        }

        boolean lacksUdpPort() {
            return device.toLowerCase(Locale.ROOT).startsWith("roce")
                    && (device.endsWith("]") || device.indexOf(':') == device.lastIndexOf(':'));
        }

        Spec at(InetAddress address) {
            String literal = address.getHostAddress();
            return new Spec(device + ":" + (address instanceof Inet6Address ? "[" + literal + "]" : literal), options);
        }

        @Override
        public String toString() {
            return device + options;
        }
    }
}
