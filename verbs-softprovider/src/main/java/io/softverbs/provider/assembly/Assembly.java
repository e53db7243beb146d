package io.softverbs.provider.assembly;

import io.softverbs.api.Capability;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Ordering;
import io.softverbs.provider.Profile;
import io.softverbs.provider.check.Checker;
import io.softverbs.provider.cm.IbCmProtocol;
import io.softverbs.provider.cm.ManagerService;
import io.softverbs.provider.cm.MpaCmProtocol;
import io.softverbs.provider.cm.NetworkAddresses;
import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.iwarp.IwarpPort;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.StreamNetwork;
import io.softverbs.provider.roce.RocePort;
import io.softverbs.provider.timeline.Recording;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Builds one device on an engine. */
public final class Assembly {
    private final Counters counters;
    private final DeviceOptions options;
    private final Engine engine;
    private final RandomGenerator random;
    private final RefusalNotes directory;
    private final NetworkAddresses addresses;
    private DeviceObserver observer = DeviceObserver.NONE;
    private @Nullable Recording recording;

    /** The counters are those that its links count into. The directory and the addresses are shared by the devices that can reach each other. */
    public Assembly(
            DeviceOptions options,
            Engine engine,
            Counters counters,
            RandomGenerator random,
            RefusalNotes directory,
            NetworkAddresses addresses) {
        this.options = options;
        this.engine = engine;
        this.counters = counters;
        this.random = random;
        this.directory = directory;
        this.addresses = addresses;
    }

    /** Makes the device that is to be built record there, whatever its options say. */
    public void recordIn(@Nullable Recording shared) {
        recording = shared;
    }

    /** Adds an observer to the device that is to be built. */
    public void observeWith(DeviceObserver added) {
        observer = observer.andThen(added);
    }

    /** Returns a RoCE device that owns the link. {@code onClosed} runs after it closes, without the engine's lock. */
    public DeviceHandle roce(String name, PacketLink link, Runnable onClosed) {
        engine.lock();
        try {
            Hca hca = createHca(name);
            Tap tap = new Tap(hca, options, recording, onClosed);
            RocePort port = new RocePort(hca, link, options.mtu(), directory);
            DeviceHandle device = new DeviceHandle(hca, port, tap);
            tap.attach(device);
            IbCmProtocol protocol = new IbCmProtocol(hca, port, addresses);
            port.setManagementReceiver(protocol);
            ManagerService.install(device, protocol, addresses);
            tap.start(port, link);
            return device;
        } catch (VerbsException e) {
            link.close();
            throw e;
        } finally {
            engine.unlock();
        }
    }

    /** Returns an iWARP device that owns the network. {@code onClosed} runs as it does for {@link #roce}. */
    public DeviceHandle iwarp(String name, StreamNetwork network, Runnable onClosed) {
        engine.lock();
        try {
            Hca hca = createHca(name);
            Tap tap = new Tap(hca, options, recording, onClosed);
            IwarpPort port = new IwarpPort(hca, tap.wrap(network), options, directory);
            DeviceHandle device = new DeviceHandle(hca, port, tap);
            tap.attach(device);
            ManagerService.install(device, new MpaCmProtocol(hca, port, addresses), addresses);
            return device;
        } catch (VerbsException e) {
            network.close();
            throw e;
        } finally {
            engine.unlock();
        }
    }

    private Hca createHca(String name) {
        Profile profile = options.ordering() == Ordering.RELAXED
                ? options.profile().withCapability(Capability.ORDERED_WRITES, false)
                : options.profile();
        Hca hca = new Hca(name, engine, counters, random, profile);
        if (options.hasCheck() || options.hasLateDma()) {
            observeWith(new Checker(hca, options, directory));
        }
        hca.setObserver(observer);
        return hca;
    }
}
