package io.softverbs.examples.perf;

import io.softverbs.api.Opcode;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.Spelling;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Collectors;

/** What {@code perf} can measure. */
enum Benchmark {
    SEND_LAT(Opcode.SEND, true),
    WRITE_LAT(Opcode.RDMA_WRITE, true),
    READ_LAT(Opcode.RDMA_READ, true),
    ATOMIC_LAT(Opcode.FETCH_AND_ADD, true),
    SEND_BW(Opcode.SEND, false),
    WRITE_BW(Opcode.RDMA_WRITE, false),
    READ_BW(Opcode.RDMA_READ, false);

    final Opcode opcode;
    final boolean latency;

    Benchmark(Opcode opcode, boolean latency) {
        this.opcode = opcode;
        this.latency = latency;
    }

    static Benchmark named(String name) {
        return Arrays.stream(values())
                .filter(benchmark -> benchmark.toString().equals(Spelling.plain(name)))
                .findFirst()
                .orElseThrow(() -> Failure.usage("there is no test '" + name + "'; the tests are "
                        + Arrays.stream(values()).map(Benchmark::toString).collect(Collectors.joining(", "))));
    }

    /** Returns whether data travels with the request, rather than with its response. */
    boolean pushes() {
        return opcode == Opcode.SEND || opcode == Opcode.RDMA_WRITE;
    }

    /** Returns whether the server answers each message with one of its own, so that latency is half a round trip. */
    boolean echoes() {
        return latency && pushes();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
