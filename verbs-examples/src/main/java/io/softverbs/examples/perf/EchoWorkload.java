package io.softverbs.examples.perf;

import io.softverbs.api.ReceiveRequest;
import java.io.IOException;
import java.util.Arrays;
import org.HdrHistogram.Histogram;

/** Both ends of send-lat and write-lat: one message each way. A plain write is noticed by polling its last byte. */
final class EchoWorkload implements Workload {
    private final PerfQueues queues;
    private final int size;
    private final boolean pollsMemory;
    private final int window;
    private final int signalEvery;
    private final RequestChain[] posts;
    private final ReceiveRequest[] receives;
    private int marker;

    EchoWorkload(PerfQueues queues, int size) {
        this.queues = queues;
        this.size = size;
        pollsMemory = !queues.receives();
        window = queues.plan.sendDepth();
        signalEvery = queues.plan.signalEvery();
        posts = RequestChain.forEachQueuePair(queues, size);
        receives = Arrays.stream(queues.queuePairs).map(queues::receiveFor).toArray(ReceiveRequest[]::new);
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        long elapsed = queues.end.isClient() ? ask(steps, times) : answer(steps);
        queues.drainAll();
        if (!pollsMemory) {
            queues.checkReceived(steps * queues.queuePairs.length, size);
        }
        return elapsed;
    }

    private long ask(long steps, Histogram times) throws IOException, InterruptedException {
        long start = System.nanoTime();
        long before = start;
        long roundTrip = -1;
        for (long left = steps - 1; left >= 0; left--) {
            for (QueuePairProgress progress : queues.queuePairs) {
                nextMarker();
                send(progress, left);
                // The previous time is recorded here, while the message is under way.
                if (roundTrip >= 0) {
                    times.recordValue(roundTrip / 2);
                }
                await(progress);
                long now = System.nanoTime();
                roundTrip = now - before;
                before = now;
            }
        }
        times.recordValue(roundTrip / 2);
        return before - start;
    }

    private long answer(long steps) throws IOException, InterruptedException {
        for (long left = steps - 1; left >= 0; left--) {
            for (QueuePairProgress progress : queues.queuePairs) {
                nextMarker();
                await(progress);
                send(progress, left);
            }
        }
        return 0;
    }

    /** From 1 to 255, since a cleared inbox holds 0. */
    private void nextMarker() {
        marker = marker == 255 ? 1 : marker + 1;
    }

    private void send(QueuePairProgress progress, long left) throws IOException, InterruptedException {
        // Unless the message is inline, its bytes are the device's until its completion is polled.
        boolean lendsOutbox = pollsMemory && !queues.isInline(size);
        if (lendsOutbox) {
            queues.drainAll();
        }
        if (pollsMemory) {
            queues.buffers.outBytes.put(size - 1, (byte) marker);
        }
        posts[progress.index].to(progress, lendsOutbox || left % signalEvery == 0);
        // Reposting and polling come after the post, so that they do not delay the message.
        if (progress.reposted < progress.goal) {
            progress.reposted++;
            progress.qp.postReceive(receives[progress.index]);
        }
        queues.drain(progress, window - 1);
    }

    private void await(QueuePairProgress progress) throws IOException, InterruptedException {
        if (pollsMemory) {
            while (queues.buffers.inbox.getByteAcquire(size - 1) != (byte) marker) {
                queues.pace(false);
            }
            queues.pace(true);
        } else {
            progress.goal++;
            while (progress.received < progress.goal) {
                queues.pace(queues.reap() > 0);
            }
        }
    }
}
