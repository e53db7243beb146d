package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.provider.driver.DeviceHandle;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives a device its connection manager, which is built only once a channel is created. */
public final class ManagerService implements EventChannel.Factory, DeviceHandle.Service {
    private final DeviceHandle device;
    private final CmProtocol protocol;
    private final NetworkAddresses addresses;
    private @Nullable ConnectionManager manager;
    private boolean closed;

    private ManagerService(DeviceHandle device, CmProtocol protocol, NetworkAddresses addresses) {
        this.device = device;
        this.protocol = protocol;
        this.addresses = addresses;
    }

    /** Adds the manager to a device that is being assembled. */
    public static void install(DeviceHandle device, CmProtocol protocol, NetworkAddresses addresses) {
        ManagerService service = new ManagerService(device, protocol, addresses);
        device.addExtension(EventChannel.Factory.class, service);
        device.addService(service);
    }

    private ConnectionManager manager() {
        if (manager == null) {
            manager = new ConnectionManager(device, protocol, addresses);
        }
        return manager;
    }

    @Override
    public EventChannel createEventChannel() {
        device.hca().engine().lock();
        try {
            if (closed) {
                throw new VerbsException(Errno.ENOENT, "the device " + device.name() + " is closed");
            }
            return manager().createChannel();
        } finally {
            device.hca().engine().unlock();
        }
    }

    @Override
    public void onKilled() {
        if (manager != null) {
            manager.onDeviceKilled();
        }
    }

    @Override
    public void beforeClosing() {
        device.hca().engine().lock();
        closed = true;
        ConnectionManager closing = manager;
        device.hca().engine().unlock();
        if (closing != null) {
            closing.close();
        }
    }

    @Override
    public List<AutoCloseable> openObjects() {
        return manager == null ? List.of() : manager.openObjects();
    }
}
