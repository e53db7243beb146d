package io.softverbs.provider.assembly;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.cm.SocketAddresses;
import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.SocketRunner;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.netty.InterfaceWatch;
import io.softverbs.provider.netty.NettyIo;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Opens the devices that have sockets, each with an engine of its own. Only these load Netty. */
final class NetworkDevices {
    private static final RefusalNotes DIRECTORY = new RefusalNotes();

    private NetworkDevices() {}

    static Device roce(DeviceOptions options, DeviceOptions.Io transport) {
        InetSocketAddress address = Objects.requireNonNull(options.address());
        return open(options, transport, (assembly, io, runner, counters, onClosed) -> {
            PacketLink link = io.openUdp(address, options.receiveBuffer(), runner.engine(), counters);
            return assembly.roce("roce:" + link.address(), link, onClosed);
        });
    }

    static Device iwarp(DeviceOptions options) {
        if (options.io() == DeviceOptions.Io.EPOLL) {
            throw new VerbsException(
                    Errno.EINVAL, "io=epoll is for roce; iWARP always runs on the JDK's sockets (io=nio)");
        }
        InetAddress address = Objects.requireNonNull(options.address()).getAddress();
        String host = address instanceof Inet6Address ? "[" + address.getHostAddress() + "]" : address.getHostAddress();
        return open(
                options,
                DeviceOptions.Io.NIO,
                (assembly, io, runner, counters, onClosed) ->
                        assembly.iwarp("iwarp:" + host, io.openTcp(address, runner.engine()), onClosed));
    }

    private static Device open(DeviceOptions options, DeviceOptions.Io transport, Wiring wiring) {
        NettyIo io = NettyIo.open(transport);
        SocketRunner runner = new SocketRunner(options.kind().name().toLowerCase(Locale.ROOT), io);
        Engine engine = runner.engine();
        Counters counters = new Counters();
        InterfaceWatch watch =
                new InterfaceWatch(Objects.requireNonNull(options.address()).getAddress());
        DeviceHandle device;
        try {
            engine.lock();
            try {
                device = wiring.wire(
                        new Assembly(options, engine, counters, new SecureRandom(), DIRECTORY, new SocketAddresses()),
                        io,
                        runner,
                        counters,
                        () -> {
                            watch.stop();
                            runner.close();
                        });
                runner.onFailure(new DeviceFailure(device));
                io.reportTo(device.hca().log());
            } finally {
                engine.unlock();
            }
        } catch (RuntimeException | LinkageError e) {
            runner.close();
            throw e;
        } catch (OutOfMemoryError e) {
            runner.close();
            throw new VerbsException(Errno.ENOMEM, "there is no memory for the device's buffers: " + e.getMessage());
        }
        watch.start(outage -> setPort(device, outage));
        return device;
    }

    private static void setPort(DeviceHandle device, @Nullable String outage) {
        Hca hca = device.hca();
        hca.engine().lock();
        try {
            if (!hca.isClosing()) {
                hca.setPortActive(outage == null, device, outage);
                if (hca.isUp()) {
                    device.port().onUp();
                }
            }
        } finally {
            hca.engine().unlock();
        }
    }

    /** Opens a device's sockets and builds it on them, under the engine's lock. */
    private interface Wiring {
        DeviceHandle wire(Assembly assembly, NettyIo io, SocketRunner runner, Counters counters, Runnable onClosed);
    }
}
