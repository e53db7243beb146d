package io.softverbs.provider.assembly;

import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.engine.Log;
import io.softverbs.provider.engine.ThreadedRunner;

/** Ends a device whose duty cycle has thrown as an adapter ends: it raises DEVICE_FATAL and flushes every queue pair. */
final class DeviceFailure implements ThreadedRunner.FailureHandler {

    private final DeviceHandle device;

    DeviceFailure(DeviceHandle device) {
        this.device = device;
    }

    @Override
    public void onFailure(Throwable cause) {
        device.kill("failed with " + cause);
        Log.bug(cause);
    }
}
