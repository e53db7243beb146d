package io.softverbs.examples.perf;

import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/**
 * The server of a bandwidth test that consumes receives. It reposts them in batches, and writes their running count
 * into the client's memory, so that no message ever finds the queue empty.
 */
final class ReceiveWorkload implements Workload {
    private final PerfQueues queues;
    private final int size;
    private final ReceiveRequest[] chain;
    private final SendRequest credit = new SendRequest().signaled();

    ReceiveWorkload(PerfQueues queues, int size) {
        this.queues = queues;
        this.size = size;
        chain = new ReceiveRequest[Math.max(1, queues.plan.receiveDepth() / 8)];
        for (int i = chain.length - 1; i >= 0; i--) {
            chain[i] = queues.receiveFor(queues.queuePairs[0]).next(i + 1 < chain.length ? chain[i + 1] : null);
        }
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        for (QueuePairProgress progress : queues.queuePairs) {
            progress.goal += steps * queues.plan.messagesPerPost();
        }
        boolean finished = false;
        while (!finished) {
            queues.pace(queues.reap() > 0);
            finished = true;
            for (QueuePairProgress progress : queues.queuePairs) {
                replenish(progress);
                finished &= progress.credited == progress.goal;
            }
        }
        queues.drainAll();
        queues.checkReceived(steps * queues.plan.messagesPerStep(), size);
        return 0;
    }

    private void replenish(QueuePairProgress progress) {
        long used = progress.received - progress.reposted;
        if (used >= chain.length || (used > 0 && progress.received == progress.goal)) {
            int first = (int) Math.max(0, chain.length - used);
            for (int i = first; i < chain.length; i++) {
                chain[i].id(progress.receiveId());
            }
            progress.qp.postReceive(chain[first]);
            progress.reposted += chain.length - first;
        }
        // One credit at a time, so that its word is not changed while the device may still read it.
        if (progress.credited < progress.reposted && progress.posted == progress.completed) {
            long offset = Buffers.creditOffset(progress.index);
            progress.credited = progress.reposted;
            queues.buffers.words.putLong(offset, progress.credited);
            credit.write(queues.remoteWords.address() + offset, queues.remoteWords.key())
                    .sge(queues.buffers.words, offset, Long.BYTES);
            progress.qp.postSend(credit.id(progress.nextId()));
        }
    }
}
