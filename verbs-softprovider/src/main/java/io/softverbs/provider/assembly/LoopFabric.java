package io.softverbs.provider.assembly;

import io.softverbs.api.Device;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.cm.FabricAddresses;
import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.FabricThread;
import io.softverbs.provider.engine.MemoryRunner;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.LoopLink;
import io.softverbs.provider.link.LoopNetwork;
import io.softverbs.provider.ring.RingAllocation;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** The loopback devices that can reach each other. Each has its own engine, and all share one background thread. */
final class LoopFabric {

    // Guarded by itself, as is each fabric's count of devices.
    private static final Map<String, LoopFabric> OPEN = new HashMap<>();

    private final String name;
    private final FabricThread thread;
    private final LoopNetwork network = new LoopNetwork();
    private final RefusalNotes notes = new RefusalNotes();
    private final FabricAddresses addresses = new FabricAddresses();
    private int devices;

    private LoopFabric(String name) {
        this.name = name;
        thread = FabricThread.start(name.isEmpty() ? "loop" : "loop " + name);
    }

    static Device open(DeviceOptions options) {
        RingAllocation ring = new RingAllocation(LoopLink.BYTES);
        LoopFabric fabric;
        synchronized (OPEN) {
            fabric = OPEN.get(options.fabric());
            if (fabric == null) {
                fabric = new LoopFabric(options.fabric());
                OPEN.put(fabric.name, fabric);
            }
            fabric.devices++;
        }
        return fabric.attach(options, ring);
    }

    private Device attach(DeviceOptions options, RingAllocation ring) {
        Counters counters = new Counters();
        LoopLink link = new LoopLink(network, thread, ring.ring, counters);
        MemoryRunner runner = link.runner();
        Detachment detachment = new Detachment(runner, link, ring);
        try {
            RandomGenerator random = new SplittableRandom(options.seed() * 1_000_003 + link.ordinal() + 1);
            DeviceHandle device = new Assembly(options, runner.engine(), counters, random, notes, addresses)
                    .roce("loop" + link.ordinal(), link, detachment);
            runner.onFailure(new DeviceFailure(device));
            return device;
        } catch (RuntimeException e) {
            detachment.run();
            throw e;
        }
    }

    /** Takes a closed device out of the fabric, and ends the fabric with its last device. */
    private final class Detachment implements Runnable {

        private final MemoryRunner runner;
        private final LoopLink link;
        private final RingAllocation ring;

        Detachment(MemoryRunner runner, LoopLink link, RingAllocation ring) {
            this.runner = runner;
            this.link = link;
            this.ring = ring;
        }

        @Override
        public void run() {
            runner.close();
            // Until the link has closed, peers may write to its ring.
            if (link.isClosed()) {
                ring.recycle();
            }
            synchronized (OPEN) {
                if (--devices > 0) {
                    return;
                }
                OPEN.remove(name);
            }
            thread.close();
        }
    }
}
