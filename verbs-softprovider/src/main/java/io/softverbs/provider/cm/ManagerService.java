package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.RocePort;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives a device its connection manager, which is built only once a channel is created or a CM message arrives. */
public final class ManagerService implements EventChannel.Factory, RocePort.ManagementReceiver, DeviceHandle.Service {
    private final DeviceHandle device;
    private @Nullable Manager manager;
    private boolean closed;

    private ManagerService(DeviceHandle device) {
        this.device = device;
    }

    /** Adds the manager to a device that is being assembled. */
    public static void install(DeviceHandle device) {
        ManagerService service = new ManagerService(device);
        device.addExtension(EventChannel.Factory.class, service);
        device.addService(service);
        if (device.port() instanceof RocePort port) {
            port.setManagementReceiver(service);
        }
    }

    private Manager manager() {
        if (manager == null) {
            manager = new Manager(device);
        }
        return manager;
    }

    @Override
    public EventChannel createEventChannel() {
        device.hca().engine.lock();
        try {
            if (closed) {
                throw new VerbsException(Errno.ENOENT, "the device " + device.name() + " is closed");
            }
            return manager().createChannel();
        } finally {
            device.hca().engine.unlock();
        }
    }

    @Override
    public void onDatagram(ByteBuffer buffer, int offset, int length, Peer sender) {
        if (!closed) {
            ((IbCmProtocol) manager().carrier).onDatagram(buffer, offset, length, sender);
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
        device.hca().engine.lock();
        closed = true;
        Manager closing = manager;
        device.hca().engine.unlock();
        if (closing != null) {
            closing.close();
        }
    }

    @Override
    public List<AutoCloseable> openObjects() {
        return manager == null ? List.of() : manager.openObjects();
    }
}
