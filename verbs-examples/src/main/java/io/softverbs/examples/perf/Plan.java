package io.softverbs.examples.perf;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.Opcode;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.Failure;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * What both ends must agree on. The client decides it and the server adopts it.
 *
 * @param sendDepth operations outstanding on each queue pair
 * @param postList operations in one post
 * @param signalEvery operations for each completion that is asked for
 * @param segments messages in one large send, or 0 for plain requests
 */
record Plan(
        Benchmark benchmark,
        int firstSize,
        int lastSize,
        int queuePairs,
        int idleQueuePairs,
        int sendDepth,
        int receiveDepth,
        int postList,
        int signalEvery,
        int inlineLimit,
        @Nullable Mtu mtu,
        int ackTimeout,
        Notice notice,
        int segments) {
    static final int MAX_SIZE = 1 << 30;
    static final int MAX_QUEUE_PAIRS = 1 << 16;
    static final int LSO_HEADER = 16;

    /** How the target of a write learns of it. */
    enum Notice {
        NONE,
        IMM,
        SEND
    }

    Plan {
        Failure.requireRange("-s", firstSize, 1, MAX_SIZE);
        Failure.requireRange("-s", lastSize, firstSize, MAX_SIZE);
        Failure.requireRange("-q", queuePairs, 1, MAX_QUEUE_PAIRS);
        Failure.requireRange("--idle-qps", idleQueuePairs, 0, MAX_QUEUE_PAIRS);
        Failure.requireRange("--lso", segments, 0, 1 << 16);
        Failure.requireRange("-t", sendDepth, 1, Integer.MAX_VALUE);
        Failure.requireRange("-l", postList, 1, sendDepth);
        Failure.requireRange("-Q", signalEvery, 1, sendDepth);
        Failure.requireRange("-r", receiveDepth, 2L * postList * Math.max(1, segments), Integer.MAX_VALUE);
        Failure.requireRange("-I", inlineLimit, 0, Integer.MAX_VALUE);
        Failure.requireRange("-u", ackTimeout, 0, 31);
        if (benchmark == Benchmark.ATOMIC_LAT) {
            Failure.requireRange("for atomic-lat, -s", firstSize, Long.BYTES, Long.BYTES);
        }
        if (segments > 0) {
            Failure.requireRange("with --lso, -s", firstSize, LSO_HEADER + 1, MAX_SIZE);
        }
    }

    static Plan decode(long[] words) {
        int[] n = Arrays.stream(words).mapToInt(Math::toIntExact).toArray();
        return new Plan(
                Benchmark.values()[n[0]],
                n[1],
                n[2],
                n[3],
                n[4],
                n[5],
                n[6],
                n[7],
                n[8],
                n[9],
                n[10] == 0 ? null : Mtu.ofBytes(n[10]),
                n[11],
                Notice.values()[n[12]],
                n[13]);
    }

    long[] encode() {
        return new long[] {
            benchmark.ordinal(),
            firstSize,
            lastSize,
            queuePairs,
            idleQueuePairs,
            sendDepth,
            receiveDepth,
            postList,
            signalEvery,
            inlineLimit,
            mtu == null ? 0 : mtu.bytes(),
            ackTimeout,
            notice.ordinal(),
            segments
        };
    }

    /** Refuses a plan that the device cannot run, naming the flag. */
    void check(Device device) {
        if (benchmark == Benchmark.ATOMIC_LAT) {
            Devices.require(device, Capability.ATOMICS);
        }
        if (notice == Notice.IMM) {
            Devices.require(device, Capability.WRITE_WITH_IMM);
        }
        if (segments > 0) {
            Devices.require(device, Capability.LSO);
            Failure.requireRange(
                    "the payload of one --lso request",
                    (long) segments * (lastSize - LSO_HEADER),
                    1,
                    device.limit(Limit.MAX_TSO));
        }
        Failure.requireRange("-t", sendDepth, 1, device.limit(Limit.MAX_QP_WR) / requestsPerOperation());
        Failure.requireRange("-r", receiveDepth, 1, device.limit(Limit.MAX_QP_WR));
        Failure.requireRange("-I", inlineLimit, 0, device.limit(Limit.MAX_INLINE_DATA));
        Failure.requireRange("-q plus --idle-qps", queuePairs + idleQueuePairs, 1, device.limit(Limit.MAX_QP));
        Failure.requireRange("-q times the depths -t and -r", completions(), 1, device.limit(Limit.MAX_CQE));
    }

    /** Returns the room that lets every request fail without overrunning the completion queue. */
    long completions() {
        return queuePairs * ((long) sendDepth * requestsPerOperation() + (consumesReceives() ? receiveDepth : 0));
    }

    int requestsPerOperation() {
        return notice == Notice.SEND ? 2 : 1;
    }

    int messagesPerPost() {
        return postList * Math.max(1, segments);
    }

    /** A step is one post on every queue pair. */
    long messagesPerStep() {
        return (long) messagesPerPost() * queuePairs;
    }

    boolean consumesReceives() {
        return benchmark.opcode == Opcode.SEND || notice != Notice.NONE;
    }

    List<Integer> sizes() {
        return LongStream.iterate(firstSize, size -> size <= lastSize, size -> 2 * size)
                .mapToObj(size -> (int) size)
                .toList();
    }
}
