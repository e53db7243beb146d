package io.softverbs.examples.nvme;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Device;
import io.softverbs.examples.cli.ByteSize;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Opens the store and the device, and runs an {@link NvmeTarget} on one thread until it is stopped. */
@Command(
        name = "nvme-target",
        description = "Serve memory or a file as an NVMe over Fabrics disk, until stopped.",
        footer = {
            "%nExample:",
            "  softverbs nvme-target -d roce:192.0.2.1 --file disk.img --size 1G",
            "  nvme connect -t rdma -a 192.0.2.1 -s 4420 -n " + NvmeTargetCommand.DEFAULT_NQN
        })
public final class NvmeTargetCommand implements Callable<Integer> {
    static final String DEFAULT_NQN = "nqn.2026-01.io.softverbs:ram";

    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Option(
            names = {"-d", "--ib-dev"},
            paramLabel = "SPEC",
            description = Devices.SPEC_HELP + " Default: roce:127.0.0.1.")
    String spec = "roce:127.0.0.1";

    @Option(names = "-p", paramLabel = "PORT", description = "The port for hosts and for discovery. Default: 4420.")
    int port = 4420;

    @Option(
            names = "--size",
            paramLabel = "BYTES",
            converter = ByteSize.class,
            description = "Serve this much memory, such as 64M. With --file, create or extend the file to this size.")
    @Nullable
    Long size;

    @Option(names = "--file", paramLabel = "PATH", description = "Serve this file.")
    @Nullable
    Path file;

    @Option(names = "--nqn", paramLabel = "NAME", description = "The subsystem's name. Default: " + DEFAULT_NQN + ".")
    String nqn = DEFAULT_NQN;

    /** Creates the command. */
    public NvmeTargetCommand() {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        Failure.requireRange("the port", port, 0, 65535);
        checkName();
        if (Devices.isLoop(spec)) {
            throw Failure.usage("no host can reach a loop device; use roce:ADDRESS or iwarp:ADDRESS");
        }
        try (Device device = Devices.open(spec);
                BlockStore store = openStore()) {
            throw new Failure(serve(device, store));
        }
    }

    private void checkName() {
        nqn = nqn.strip();
        if (!nqn.matches("nqn\\.\\d{4}-\\d{2}\\.\\P{Cc}+") || nqn.equals(DataPages.DISCOVERY_NQN)) {
            throw Failure.usage("--nqn is '" + nqn + "'; a subsystem's name has the form nqn.YYYY-MM.DOMAIN:NAME");
        }
        int bytes = nqn.getBytes(StandardCharsets.UTF_8).length;
        Failure.requireRange("the length of --nqn", bytes, 1, DataPages.MAX_NQN_BYTES);
    }

    private BlockStore openStore() throws IOException {
        if (size != null && (size <= 0 || size % BlockStore.BLOCK_BYTES != 0)) {
            throw Failure.usage("--size is " + size + "; it must be a positive multiple of " + BlockStore.BLOCK_BYTES);
        }
        if (file == null) {
            if (size == null) {
                throw Failure.usage("say what to serve: --size 64M for memory, or --file PATH");
            }
            if (size > Runtime.getRuntime().maxMemory()) {
                throw new Failure("--size is " + size + ", but the JVM may use only "
                        + Runtime.getRuntime().maxMemory() + " bytes; add --file, or raise -Xmx in JAVA_OPTS");
            }
            return new MemoryStore(size);
        }
        if (size == null && !Files.exists(file)) {
            throw Failure.usage(file + " does not exist; add --size to create it");
        }
        BlockStore store = FileStore.open(file, size == null ? 0 : size);
        if (store.blocks() == 0) {
            store.close();
            throw Failure.usage(file + " has less than one block; add --size to extend it");
        }
        return store;
    }

    /** Serves until the thread is interrupted, or until the device fails, and then returns why it has. */
    @SuppressWarnings("FutureReturnValueIgnored") // ticking ends with the executor
    private String serve(Device device, BlockStore store) throws InterruptedException {
        PrintWriter err = command.commandLine().getErr();
        BlockingQueue<String> failures = new LinkedBlockingQueue<>();
        ScheduledExecutorService loop = Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "nvme"));
        NvmeTarget target = new NvmeTarget(device, port, nqn, store, loop, err::println);
        try {
            device.onEvent(loop, event -> {
                if (event.type() == AsyncEvent.Type.DEVICE_FATAL) {
                    failures.add(event.explanation());
                }
            });
            target.start();
            long tick = NvmeTarget.TICK.toMillis();
            loop.scheduleWithFixedDelay(target::tick, tick, tick, TimeUnit.MILLISECONDS);
            err.println("serving " + store.blocks() * BlockStore.BLOCK_BYTES + " bytes of " + store + " as " + nqn);
            err.println("waiting for a client on " + target.address());
            return failures.take();
        } finally {
            loop.execute(target::close);
            loop.shutdown();
            loop.awaitTermination(1, TimeUnit.MINUTES);
        }
    }
}
