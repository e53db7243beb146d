package io.softverbs.provider.assembly;

import io.softverbs.api.Device;
import io.softverbs.provider.DeviceOptions;

/** Opens the device that options describe. */
public final class Devices implements DeviceOptions.Factory {
    @Override
    public Device open(DeviceOptions options) {
        if (options.kind() == DeviceOptions.Kind.LOOP) {
            return LoopFabric.open(options);
        }
        if (options.kind() == DeviceOptions.Kind.ROCE) {
            return NetworkDevices.roce(options);
        }
        return NetworkDevices.iwarp(options);
    }
}
