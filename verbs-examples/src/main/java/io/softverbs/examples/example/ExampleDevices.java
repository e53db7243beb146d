package io.softverbs.examples.example;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.WorkCompletion;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.Failure;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Opens the devices of an example, which reach one another, and does the set-up that every example needs. */
final class ExampleDevices implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    private final IntFunction<Device> opener;
    private final PrintWriter out;
    private final Deque<Device> devices = new ArrayDeque<>();

    /** A device with a protection domain and a completion queue: one participant in an example. */
    record Node(Device device, ProtectionDomain pd, CompletionQueue cq) {
        /** Registers that many zero bytes of direct memory. */
        MemoryRegion register(int length, Access... access) {
            return pd.register(Devices.allocate(length), access);
        }

        /** Creates an RC queue pair with the default sizes. */
        QueuePair reliable() {
            return pd.createQueuePair(QueuePairConfig.reliable(cq));
        }

        /** Waits for the next completion, which must be a success. */
        WorkCompletion awaitSuccess() throws InterruptedException {
            return ExampleDevices.awaitSuccess(cq);
        }
    }

    ExampleDevices(String spec, PrintWriter out) {
        this(index -> Devices.open(index == 0 ? spec : Devices.sibling(spec)), out);
    }

    /** The function opens a device, given how many it has opened before. */
    ExampleDevices(IntFunction<Device> opener, PrintWriter out) {
        this.opener = opener;
        this.out = out;
    }

    /** Opens one more device, which must have these capabilities. It is closed when the example ends. */
    Node node(Capability... needed) {
        Device device = opener.apply(devices.size());
        devices.push(device);
        for (Capability capability : needed) {
            Devices.require(device, capability);
        }
        return new Node(device, device.allocateProtectionDomain(), device.createCompletionQueue(256));
    }

    /** Runs a participant's blocking code on a thread of its own. */
    static <T> Future<T> start(String name, Callable<T> party) {
        FutureTask<T> task = new FutureTask<>(party);
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return task;
    }

    /** Waits for what {@link #start} started, and fails if that failed. */
    static <T> T join(Future<T> party) throws InterruptedException {
        try {
            return party.get();
        } catch (ExecutionException e) {
            throw Failure.of(Objects.requireNonNull(e.getCause()));
        }
    }

    /** Prints a line, formatted as by {@link String#format}. */
    @SuppressWarnings("AnnotateFormatMethod")
    void say(String format, @Nullable Object... arguments) {
        out.println(String.format(Locale.ROOT, format, arguments));
    }

    /** Fails the example unless the claim holds. */
    static void check(boolean holds, String claim) {
        if (!holds) {
            throw new Failure("expected that " + claim);
        }
    }

    /** Waits for the next completion, whatever its status. */
    static WorkCompletion await(CompletionQueue cq) throws InterruptedException {
        WorkCompletion completion = cq.awaitCompletion(PATIENCE);
        if (completion == null) {
            throw new Failure("nothing completed in " + PATIENCE.toSeconds() + " s");
        }
        return completion;
    }

    /** Waits for the next completion, which must be a success. */
    static WorkCompletion awaitSuccess(CompletionQueue cq) throws InterruptedException {
        WorkCompletion completion = await(cq);
        if (!completion.isSuccess()) {
            throw new Failure(completion.toString());
        }
        return completion;
    }

    /** Returns the bytes of an ASCII text. */
    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.US_ASCII);
    }

    /** Returns part of a region as ASCII text. */
    static String text(MemoryRegion region, long offset, long length) {
        byte[] bytes = new byte[Math.toIntExact(length)];
        region.get(offset, bytes);
        return new String(bytes, StandardCharsets.US_ASCII);
    }

    @Override
    public void close() {
        devices.forEach(Device::close);
    }
}
