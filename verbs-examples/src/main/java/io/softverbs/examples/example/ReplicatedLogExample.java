package io.softverbs.examples.example;

import io.softverbs.api.Device;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.replication.Clients;
import io.softverbs.examples.replication.Consensus;
import io.softverbs.examples.replication.Disk;
import io.softverbs.examples.replication.Platform;
import io.softverbs.examples.replication.Replica;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;

/** Runs three {@link Replica}s on the JDK's threads, stops the leader, and sees the other two carry on. */
final class ReplicatedLogExample implements Example, Platform {
    private static final int ENTRIES = 100;
    private static final Duration LIMIT = Duration.ofSeconds(60);

    private final Clients clients = new Clients();
    private final List<Future<?>> threads = new ArrayList<>();

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        List<Listener> listeners = new ArrayList<>();
        List<Device> nodes = new ArrayList<>();
        List<Replica> replicas = new ArrayList<>();
        for (int id = 0; id < Consensus.NODES; id++) {
            nodes.add(devices.node().device());
            listeners.add(Listener.open(nodes.get(id), 0));
            replicas.add(new Replica(nodes.get(id), new Consensus(id, new Disk(), clients, id, note -> {}), this));
        }
        List<ServiceAddress> cluster = listeners.stream().map(Listener::address).toList();
        try {
            for (int id = 0; id < Consensus.NODES; id++) {
                replicas.get(id).start(listeners.get(id), cluster);
            }
            awaitCommits(Consensus.NODES, ENTRIES);
            int first = clients.leader();
            devices.say("node %d leads, and all three nodes have committed the same %d entries", first, ENTRIES);

            replicas.get(first).stop();
            nodes.get(first).close();
            devices.say("node %d has stopped", first);

            awaitCommits(Consensus.NODES - 1, clients.committed() + ENTRIES);
            ExampleDevices.check(clients.leader() != first, "another node leads");
            devices.say("node %d leads, has lost no entry, and has committed %d more", clients.leader(), ENTRIES);
        } finally {
            replicas.forEach(Replica::stop);
        }
    }

    /** Waits until that many nodes have that many entries. A node that commits a wrong one fails its thread. */
    private void awaitCommits(int nodes, int entries) throws InterruptedException {
        long start = System.nanoTime();
        while (clients.nodesWith(entries) < nodes) {
            for (Future<?> thread : threads) {
                if (thread.isDone()) {
                    ExampleDevices.join(thread);
                }
            }
            ExampleDevices.check(System.nanoTime() - start < LIMIT.toNanos(), nodes + " nodes commit " + entries);
            Thread.sleep(10);
        }
    }

    @Override
    public void spawn(String name, Work work) {
        threads.add(ExampleDevices.start(name, () -> {
            work.run();
            return name;
        }));
    }

    @Override
    public void sleep(Duration time) throws InterruptedException {
        Thread.sleep(time.toMillis());
    }

    @Override
    public Duration patience() {
        return Duration.ofSeconds(5);
    }
}
