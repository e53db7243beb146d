package io.softverbs.provider.assembly;

import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.cm.FabricAddresses;
import io.softverbs.provider.engine.ThreadedEngine;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.LoopNetwork;
import io.softverbs.provider.link.Peer;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** The loopback devices that can reach each other, and the engine that they share. As a runnable, it sees one off. */
final class LoopFabric implements Runnable {
    // 127.64.0.0/10 as GIDs. They name devices and never reach a socket.
    private static final long FIRST_GID = 0xFFFF_7F40_0000L;
    private static final int GID_MASK = (1 << 22) - 1;

    // Guarded by itself, as is each fabric's count of devices.
    private static final Map<String, LoopFabric> OPEN = new HashMap<>();

    private final String name;
    private final ThreadedEngine engine;
    private final LoopNetwork network;
    private final RefusalNotes directory = new RefusalNotes();
    private final FabricAddresses addresses = new FabricAddresses();
    private int devices;
    private int opened;

    private LoopFabric(String name) {
        this.name = name;
        engine = new ThreadedEngine(name.isEmpty() ? "loop" : "loop " + name, null);
        network = new LoopNetwork(engine);
    }

    static Device open(DeviceOptions options) {
        LoopFabric fabric;
        synchronized (OPEN) {
            fabric = OPEN.get(options.fabric());
            if (fabric == null) {
                fabric = new LoopFabric(options.fabric());
                OPEN.put(fabric.name, fabric);
            }
            fabric.devices++;
        }
        try {
            return fabric.attach(options);
        } catch (RuntimeException e) {
            fabric.run();
            throw e;
        }
    }

    private Device attach(DeviceOptions options) {
        engine.lock();
        try {
            Peer address;
            do {
                address = new Peer(new Gid(0, FIRST_GID + (++opened & GID_MASK)), Peer.ROCE_PORT);
            } while (directory.contains(address));
            RandomGenerator random = new SplittableRandom(options.seed() * 1_000_003 + opened);
            Assembly assembly = new Assembly(options, engine, random, directory, addresses);
            return assembly.roce("loop" + (opened - 1), network.attach(address, assembly.counters), this);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void run() {
        synchronized (OPEN) {
            if (--devices > 0) {
                return;
            }
            OPEN.remove(name);
        }
        engine.close();
    }
}
