package io.softverbs.examples.perf;

import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.Opcode;
import io.softverbs.examples.cli.ByteSize;
import io.softverbs.examples.cli.Control;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Ends;
import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The flags of {@code perf}, and the plan that they make. */
@Command(
        name = "perf",
        description = {
            "Measure latency or bandwidth, like perftest.",
            "The client's flags decide the run; a server needs only TEST, -d, -p and -R."
        },
        footer = {"%nExample:", "  softverbs perf send-lat --pair -s 64"})
public final class PerfCommand implements Callable<Integer> {
    private static final int LARGEST_IN_SWEEP = 1 << 23;

    @Mixin
    Ends ends = new Ends();

    @Parameters(
            index = "0",
            paramLabel = "TEST",
            description = "send-lat, write-lat, read-lat, atomic-lat, send-bw, write-bw or read-bw.")
    String test = "";

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "HOST",
            description = "The server. Without it, be the server.")
    @Nullable
    String host;

    @Option(
            names = {"-p", "--port"},
            paramLabel = "PORT",
            description = "The server's port; 0 takes a free one. Default: 18515.")
    int port = 18515;

    @Option(
            names = {"-s", "--size"},
            converter = ByteSize.OfMessage.class,
            paramLabel = "BYTES",
            description =
                    "The size of a message, such as 512 or 64K. Default: 2 for latency, 8 for atomics, 65536 for bandwidth.")
    @Nullable
    Integer size;

    @Option(
            names = {"-a", "--all"},
            description = "Run every power of two from 2 bytes to -s, by default 8 MiB.")
    boolean sweep;

    @Option(
            names = {"-n", "--iters"},
            paramLabel = "COUNT",
            description = "The messages on each queue pair, rounded up to whole posts. Without it, -D applies.")
    @Nullable
    Long iterations;

    @Option(
            names = {"-D", "--duration"},
            paramLabel = "SECONDS",
            description = "How long to measure each size. Default: 1.")
    @Nullable
    Double seconds;

    @Option(
            names = "--warmup",
            paramLabel = "SECONDS",
            description = "The longest warm-up; it ends sooner once both JIT compilers are idle. Default: 30.")
    double warmupSeconds = 30;

    @Option(
            names = {"-t", "--tx-depth"},
            paramLabel = "COUNT",
            description =
                    "The operations outstanding on each queue pair. Default: a share of 512 messages, or 64 for latency.")
    @Nullable
    Integer sendDepth;

    @Option(
            names = {"-r", "--rx-depth"},
            paramLabel = "COUNT",
            description = "The receives posted on each queue pair. Default: four times the messages outstanding.")
    @Nullable
    Integer receiveDepth;

    @Option(
            names = {"-q", "--qp"},
            paramLabel = "COUNT",
            description = "The number of queue pairs, which take turns. Default: 1.")
    int queuePairs = 1;

    @Option(
            names = "--idle-qps",
            paramLabel = "COUNT",
            description = "Also connect this many queue pairs that carry nothing.")
    int idleQueuePairs;

    @Option(
            names = {"-l", "--post_list"},
            paramLabel = "COUNT",
            description = "The operations in one post, for bandwidth. Default: 1.")
    int postList = 1;

    @Option(
            names = {"-Q", "--cq-mod"},
            paramLabel = "COUNT",
            description = "Ask for one completion in this many operations. Default: a quarter of -t, at most 64.")
    @Nullable
    Integer signalEvery;

    @Option(
            names = {"-I", "--inline_size"},
            converter = ByteSize.OfMessage.class,
            paramLabel = "BYTES",
            description = "Post messages up to this size inline. Default: 128, or the device's limit if lower.")
    @Nullable
    Integer inlineLimit;

    @Option(
            names = {"-m", "--mtu"},
            paramLabel = "BYTES",
            description = "The path MTU. Default: the most that both ends carry.")
    @Nullable
    Mtu mtu;

    @Option(
            names = {"-u", "--qp-timeout"},
            paramLabel = "N",
            description = "Resend after 4.096 us * 2^N. Default: 17 (0.54 s).")
    int ackTimeout = 17;

    @Option(
            names = "--notify",
            paramLabel = "none|imm|send",
            description = "Tell the target of each write: with an immediate, or with a 4-byte send in the same post.")
    Plan.Notice notice = Plan.Notice.NONE;

    @Option(
            names = "--lso",
            paramLabel = "COUNT",
            description = "For send-bw, make each request a large send of this many messages.")
    int segments;

    @Option(
            names = {"-R", "--rdma_cm"},
            description = Control.MANAGED_HELP)
    boolean managed;

    @Option(
            names = "--perftest",
            description = "Speak to Linux's ib_write_bw or ib_read_bw. Give both ends the same -s and -q.")
    boolean perftest;

    @Option(names = "--json", description = "Follow the table with a line of JSON for each size.")
    boolean json;

    @Option(
            names = {"-x", "-g", "--gid-index"},
            paramLabel = "INDEX",
            description = "The GID of a real adapter. An emulated device has one, and ignores this.")
    @Nullable
    Integer gidIndex;

    @Option(
            names = {"-i", "--ib-port"},
            paramLabel = "PORT",
            description = "The port of a real adapter. An emulated device has only port 1.")
    @Nullable
    Integer devicePort;

    @Option(
            names = {"-c", "--connection"},
            paramLabel = "TYPE",
            description = "Accepted if it is RC.")
    String connection = "RC";

    @Option(
            names = {"-S", "--sl"},
            paramLabel = "LEVEL",
            description = "Accepted; a device has no service levels.")
    int serviceLevel;

    @Option(
            names = {"-F", "--CPU-freq"},
            description = "Accepted; time is not measured in processor cycles.")
    boolean ignoreCpuFrequency;

    @Option(
            names = {"-N", "--noPeak"},
            description = "Accepted; there is no peak bandwidth in the report.")
    boolean noPeak;

    @Option(names = "--perform_warm_up", description = "Accepted; every run warms up, unless --warmup is 0.")
    boolean warmUp;

    @Option(names = "--report_gbits", description = "Show bandwidth in the table as Gb/sec (10^9 bits), not MiB/sec.")
    boolean gigabits;

    /** Creates the command. */
    public PerfCommand() {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        Benchmark benchmark = Benchmark.named(test);
        refuseMisfits(benchmark);
        Schedule schedule =
                new Schedule(iterations, nanos("-D", seconds == null ? 1 : seconds), nanos("--warmup", warmupSeconds));
        // Made once without a device, so that a server refuses a wrong flag before it waits for anyone.
        plan(benchmark, Integer.MAX_VALUE, Integer.MAX_VALUE);
        ends.run(host, port, end -> run(end, benchmark, schedule));
        return 0;
    }

    private void run(End end, Benchmark benchmark, Schedule schedule) throws IOException, InterruptedException {
        Device device = end.device();
        Plan plan = plan(benchmark, device.limit(Limit.MAX_QP_WR), device.limit(Limit.MAX_INLINE_DATA));
        plan.check(device);
        boolean throughManager = Control.isManaged(end, managed, mtu);
        refuse(
                perftest && throughManager,
                "--perftest exchanges addresses over TCP, so it goes with neither -R nor iwarp");
        Report report = new Report(end, json, gigabits);
        try (Control control = Control.open(end, throughManager)) {
            if (perftest) {
                new PerftestSession(end, control, plan, report).run(schedule);
            } else if (end.isClient()) {
                new ClientSession(new ControlMessages(end, control), plan, report).run(schedule);
            } else {
                new ServerSession(new ControlMessages(end, control), plan, report).run();
            }
        }
        report.finish();
    }

    private void refuseMisfits(Benchmark benchmark) {
        refuse(iterations != null && seconds != null, "-n and -D both say how long to run; give one of them");
        refuse(benchmark.latency && postList != 1, "-l is for bandwidth tests, not " + benchmark);
        refuse(sweep && benchmark == Benchmark.ATOMIC_LAT, "-a does not go with atomic-lat, whose size is always 8");
        refuse(
                notice != Plan.Notice.NONE && benchmark.opcode != Opcode.RDMA_WRITE,
                "--notify is for write-lat and write-bw, not " + benchmark);
        refuse(segments != 0 && benchmark != Benchmark.SEND_BW, "--lso is for send-bw, not " + benchmark);
        refuse(
                perftest && benchmark != Benchmark.WRITE_BW && benchmark != Benchmark.READ_BW,
                "--perftest is for write-bw and read-bw, not " + benchmark);
        refuse(
                perftest && (notice != Plan.Notice.NONE || idleQueuePairs != 0),
                "--perftest goes with neither --notify nor --idle-qps");
        refuse(!connection.strip().equalsIgnoreCase("RC"), "-c is " + connection + ", but perf measures only RC");
        ends.choosePort(devicePort, gidIndex);
        Failure.requireRange("-S", serviceLevel, 0, 15);
        if (iterations != null) {
            Failure.requireRange("-n", iterations, 1, 1L << 40);
        }
    }

    private static void refuse(boolean wrong, String why) {
        if (wrong) {
            throw Failure.usage(why);
        }
    }

    private static long nanos(String flag, double seconds) {
        refuse(!(seconds >= 0 && seconds <= 86_400), flag + " is " + seconds + "; it must be from 0 to 86400 seconds");
        return (long) (seconds * 1e9);
    }

    private Plan plan(Benchmark benchmark, int maxRequests, int maxInline) {
        int usual = benchmark == Benchmark.ATOMIC_LAT ? Long.BYTES : benchmark.latency ? 2 : 65536;
        int last = Objects.requireNonNullElse(size, sweep ? LARGEST_IN_SWEEP : usual);
        int first = sweep ? Math.min(last, segments > 0 ? 2 * Plan.LSO_HEADER : 2) : last;
        long messagesPerOperation = Math.max(1, segments);
        long share = benchmark.latency ? 64 : 512 / (Math.max(1, queuePairs) * messagesPerOperation);
        int sends = Objects.requireNonNullElse(sendDepth, (int)
                Math.min(maxRequests / 2, Math.max(share, 4L * Math.max(1, postList))));
        int receives =
                Objects.requireNonNullElse(receiveDepth, (int) Math.min(maxRequests, 4 * messagesPerOperation * sends));
        return new Plan(
                benchmark,
                first,
                last,
                queuePairs,
                idleQueuePairs,
                sends,
                receives,
                postList,
                Objects.requireNonNullElse(signalEvery, Math.max(1, Math.min(64, sends / 4))),
                Objects.requireNonNullElse(inlineLimit, Math.min(128, maxInline)),
                mtu,
                ackTimeout,
                notice,
                segments);
    }
}
