package io.softverbs.provider;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Mtu;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Objects;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/**
 * The typed form of a device spec. {@code DeviceOptions.loop().mtu(Mtu.MTU_1024).open()} is
 * {@code Verbs.open("loop?mtu=1024")}. It is read once, by {@link #open}.
 */
public final class DeviceOptions {
    /** What carries the traffic. */
    public enum Kind {
        /** RoCEv2 packets within this process. */
        LOOP,
        /** RoCEv2 on UDP. */
        ROCE,
        /** iWARP on TCP. */
        IWARP
    }

    /** Which of Netty's transports runs UDP. TCP is faster and safer on the JDK's sockets, so iWARP always uses NIO. */
    public enum Io {
        /** Epoll if it is on the class path and loads, else NIO. */
        AUTO,
        /** The JDK's sockets. */
        NIO,
        /** Netty's native epoll, or ENODEV. */
        EPOLL
    }

    /** Builds devices. It is a service so that this package depends on no other; programs call {@link #open}. */
    public interface Factory {
        /** Opens a device, or throws ENODEV if a library that it needs is missing. */
        Device open(DeviceOptions options);
    }

    private final Kind kind;
    private final @Nullable InetSocketAddress address;
    private Profile profile = Profile.DEFAULT;
    private Mtu mtu = Mtu.MTU_4096;
    private String fabric = "";
    private @Nullable Path pcap;
    private @Nullable Path timeline;
    private @Nullable Timeline keptTimeline;
    private double loss;
    private long seed = 1;
    private boolean rfc7306;
    private boolean crc;
    private boolean peerToPeer = true;
    private int maxSegmentSize;
    private Io io = Io.AUTO;
    private Ordering ordering = Ordering.STRONG;
    private int receiveBuffer;
    private boolean check;
    private boolean strictCheck;
    private boolean lateDma = flagProperty("softverbs.latedma");

    private DeviceOptions(Kind kind, @Nullable InetSocketAddress address) {
        this.kind = kind;
        this.address = address;
        String level = System.getProperty("softverbs.check");
        if (level != null) {
            parseCheck("the system property softverbs.check", level);
        }
    }

    /** Takes the checker's setting as it is typed. */
    void parseCheck(String name, String value) {
        String level = Values.word(value);
        if (!level.equals("true") && !level.equals("false") && !level.equals("strict")) {
            throw Values.invalid(name + " is '" + value + "'; it must be true or false, or strict");
        }
        check = !level.equals("false");
        strictCheck = level.equals("strict");
    }

    private static boolean flagProperty(String name) {
        String value = System.getProperty(name);
        return value != null && Values.flag("the system property " + name, value);
    }

    /** Starts the options of an in-process device. */
    public static DeviceOptions loop() {
        return new DeviceOptions(Kind.LOOP, null);
    }

    /** Starts the options of a RoCEv2 device. Port 4791 is the standard one, and 0 picks any that is free. */
    public static DeviceOptions roce(InetSocketAddress address) {
        return new DeviceOptions(Kind.ROCE, requireUnicast(address));
    }

    /** Starts the options of an iWARP device. */
    public static DeviceOptions iwarp(InetAddress address) {
        return new DeviceOptions(Kind.IWARP, requireUnicast(new InetSocketAddress(Objects.requireNonNull(address), 0)));
    }

    private static InetSocketAddress requireUnicast(InetSocketAddress address) {
        InetAddress host = address.getAddress();
        if (host == null || host.isAnyLocalAddress() || host.isMulticastAddress()) {
            throw new VerbsException(
                    Errno.EINVAL,
                    "a device needs one address of this host, such as 127.0.0.1, which becomes its GID; "
                            + address.getHostString() + " is not one, and " + LocalAddresses.choices());
        }
        return address;
    }

    /** Reads a spec as {@link Verbs#open(String)} takes it, or throws EINVAL naming the part at fault. */
    public static DeviceOptions parse(String spec) {
        return SpecParser.parse(spec);
    }

    /** Opens the device. */
    public Device open() {
        VerbsException unavailable = null;
        // There are two where verbs-shaded is beside the plain provider, whose Netty may be of the wrong version.
        for (Factory factory : ServiceLoader.load(Factory.class, DeviceOptions.class.getClassLoader())) {
            try {
                return factory.open(this);
            } catch (VerbsException e) {
                if (e.errno() != Errno.ENODEV) {
                    throw e;
                }
                unavailable = e;
            }
        }
        throw unavailable != null
                ? unavailable
                : new VerbsException(Errno.ENODEV, "the provider was repackaged without its META-INF/services");
    }

    /** Returns what carries the traffic. */
    public Kind kind() {
        return kind;
    }

    /** Returns the address to bind; null on {@code loop}, and with port 0 on iWARP. */
    public @Nullable InetSocketAddress address() {
        return address;
    }

    /** Sets the model of adapter ({@code profile}). */
    public DeviceOptions profile(Profile profile) {
        this.profile = Objects.requireNonNull(profile);
        return this;
    }

    /** Returns the model of adapter. */
    public Profile profile() {
        return profile;
    }

    /** Caps the port's active MTU, which is otherwise the largest that its link carries ({@code mtu}). */
    public DeviceOptions mtu(Mtu mtu) {
        this.mtu = Objects.requireNonNull(mtu);
        return this;
    }

    /** Returns the cap on the active MTU. */
    public Mtu mtu() {
        return mtu;
    }

    /**
     * Puts a loopback device on the fabric of that name, where it reaches only those that share it ({@code fabric}).
     */
    public DeviceOptions fabric(String name) {
        require(kind == Kind.LOOP, "fabric", "loop");
        fabric = Objects.requireNonNull(name);
        return this;
    }

    /** Returns the name of the fabric; the common one has the empty name. */
    public String fabric() {
        return fabric;
    }

    /** Records the device's traffic in a file for Wireshark ({@code pcap}). */
    public DeviceOptions pcap(Path file) {
        pcap = Objects.requireNonNull(file);
        return this;
    }

    /** Returns the capture file. */
    public @Nullable Path pcap() {
        return pcap;
    }

    /**
     * Records the run, and writes it as one HTML page when the device closes ({@code timeline}). Devices that name the
     * same file while they are open together share the page.
     */
    public DeviceOptions timeline(Path file) {
        timeline = Objects.requireNonNull(file);
        return this;
    }

    /** Returns the file of the timeline. */
    public @Nullable Path timeline() {
        return timeline;
    }

    /**
     * Records the run for {@link Timeline#write}, on the page of another device's timeline, or on a new page if that is
     * {@link Timeline#OFF}.
     */
    public DeviceOptions keepTimeline(Timeline shared) {
        keptTimeline = Objects.requireNonNull(shared);
        return this;
    }

    /** Returns what {@link #keepTimeline} was given. */
    public @Nullable Timeline keptTimeline() {
        return keptTimeline;
    }

    /** Drops that share, from 0 to 1, of the packets that the device sends ({@code loss}). */
    public DeviceOptions loss(double share) {
        require(kind != Kind.IWARP, "loss", "loop and roce");
        if (!(share >= 0 && share <= 1)) {
            throw new VerbsException(
                    Errno.EINVAL, "loss is " + share + "; it must be from 0 to 1, or in a spec up to 100%");
        }
        loss = share;
        return this;
    }

    /** Returns the share of packets to drop. */
    public double loss() {
        return loss;
    }

    /** Seeds the choice of packets to drop and, on {@code loop}, of keys and numbers ({@code seed}). */
    public DeviceOptions seed(long seed) {
        this.seed = seed;
        return this;
    }

    /** Returns the seed, by default 1. */
    public long seed() {
        return seed;
    }

    /** Offers writes with immediates and atomics on iWARP, which the peer must have too ({@code rfc7306}). */
    public DeviceOptions rfc7306(boolean enabled) {
        require(kind == Kind.IWARP, "rfc7306", "iwarp");
        rfc7306 = enabled;
        return this;
    }

    /** Returns whether the RFC 7306 messages are offered. */
    public boolean hasRfc7306() {
        return rfc7306;
    }

    /** Asks for a CRC32C on each iWARP frame; it is also used when the peer asks ({@code crc}). */
    public DeviceOptions crc(boolean wanted) {
        require(kind == Kind.IWARP, "crc", "iwarp");
        crc = wanted;
        return this;
    }

    /** Returns whether this end asks for CRCs. */
    public boolean hasCrc() {
        return crc;
    }

    /**
     * Sets whether iWARP connections from this device ask for MPA's peer-to-peer mode, in which either end may send
     * first ({@code p2p}).
     */
    public DeviceOptions peerToPeer(boolean wanted) {
        require(kind == Kind.IWARP, "p2p", "iwarp");
        peerToPeer = wanted;
        return this;
    }

    /** Returns whether connections ask for peer-to-peer mode, as they do by default. */
    public boolean isPeerToPeer() {
        return peerToPeer;
    }

    /** Sets the size of the TCP segment that each iWARP frame must fit, from 128 to 65,535 bytes ({@code mss}). */
    public DeviceOptions maxSegmentSize(int bytes) {
        require(kind == Kind.IWARP, "mss", "iwarp");
        if (bytes < 128 || bytes > 65_535) {
            throw new VerbsException(Errno.EINVAL, "mss is " + bytes + "; it must be from 128 to 65535");
        }
        maxSegmentSize = bytes;
        return this;
    }

    /** Returns the size that each iWARP frame must fit, or 0 for what the MTU of the device's interface leaves. */
    public int maxSegmentSize() {
        return maxSegmentSize;
    }

    /** Picks the Netty transport ({@code io}). */
    public DeviceOptions io(Io io) {
        require(kind != Kind.LOOP, "io", "roce and iwarp");
        this.io = Objects.requireNonNull(io);
        return this;
    }

    /** Returns the Netty transport. */
    public Io io() {
        return io;
    }

    /** Sets the size of the UDP socket's receive buffer, as the kernel reports it ({@code rcvbuf}). */
    public DeviceOptions receiveBuffer(int bytes) {
        require(kind == Kind.ROCE, "rcvbuf", "roce");
        if (bytes < 65_536) {
            throw new VerbsException(Errno.EINVAL, "rcvbuf is " + bytes + "; it must be at least 65536");
        }
        receiveBuffer = bytes;
        return this;
    }

    /** Returns the size of the receive buffer, or 0 for as much as is useful and the host allows. */
    public int receiveBuffer() {
        return receiveBuffer;
    }

    /**
     * Turns the buffer checker on ({@code check}); by default the system property {@code softverbs.check} does. Its
     * findings are logged, and kept for {@link SoftDevice#takeBufferReports}.
     */
    public DeviceOptions check(boolean enabled) {
        check = enabled;
        strictCheck &= enabled;
        return this;
    }

    /**
     * Turns the buffer checker on in its strict form ({@code check=strict}). That reports what it otherwise only warns
     * of, and takes nothing but a polled completion as proof that a buffer is free.
     */
    public DeviceOptions strictCheck() {
        check = true;
        strictCheck = true;
        return this;
    }

    /** Returns whether the buffer checker is on and strict. */
    public boolean hasStrictCheck() {
        return strictCheck;
    }

    /** Returns whether the buffer checker is on. */
    public boolean hasCheck() {
        return check;
    }

    /**
     * Makes the device move data as late as it may ({@code latedma}); by default the system property
     * {@code softverbs.latedma} does. A send starts when the application next polls or waits, and what is received or
     * read reaches its buffer only when the completion is polled.
     */
    public DeviceOptions lateDma(boolean enabled) {
        lateDma = enabled;
        return this;
    }

    /** Returns whether DMA is late. */
    public boolean hasLateDma() {
        return lateDma;
    }

    /** Sets when a simulated device moves bytes ({@code ordering}). Any other device opens only with STRONG. */
    public DeviceOptions ordering(Ordering ordering) {
        this.ordering = Objects.requireNonNull(ordering);
        return this;
    }

    /** Returns the ordering, by default STRONG. */
    public Ordering ordering() {
        return ordering;
    }

    private void require(boolean applies, String option, String kinds) {
        if (!applies) {
            throw new VerbsException(
                    Errno.EINVAL,
                    "the option " + option + " is for " + kinds + ", not for "
                            + kind.name().toLowerCase(Locale.ROOT));
        }
    }
}
