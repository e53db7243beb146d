package io.softverbs.examples.cli;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.TransportType;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.SoftDevice;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.StringJoiner;

/** Opens the devices that commands run on. */
public final class Devices {
    /** How help texts describe {@code -d}. */
    public static final String SPEC_HELP =
            "The device: loop, roce:ADDRESS[:PORT], iwarp:ADDRESS, or ibv[:NAME] for a real adapter;"
                    + " then ?name=value&... for options.";

    /** 127.0.0.1, whatever address family the JVM prefers. */
    public static final InetAddress LOCALHOST = Gid.parse("127.0.0.1").toInetAddress();

    private static final int ROCE_PORT = 4791;

    private Devices() {}

    /** Opens a device; a spec that makes no sense is wrong usage. */
    public static Device open(String spec) {
        try {
            return Verbs.open(spec);
        } catch (VerbsException e) {
            if (e.errno() == Errno.EINVAL || e.errno() == Errno.ENODEV) {
                throw Failure.usage(e.explanation());
            }
            throw e;
        }
    }

    /** Opens a RoCE device on the standard port, or on a free one if that is taken. */
    public static Device openRoce(InetAddress address) {
        try {
            return open("roce:" + literal(address));
        } catch (VerbsException e) {
            if (e.errno() != Errno.EADDRINUSE) {
                throw e;
            }
            return open("roce:" + literal(address) + ":0");
        }
    }

    /** Opens a RoCE device on the local address that routes to a host. */
    static Device openToward(InetAddress host) throws IOException {
        InetAddress local;
        // Connecting a UDP socket sends nothing; it only asks the routing table.
        try (DatagramSocket probe = new DatagramSocket()) {
            probe.connect(new InetSocketAddress(host, ROCE_PORT));
            local = probe.getLocalAddress();
        } catch (SocketException e) {
            throw new Failure("there is no route to " + host.getHostAddress() + ": " + e.getMessage());
        }
        // A client on its server's address leaves the standard port free, since the server may not have started yet.
        return local.equals(host) ? open("roce:" + literal(local) + ":0") : openRoce(local);
    }

    /** Returns the spec of another device that can reach this one: on a free port, and recording nothing. */
    public static String sibling(String spec) {
        String[] parts = spec.split("\\?", 2);
        String base = parts[0].strip().replaceFirst("(?i)^(roce\\s*:\\s*(?:\\[.*]|[^:]*))(?:\\s*:\\s*\\w+)?$", "$1:0");
        StringJoiner options = new StringJoiner("&", "?", "").setEmptyValue("");
        if (parts.length == 2) {
            Arrays.stream(parts[1].split("&", -1))
                    .filter(option -> !option.matches("(?is)\\s*pcap\\s*=.*"))
                    .forEach(options::add);
        }
        return base + options;
    }

    /** Returns whether a spec names a device that only this process can reach. */
    public static boolean isLoop(String spec) {
        return spec.matches("(?is)\\s*loop\\s*(\\?.*)?");
    }

    /** Returns whether only this process can reach a device. */
    public static boolean isLoop(Device device) {
        return device.name().startsWith("loop");
    }

    /** Returns whether a device is softverbs' own, and not a real adapter. */
    public static boolean isEmulated(Device device) {
        return device.extension(SoftDevice.class).isPresent();
    }

    /** Fails, naming the capability, unless the device has it. */
    public static void require(Device device, Capability capability) {
        if (!device.supports(capability)) {
            boolean optional = device.transport() == TransportType.IWARP
                    && isEmulated(device)
                    && (capability == Capability.ATOMICS || capability == Capability.WRITE_WITH_IMM);
            throw new Failure(device.name() + " lacks the capability " + capability
                    + (optional ? "; open it with ?rfc7306=true" : "; devinfo lists what it has"));
        }
    }

    /** Allocates direct memory that is aligned for atomics and cache lines, or fails saying how much was wanted. */
    public static ByteBuffer allocate(long bytes) {
        int alignment = 64;
        long padded = bytes + 2L * alignment;
        if (padded > Integer.MAX_VALUE) {
            throw new Failure(
                    "a buffer of " + bytes + " bytes is needed, but one holds under 2 GiB; use a smaller size");
        }
        try {
            return ByteBuffer.allocateDirect((int) padded)
                    .alignedSlice(alignment)
                    .slice(0, (int) bytes);
        } catch (OutOfMemoryError e) {
            throw new Failure("there is no room for a buffer of " + bytes
                    + " bytes; use a smaller size, or raise -XX:MaxDirectMemorySize");
        }
    }

    static String literal(InetAddress address) {
        return address instanceof Inet6Address ? "[" + address.getHostAddress() + "]" : address.getHostAddress();
    }
}
