package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.ScriptedQueue.HOST;
import static io.softverbs.examples.nvme.ScriptedQueue.NQN;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Device;
import io.softverbs.api.Verbs;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.sim.Simulation;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A target, and a device for its hosts. The target's time passes only in {@link #pass}. */
final class TargetFixture implements AutoCloseable {
    static final int ENABLE = 0x460001;

    final List<String> log = new CopyOnWriteArrayList<>();
    final Device hostDevice;
    final NvmeTarget target;

    private final Device targetDevice;
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final Executor loop;

    /** An enabled controller with one I/O queue. */
    record Host(ScriptedQueue admin, ScriptedQueue io, int controller) {}

    /** The spec may also be "simulated " and a kind. */
    TargetFixture(String spec, BlockStore store) {
        boolean simulated = spec.startsWith("simulated ");
        Simulation simulation = simulated ? new Simulation(1) : null;
        targetDevice = simulated ? simulation.open(spec.split(" ", 2)[1]) : Verbs.open(spec);
        hostDevice = simulated ? simulation.open(spec.split(" ", 2)[1]) : Verbs.open(spec);
        loop = simulated ? this::runInTurn : thread;
        target = new NvmeTarget(targetDevice, 0, NQN, store, loop, log::add);
        target.start();
    }

    /** Runs a task on the caller's thread, but never inside another. */
    private void runInTurn(Runnable task) {
        boolean idle = tasks.isEmpty();
        tasks.add(task);
        while (idle && !tasks.isEmpty()) {
            tasks.element().run();
            tasks.remove();
        }
    }

    ScriptedQueue queue(int id) throws InterruptedException {
        return new ScriptedQueue(hostDevice, id).open(target.address());
    }

    Host host(int keepAliveMillis) throws InterruptedException {
        ScriptedQueue admin = queue(0);
        int controller = (int) admin.call(admin.connectCommand(NQN, HOST, 0xFFFF, keepAliveMillis))
                .ok();
        admin.call(admin.setProperty(0x14, ENABLE)).ok();
        return new Host(admin, ioQueue(1, controller), controller);
    }

    ScriptedQueue ioQueue(int id, int controller) throws InterruptedException {
        ScriptedQueue io = queue(id);
        assertEquals(
                controller, io.call(io.connectCommand(NQN, HOST, controller, 0)).ok());
        return io;
    }

    void pass(Duration time) {
        for (long tick = 0; tick < time.dividedBy(NvmeTarget.TICK); tick++) {
            CompletableFuture.runAsync(target::tick, loop).join();
        }
    }

    /** Stops the target, which must leave nothing open on its device. */
    @Override
    public void close() {
        try (hostDevice;
                targetDevice) {
            CompletableFuture.runAsync(target::close, loop).join();
            assertEquals(List.of(), SoftDevice.of(targetDevice).openObjects());
        } finally {
            thread.shutdown();
        }
    }
}
