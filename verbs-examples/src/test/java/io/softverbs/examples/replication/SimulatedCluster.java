package io.softverbs.examples.replication;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.sim.Simulation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;

/** Runs the replicated log through the partitions, pauses and crashes that a simulation's seed picks. */
public final class SimulatedCluster implements Platform {
    private static final int PORT = 7471;
    private static final int FAULTS = 5;

    private final Simulation sim;
    private final PlantedBug bug;
    private final BiConsumer<Device, String> notes;
    private final SplittableRandom random;
    private final Clients clients = new Clients();
    private final List<Device> devices = new ArrayList<>();
    private final List<Disk> disks = new ArrayList<>();
    private final List<ServiceAddress> addresses = new ArrayList<>();

    /** Opens the devices, whose transport and ordering the seed picks. {@code notes} hears of each node's decisions. */
    public SimulatedCluster(Simulation sim, PlantedBug bug, BiConsumer<Device, String> notes) {
        this.sim = sim;
        this.bug = bug;
        this.notes = notes;
        random = new SplittableRandom(sim.seed());
        String spec = (random.nextInt(4) == 0 ? "iwarp" : "roce") + "?check=strict&ordering="
                + (random.nextInt(3) == 0 ? "relaxed" : "weak");
        sim.delay(Duration.ofNanos(random.nextLong(5_000, 200_000)));
        for (int id = 0; id < Consensus.NODES; id++) {
            devices.add(sim.open(spec));
            disks.add(new Disk());
            addresses.add(ServiceAddress.of(devices.get(id).address(), PORT));
        }
    }

    /** Runs one seed in a simulation of its own. */
    static void run(long seed, PlantedBug bug) {
        try (Simulation sim = new Simulation(seed)) {
            new SimulatedCluster(sim, bug, (device, note) -> {}).run();
        }
    }

    /** Throws if a committed entry is lost, or if the nodes do not all commit again once the faults have ended. */
    public void run() {
        for (int id = 0; id < Consensus.NODES; id++) {
            boot(id);
        }
        for (int i = 0; i < FAULTS; i++) {
            passTicks(3, 14);
            strike();
        }
        int wanted = clients.committed() + 1;
        assertTrue(
                sim.runUntil(() -> clients.nodesWith(wanted) == Consensus.NODES, Duration.ofSeconds(5)),
                "the nodes did not all commit again");
        devices.forEach(device -> assertEquals(List.of(), SoftDevice.of(device).takeBufferReports()));
    }

    private void boot(int id) {
        Device device = devices.get(id);
        Consensus consensus =
                bug.plantIn(id, disks.get(id), clients, random.nextLong(), note -> notes.accept(device, note));
        sim.spawn(
                device,
                "node " + id + " start",
                () -> new Replica(device, consensus, this).start(Listener.open(device, PORT), addresses));
    }

    private void passTicks(int least, int most) {
        sim.advance(drawTicks(least, most));
    }

    private Duration drawTicks(int least, int most) {
        return Duration.ofNanos(random.nextLong(least * Replica.TICK.toNanos(), most * Replica.TICK.toNanos()));
    }

    /** Hits one node, most often the leader, and undoes that after a while. A pause may last into the next fault. */
    private void strike() {
        int id = clients.leader() >= 0 && random.nextBoolean() ? clients.leader() : random.nextInt(Consensus.NODES);
        Device victim = devices.get(id);
        Device next = devices.get((id + 1) % Consensus.NODES);
        Device last = devices.get((id + 2) % Consensus.NODES);
        switch (random.nextInt(6)) {
            case 0 -> sim.partition(victim, next).partition(victim, last);
            case 1 -> sim.partitionOneWay(victim, next).loss(last, victim, 0.1);
            case 2, 3 -> {
                sim.pause(victim, drawTicks(2, 25));
                return;
            }
            default -> {
                sim.crash(victim);
                passTicks(1, 20);
                devices.set(id, sim.restart(victim));
                boot(id);
                return;
            }
        }
        passTicks(3, 20);
        sim.heal();
    }

    @Override
    public void spawn(String name, Work work) {
        sim.spawn(name, work::run);
    }

    @Override
    public void sleep(Duration time) throws InterruptedException {
        sim.sleep(time);
    }

    @Override
    public Duration patience() {
        return Replica.TICK.multipliedBy(4);
    }
}
