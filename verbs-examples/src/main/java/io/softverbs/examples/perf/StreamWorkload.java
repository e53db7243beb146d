package io.softverbs.examples.perf;

import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/** The client of a bandwidth test. It keeps every send queue full, and stops the clock once the server has it all. */
final class StreamWorkload implements Workload {
    private final PerfQueues queues;
    private final RequestChain[] posts;
    private final int window;
    private final int burst;
    private final int messagesPerPost;
    private final boolean needsCredit;
    private final SendRequest probe;

    StreamWorkload(PerfQueues queues, int size) {
        this.queues = queues;
        Plan plan = queues.plan;
        posts = RequestChain.forEachQueuePair(queues, size);
        window = plan.sendDepth() / plan.postList();
        burst = Math.max(1, plan.signalEvery() / plan.postList());
        messagesPerPost = plan.messagesPerPost();
        needsCredit = plan.consumesReceives();
        probe = new SendRequest()
                .read(queues.remoteWords.address(), queues.remoteWords.key())
                .sge(queues.buffers.words, Buffers.SCRATCH, 1)
                .signaled();
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        long outstanding = steps * queues.queuePairs.length;
        for (QueuePairProgress progress : queues.queuePairs) {
            progress.goal = progress.posted + steps;
        }
        long start = System.nanoTime();
        long before = start;
        while (outstanding > 0) {
            boolean posted = false;
            for (QueuePairProgress progress : queues.queuePairs) {
                posted |= postBurst(progress);
            }
            queues.pace(queues.reap() > 0 || posted);
            long completed = outstanding - outstanding();
            if (completed > 0) {
                long now = System.nanoTime();
                times.recordValueWithCount((now - before) / (completed * messagesPerPost), completed * messagesPerPost);
                before = now;
                outstanding -= completed;
            }
        }
        awaitDelivery();
        return System.nanoTime() - start;
    }

    private long outstanding() {
        long sum = 0;
        for (QueuePairProgress progress : queues.queuePairs) {
            sum += progress.goal - progress.completed;
        }
        return sum;
    }

    /** Posts up to the next signaled request, as far as the send queue and the receiver have room. */
    private boolean postBurst(QueuePairProgress progress) {
        long signaled = Math.min(progress.goal, (progress.posted / burst + 1) * burst);
        long limit = Math.min(signaled, progress.completed + window);
        if (needsCredit && limit > allowed(progress)) {
            readCredit(progress);
            limit = Math.min(limit, allowed(progress));
        }
        boolean any = progress.posted < limit;
        RequestChain post = posts[progress.index];
        while (progress.posted < limit) {
            post.to(progress, progress.posted + 1 == signaled);
        }
        return any;
    }

    private long allowed(QueuePairProgress progress) {
        return (progress.credited + queues.plan.receiveDepth()) / messagesPerPost;
    }

    private void readCredit(QueuePairProgress progress) {
        progress.credited =
                Math.max(progress.credited, queues.buffers.words.getLongAcquire(Buffers.creditOffset(progress.index)));
    }

    private void awaitDelivery() throws IOException, InterruptedException {
        // An iWARP write completes when TCP takes it, but a read behind it is answered only once it has landed.
        boolean unconfirmed = queues.end.device().transport() == TransportType.IWARP
                && queues.plan.benchmark().pushes();
        for (QueuePairProgress progress : queues.queuePairs) {
            if (needsCredit) {
                for (readCredit(progress);
                        progress.credited < progress.posted * messagesPerPost;
                        readCredit(progress)) {
                    queues.pace(false);
                }
            } else if (unconfirmed) {
                progress.qp.postSend(probe.id(progress.nextId()));
            }
        }
        queues.drainAll();
    }
}
