package io.softverbs.examples.perf;

import io.softverbs.api.Access;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Opcode;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.Failure;
import java.nio.ByteBuffer;

/** An end's registered memory. Every message leaves from one place and lands in one place, as in perftest. */
final class Buffers {
    /** The offset in {@link #words} of a scratch area, for notices and results that nobody reads. */
    static final int SCRATCH = 0;

    // perftest spreads small messages over a page, so the buffer must be at least that large.
    private static final int MIN_LENGTH = 8192;
    private static final int CREDITS = 64;

    final MemoryRegion outbox;
    final MemoryRegion inbox;
    final MemoryRegion words;
    final ByteBuffer outBytes;
    private final ByteBuffer inBytes;
    private final Plan plan;
    private final Device device;
    private long placedAtReset;

    Buffers(ProtectionDomain pd, Plan plan) {
        device = pd.device();
        this.plan = plan;
        outBytes = Devices.allocate(Math.max(MIN_LENGTH, (long) plan.lastSize() * Math.max(1, plan.segments())));
        inBytes = Devices.allocate(Math.max(MIN_LENGTH, plan.lastSize()));
        outbox = pd.register(outBytes, Access.REMOTE_READ);
        inbox = pd.register(
                inBytes,
                Access.LOCAL_WRITE,
                plan.benchmark() == Benchmark.ATOMIC_LAT ? Access.REMOTE_ATOMIC : Access.REMOTE_WRITE);
        words = pd.register(
                Devices.allocate(creditOffset(plan.queuePairs())),
                Access.LOCAL_WRITE,
                Access.REMOTE_WRITE,
                Access.REMOTE_READ);
    }

    /** Returns where, in {@link #words}, a receiver writes how many receives it has reposted on a queue pair. */
    static long creditOffset(int queuePair) {
        return CREDITS + (long) Long.BYTES * queuePair;
    }

    /** Returns what the other end's requests are to name. */
    OfferedMemory offered() {
        return OfferedMemory.of(plan.benchmark().opcode == Opcode.RDMA_READ ? outbox : inbox);
    }

    /**
     * Returns a byte of the test pattern. It is never zero, and its period divides no packet size, so a misplaced
     * packet shows.
     */
    private static byte pattern(int index) {
        return (byte) (1 + index % 251);
    }

    /** Returns the header behind which each segment of a large send looks like a plain message. */
    static ByteBuffer lsoHeader() {
        ByteBuffer header = ByteBuffer.allocate(Plan.LSO_HEADER);
        for (int i = 0; i < Plan.LSO_HEADER; i++) {
            header.put(i, pattern(i));
        }
        return header;
    }

    /** Lays out the outbox for messages of a size, and empties the inbox. */
    void reset(int size) {
        int skipped = plan.segments() > 0 ? Plan.LSO_HEADER : 0;
        int position = 0;
        for (int copy = 0; copy < Math.max(1, plan.segments()); copy++) {
            for (int i = skipped; i < size; i++) {
                outBytes.put(position++, pattern(i));
            }
        }
        for (int i = 0; i < size; i++) {
            inBytes.put(i, (byte) 0);
        }
        placedAtReset = placed();
    }

    private long placed() {
        return device.counters().getOrDefault("dma_write_bytes", 0L);
    }

    /** At an end that gets data, fails unless the inbox holds the pattern and the device placed that many messages. */
    void check(int size, long messages, boolean client) {
        Benchmark benchmark = plan.benchmark();
        if (benchmark == Benchmark.ATOMIC_LAT || (!benchmark.echoes() && client == benchmark.pushes())) {
            return;
        }
        int marker = benchmark.echoes() && !plan.consumesReceives() ? 1 : 0;
        for (int i = 0; i < size - marker; i++) {
            if (inBytes.get(i) != pattern(i)) {
                throw new Failure(String.format(
                        "the data is wrong: byte %d of %d is 0x%02x, not 0x%02x", i, size, inBytes.get(i), pattern(i)));
            }
        }
        long placed = placed() - placedAtReset;
        // A real adapter does not count what it places.
        if (Devices.isEmulated(device) && placed < messages * size) {
            throw new Failure(
                    "the data is wrong: " + messages + " messages of " + size + " bytes placed only " + placed);
        }
    }
}
