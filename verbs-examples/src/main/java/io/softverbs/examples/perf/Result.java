package io.softverbs.examples.perf;

import java.util.Arrays;
import org.HdrHistogram.Histogram;

/** The figures for one size. Times are microseconds per message, and what was not measured is NaN. */
record Result(
        int size,
        long messages,
        double mean,
        double min,
        double p50,
        double p99,
        double p999,
        double max,
        double messagesPerSecond,
        double allocatedPerMessage,
        long retransmits) {
    static Result of(Plan plan, int size, long messages, Meter.Cost cost, Histogram times) {
        double nanos = Math.max(1, cost.nanos()) / (plan.benchmark().echoes() ? 2.0 : 1.0) / messages;
        return new Result(
                size,
                messages,
                nanos / 1e3,
                times.getMinValue() / 1e3,
                times.getValueAtPercentile(50) / 1e3,
                times.getValueAtPercentile(99) / 1e3,
                times.getValueAtPercentile(99.9) / 1e3,
                times.getMaxValue() / 1e3,
                1e9 / nanos,
                (double) cost.allocatedBytes() / messages,
                cost.retransmits());
    }

    /** Returns what a perftest client tells its server. */
    static Result ofRate(int size, long messages, double messagesPerSecond, long retransmits) {
        double unknown = Double.NaN;
        return new Result(
                size,
                messages,
                1e6 / messagesPerSecond,
                unknown,
                unknown,
                unknown,
                unknown,
                unknown,
                messagesPerSecond,
                unknown,
                retransmits);
    }

    static Result decode(long[] words, int offset) {
        double[] n = Arrays.stream(words)
                .skip(offset)
                .mapToDouble(Double::longBitsToDouble)
                .toArray();
        return new Result((int) n[0], (long) n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], (long) n[10]);
    }

    long[] encode() {
        double[] values = {
            size,
            (double) messages,
            mean,
            min,
            p50,
            p99,
            p999,
            max,
            messagesPerSecond,
            allocatedPerMessage,
            (double) retransmits
        };
        return Arrays.stream(values).mapToLong(Double::doubleToLongBits).toArray();
    }

    double mibPerSecond() {
        return messagesPerSecond * size / (1 << 20);
    }
}
