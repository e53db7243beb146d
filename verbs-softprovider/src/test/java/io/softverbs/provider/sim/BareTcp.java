package io.softverbs.provider.sim;

import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.assembly.Assembly;
import io.softverbs.provider.cm.FabricAddresses;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.StreamNetwork;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Simulated TCP that a test can use directly, beside iWARP devices that take each other for foreign stacks. */
public final class BareTcp implements AutoCloseable {
    public final SimulatedRunner runner = new SimulatedRunner();

    private final SplittableRandom random = new SplittableRandom(1);
    private final SimulatedTcp tcp = new SimulatedTcp(new Medium(runner.engine(), random.split()));
    private final List<Device> devices = new ArrayList<>();
    private int hosts;

    /** Takes how many unread bytes each direction of a connection holds. */
    public BareTcp(int bufferBytes) {
        tcp.bufferBytes = bufferBytes;
    }

    public StreamNetwork addHost() {
        return tcp.attach(new Gid(0, 0xFFFFC6120000L + ++hosts).toInetAddress());
    }

    public Device open(String query) {
        DeviceOptions options = DeviceOptions.parse("iwarp:127.0.0.1" + query);
        Device device = new Assembly(
                        options,
                        runner.engine(),
                        new Counters(),
                        random.split(),
                        new RefusalNotes(),
                        new FabricAddresses())
                .iwarp("iwarp", addHost(), () -> {});
        devices.add(device);
        return device;
    }

    @Override
    public void close() {
        devices.forEach(Device::close);
    }
}
