package io.softverbs.examples.perf;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Measures how threads share devices: two threads in one fabric, and a target that polls slowly. See docs/performance.md. */
public final class Contention {
    private static final Duration ROUND = Duration.ofMillis(400);
    private static final int ROUNDS = 5;
    private static final int WARM_UP_ROUNDS = 16;
    private static final int DEPTH = 64;

    private Contention() {}

    public static void main(String[] arguments) {
        try (Writer first = new Writer("loop", 64);
                Writer second = new Writer("loop", 64)) {
            // Two busy threads leave the JIT compiler no core, so it finishes beside one.
            for (int round = 0; round < WARM_UP_ROUNDS; round++) {
                inParallel(round % 4 == 0 ? new Writer[] {first, second} : new Writer[] {first});
            }
            print("two threads with a pair each, to one", () -> inParallel(first, second) / inParallel(first));
        }
        List<String> all = List.of("roce:127.0.0.1:0?rcvbuf=212992", "iwarp:127.0.0.1", "loop");
        for (String spec : arguments.length == 0 ? all : List.of(arguments)) {
            try (Writer writer = new Writer(spec, 65_536)) {
                for (long micros : new long[] {0, 10, 50, 300, 2000}) {
                    print(
                            spec + ", a target that polls every " + micros + " us, to one that never does",
                            () -> whilePolled(writer, micros * 1000) / writer.run());
                }
            }
        }
    }

    /** Prints the median of some rounds, after two to warm up. */
    private static void print(String label, DoubleSupplier ratio) {
        double[] ratios =
                DoubleStream.generate(ratio).limit(ROUNDS + 2).skip(2).sorted().toArray();
        System.out.printf(Locale.ROOT, "%s: %.2f%n", label, ratios[ROUNDS / 2]);
    }

    private static double inParallel(Writer... writers) {
        return Stream.of(writers)
                .map(writer -> CompletableFuture.supplyAsync(writer::run, task -> new Thread(task).start()))
                .toList()
                .stream()
                .mapToDouble(CompletableFuture::join)
                .sum();
    }

    private static double whilePolled(Writer writer, long pauseNanos) {
        AtomicBoolean finished = new AtomicBoolean();
        Thread poller = new Thread(() -> {
            WorkCompletion[] none = WorkCompletion.array(1);
            while (!finished.get()) {
                writer.targetQueue.poll(none);
                pause(pauseNanos);
            }
        });
        poller.start();
        double rate = writer.run();
        finished.set(true);
        return rate;
    }

    /** Spins through short pauses, since a sleep takes at least 50 µs. */
    private static void pause(long nanos) {
        if (nanos >= 50_000) {
            LockSupport.parkNanos(nanos);
            return;
        }
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            Thread.onSpinWait();
        }
    }

    /** Two devices, and a stream of writes from one to the other. */
    private static final class Writer implements AutoCloseable {
        final CompletionQueue targetQueue;

        private final Device source;
        private final Device target;
        private final CompletionQueue cq;
        private final QueuePair qp;
        private final SendRequest write;

        Writer(String spec, int bytes) {
            source = Verbs.open(spec);
            target = Verbs.open(spec);
            ProtectionDomain near = source.allocateProtectionDomain();
            ProtectionDomain far = target.allocateProtectionDomain();
            cq = source.createCompletionQueue(DEPTH);
            targetQueue = target.createCompletionQueue(1);
            qp = near.createQueuePair(QueuePairConfig.reliable(cq).maxSendRequests(DEPTH));
            LocalConnection.open(qp, far.createQueuePair(QueuePairConfig.reliable(targetQueue)));
            MemoryRegion remote =
                    far.register(ByteBuffer.allocateDirect(bytes), Access.LOCAL_WRITE, Access.REMOTE_WRITE);
            write = new SendRequest()
                    .write(remote.address(), remote.remoteKey())
                    .sge(near.register(ByteBuffer.allocateDirect(bytes)), 0, bytes)
                    .signaled();
        }

        /** Returns the messages a second of one round. */
        double run() {
            WorkCompletion[] batch = WorkCompletion.array(DEPTH);
            long start = System.nanoTime();
            long posted = 0;
            long completed = 0;
            for (boolean more = true; more || completed < posted; more = System.nanoTime() - start < ROUND.toNanos()) {
                for (; more && posted - completed < DEPTH; posted++) {
                    qp.postSend(write);
                }
                int count = cq.poll(batch);
                for (int i = 0; i < count; i++) {
                    batch[i].orThrow();
                }
                completed += count;
            }
            return completed * 1e9 / (System.nanoTime() - start);
        }

        @Override
        public void close() {
            source.close();
            target.close();
        }
    }
}
