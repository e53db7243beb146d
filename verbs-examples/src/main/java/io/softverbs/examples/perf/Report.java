package io.softverbs.examples.perf;

import io.softverbs.api.QueuePairAttributes;
import io.softverbs.examples.cli.End;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/** Prints results as a table like perftest's, then, if asked, as lines of JSON. */
final class Report {
    private static final String RULE = "-".repeat(110);
    private static final double GIGABITS_PER_MIB = (8 << 20) / 1e9;

    private final End end;
    private final boolean json;
    private final boolean gigabits;
    private final List<String> jsonLines = new ArrayList<>();

    Report(End end, boolean json, boolean gigabits) {
        this.end = end;
        this.json = json;
        this.gigabits = gigabits;
    }

    void begin(PerfQueues queues) {
        Plan plan = queues.plan;
        StringJoiner settings = new StringJoiner(", ", " ", "");
        settings.add(plan.benchmark() + " on " + end.device().name()).add("QPs " + plan.queuePairs());
        QueuePairAttributes attributes = queues.queuePairs[0].qp.query();
        if (attributes.has(QueuePairAttributes.Field.PATH_MTU)) {
            settings.add("MTU " + attributes.pathMtu().bytes());
        }
        settings.add("TX depth " + plan.sendDepth())
                .add("post list " + plan.postList())
                .add("inline up to " + plan.inlineLimit());
        if (plan.notice() != Plan.Notice.NONE) {
            settings.add("notify by " + plan.notice().name().toLowerCase(Locale.ROOT));
        }
        if (plan.segments() > 0) {
            settings.add("LSO by " + plan.segments());
        }
        end.out().println(RULE);
        end.out().println(settings);
        end.out().println(RULE);
        if (plan.benchmark().latency) {
            row(
                    "#bytes",
                    "#iterations",
                    "t_min[usec]",
                    "t_max[usec]",
                    "t_typical[usec]",
                    "t_avg[usec]",
                    "99%[usec]",
                    "99.9%[usec]");
        } else {
            row(
                    "#bytes",
                    "#iterations",
                    gigabits ? "BW average[Gb/sec]" : "BW average[MiB/sec]",
                    "MsgRate[Mpps]",
                    "retransmits");
        }
    }

    private void row(Object... cells) {
        int width = cells.length > 5 ? 15 : 21;
        StringBuilder line = new StringBuilder(String.format(" %-10s %-12s", cells[0], cells[1]));
        for (int i = 2; i < cells.length; i++) {
            String cell = cells[i].toString();
            line.append(' ').append(cell).append(" ".repeat(Math.max(0, width - cell.length())));
        }
        end.out().println(line.toString().stripTrailing());
    }

    void add(Benchmark benchmark, Result r) {
        if (benchmark.latency) {
            row(
                    r.size(),
                    r.messages(),
                    fixed(r.min(), 2),
                    fixed(r.max(), 2),
                    fixed(r.p50(), 2),
                    fixed(r.mean(), 2),
                    fixed(r.p99(), 2),
                    fixed(r.p999(), 2));
        } else {
            row(
                    r.size(),
                    r.messages(),
                    fixed(gigabits ? r.mibPerSecond() * GIGABITS_PER_MIB : r.mibPerSecond(), 2),
                    fixed(r.messagesPerSecond() / 1e6, 6),
                    r.retransmits());
        }
        jsonLines.add(String.format(
                Locale.ROOT,
                "{\"test\":\"%s\",\"size\":%d,\"iterations\":%d,\"mean_us\":%s,\"p50_us\":%s,\"p99_us\":%s,"
                        + "\"mib_per_s\":%s,\"msg_per_s\":%s,\"alloc_bytes_per_op\":%s,\"retransmits\":%d}",
                benchmark,
                r.size(),
                r.messages(),
                fixed(r.mean(), 3),
                fixed(r.p50(), 3),
                fixed(r.p99(), 3),
                fixed(r.mibPerSecond(), 4),
                fixed(r.messagesPerSecond(), 1),
                fixed(r.allocatedPerMessage(), 2),
                r.retransmits()));
    }

    private static String fixed(double value, int decimals) {
        return Double.isFinite(value) ? String.format(Locale.ROOT, "%." + decimals + "f", value) : "null";
    }

    void finish() {
        end.out().println(RULE);
        if (json) {
            jsonLines.forEach(end.out()::println);
        }
    }
}
