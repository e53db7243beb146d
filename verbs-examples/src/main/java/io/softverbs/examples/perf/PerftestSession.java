package io.softverbs.examples.perf;

import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.examples.cli.Control;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.HexFields;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Objects;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * Either end of write-bw or read-bw in perftest's exchange. The server is passive and learns only the client's last
 * result. The data is not checked, because perftest's is random.
 */
final class PerftestSession implements Schedule.Rounds {
    private static final String VERSION = "6.06";
    private static final int VERSION_LENGTH = 16;
    private static final int CYCLE_BUFFER = 4096;
    private static final int CACHE_LINE = 64;

    private final End end;
    private final Control control;
    private final PerfQueues queues;
    private final Meter meter;
    private final Report report;
    private final int readDepth;
    private @Nullable Workload workload;

    PerftestSession(End end, Control control, Plan plan, Report report) {
        this.end = end;
        this.control = control;
        this.report = report;
        queues = new PerfQueues(end, control, plan);
        meter = new Meter(end);
        readDepth =
                Math.min(end.device().limit(Limit.MAX_QP_RD_ATOM), end.device().limit(Limit.MAX_QP_INIT_RD_ATOM));
    }

    void run(Schedule schedule) throws IOException, InterruptedException {
        connect(negotiate());
        report.begin(queues);
        Result last = Result.ofRate(0, 0, 0, 0);
        if (end.isClient()) {
            for (int size : queues.plan.sizes()) {
                last = schedule.run(end, queues.plan, size, this);
                report.add(queues.plan.benchmark(), last);
            }
        } else {
            queues.serveUntilTold();
        }
        barrier();
        swapReports(last);
        barrier();
        // perftest writes this at both ends and reads it at neither.
        control.send("done\0".getBytes(StandardCharsets.US_ASCII));
    }

    private Mtu negotiate() throws IOException, InterruptedException {
        byte[] version = control.swap(end, Arrays.copyOf(VERSION.getBytes(StandardCharsets.US_ASCII), VERSION_LENGTH));
        if (!Character.isDigit(version[0]) || version[1] != '.') {
            throw new Failure(
                    "the other end does not speak perftest's exchange; give --perftest to both ends or to neither");
        }
        control.swap(
                end, ByteBuffer.allocate(Integer.BYTES).putInt(CYCLE_BUFFER).array());
        control.swap(end, ByteBuffer.allocate(Integer.BYTES).putInt(CACHE_LINE).array());
        Mtu own = Objects.requireNonNullElse(
                queues.plan.mtu(), end.device().queryPort().activeMtu());
        int theirs = new HexFields(end, control.swap(end, HexFields.encode("%d", own.value()))).nextInt(1);
        return Mtu.ofBytes(128 << Math.min(own.value(), theirs));
    }

    private void connect(Mtu mtu) throws IOException, InterruptedException {
        QueuePairConfig config = queues.config();
        for (int i = 0; i < queues.queuePairs.length; i++) {
            QueuePairProgress progress = new QueuePairProgress(i, queues.pd.createQueuePair(config));
            queues.queuePairs[i] = progress;
            HexFields key = new HexFields(end, control.swap(end, key(progress)));
            int lid = key.nextInt(4);
            int reads = key.nextInt(4);
            int queuePair = key.nextInt(6);
            int psn = key.nextInt(6);
            int remoteKey = key.nextInt(8);
            progress.target = new OfferedMemory(key.next(16), remoteKey);
            Gid gid = key.nextGid();
            HexFields.requireGid(gid);
            progress.qp.connect(
                    new Endpoint(gid, lid, queuePair, psn, mtu),
                    new QueuePairAttributes()
                            .pathMtu(mtu)
                            .timeout(queues.plan.ackTimeout())
                            .responderResources(readDepth)
                            .initiatorDepth(Math.min(reads, readDepth)));
        }
        for (QueuePairProgress progress : queues.queuePairs) {
            control.swap(end, key(progress));
        }
        barrier();
    }

    private byte[] key(QueuePairProgress progress) {
        Endpoint local = progress.qp.endpoint();
        OfferedMemory offered = queues.buffers.offered();
        return HexFields.encode(
                "%04x:%04x:%06x:%06x:%08x:%016x:%s:%08x:",
                local.lid(),
                readDepth,
                local.queuePairNumber(),
                local.psn(),
                offered.key(),
                offered.address(),
                HexFormat.ofDelimiter(":").formatHex(local.gid().toBytes()),
                0);
    }

    private void barrier() throws IOException, InterruptedException {
        control.swap(end, key(queues.queuePairs[0]));
    }

    private void swapReports(Result own) throws IOException, InterruptedException {
        long size = swapWord(own.size());
        long messages = swapWord(own.messages());
        swapWord(Double.doubleToLongBits(0)); // the peak, which is not measured here
        swapWord(Double.doubleToLongBits(own.mibPerSecond()));
        double millions = Double.longBitsToDouble(swapWord(Double.doubleToLongBits(own.messagesPerSecond() / 1e6)));
        if (!end.isClient()) {
            report.add(
                    queues.plan.benchmark(), Result.ofRate((int) size, messages, 1e6 * millions, meter.retransmits()));
        }
    }

    private long swapWord(long word) throws IOException, InterruptedException {
        return ByteBuffer.wrap(control.swap(
                        end, ByteBuffer.allocate(Long.BYTES).putLong(word).array()))
                .getLong();
    }

    @Override
    public void reset(int size) {
        queues.buffers.reset(size);
        workload = queues.workload(size);
    }

    @Override
    public Meter.Cost run(long steps, Histogram times) throws IOException, InterruptedException {
        return meter.measure(Objects.requireNonNull(workload), steps, times);
    }
}
