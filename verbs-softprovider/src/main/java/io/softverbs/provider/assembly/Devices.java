package io.softverbs.provider.assembly;

import io.softverbs.api.Device;
import io.softverbs.api.rules.Checks;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Ordering;
import io.softverbs.provider.netty.NettyVersions;

/** Opens the device that options describe. */
public final class Devices implements DeviceOptions.Factory {
    @Override
    public Device open(DeviceOptions options) {
        if (options.ordering() != Ordering.STRONG) {
            throw Checks.invalid("the option ordering is for simulated devices, which Simulation.open and the simulated"
                    + " transports of @VerbsTest give");
        }
        if (options.kind() == DeviceOptions.Kind.LOOP) {
            return LoopFabric.open(options);
        }
        try {
            return options.kind() == DeviceOptions.Kind.ROCE ? roce(options) : NetworkDevices.iwarp(options);
        } catch (LinkageError e) {
            throw NettyVersions.mismatch(e);
        }
    }

    /** An epoll of another version than the rest of Netty loads, and fails only when its first socket opens. */
    private static Device roce(DeviceOptions options) {
        try {
            return NetworkDevices.roce(options, options.io());
        } catch (LinkageError e) {
            if (options.io() != DeviceOptions.Io.AUTO) {
                throw e;
            }
            return NetworkDevices.roce(options, DeviceOptions.Io.NIO);
        }
    }
}
