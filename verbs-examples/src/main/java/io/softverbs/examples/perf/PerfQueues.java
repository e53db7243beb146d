package io.softverbs.examples.perf;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.examples.cli.Control;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.Patience;
import io.softverbs.provider.SoftDevice;
import java.io.IOException;

/** One end's queues and memory, and the polling that every workload shares. */
final class PerfQueues {
    static final int NOTICE_LENGTH = 4;
    private static final int BATCH = 128;

    final End end;
    final Plan plan;
    final ProtectionDomain pd;
    final Buffers buffers;
    final QueuePairProgress[] queuePairs;
    private final Control control;
    private final CompletionQueue cq;
    private final Patience patience;
    private final WorkCompletion[] batch = WorkCompletion.array(BATCH);

    /** The other end's {@link Buffers#words}. */
    OfferedMemory remoteWords = new OfferedMemory(0, 0);

    long receivedBytes;

    PerfQueues(End end, Control control, Plan plan) {
        this.end = end;
        this.control = control;
        this.plan = plan;
        pd = end.device().allocateProtectionDomain();
        cq = end.device().createCompletionQueue((int) plan.completions());
        buffers = new Buffers(pd, plan);
        end.device().extension(SoftDevice.class).ifPresent(soft -> {
            soft.allowOverlap(buffers.inbox);
            soft.allowOverlap(buffers.words);
        });
        queuePairs = new QueuePairProgress[plan.queuePairs()];
        patience = new Patience(end);
    }

    /** Returns whether messages complete receives at this end. */
    boolean receives() {
        return plan.consumesReceives() && (plan.benchmark().latency || !end.isClient());
    }

    QueuePairConfig config() {
        // Room for inline data makes every WQE larger, so ask only for what some size will use.
        int inline = plan.sizes().stream().filter(this::isInline).reduce(0, Math::max);
        return QueuePairConfig.reliable(cq)
                .maxSendRequests(plan.sendDepth() * plan.requestsPerOperation())
                .maxReceiveRequests(receives() ? plan.receiveDepth() : 1)
                .maxInlineData(Math.max(inline, Math.min(NOTICE_LENGTH, plan.inlineLimit())))
                .maxLsoHeader(plan.segments() > 0 ? Plan.LSO_HEADER : 0);
    }

    boolean isInline(int size) {
        return size <= plan.inlineLimit() && plan.benchmark().pushes() && plan.segments() == 0;
    }

    /** Connects every queue pair to the other end's, posts the receives, and swaps the keys. */
    void connect(ControlMessages messages) throws IOException, InterruptedException {
        QueuePairConfig config = config();
        for (int i = 0; i < queuePairs.length; i++) {
            QueuePairProgress progress =
                    new QueuePairProgress(i, control.connect(pd, config, plan.mtu(), plan.ackTimeout()));
            queuePairs[i] = progress;
            if (plan.segments() > 0) {
                progress.qp.selectLso(LsoRuleSet.REPLICATE);
            }
            ReceiveRequest receive = receiveFor(progress);
            for (int slot = 0; receives() && slot < plan.receiveDepth(); slot++) {
                progress.qp.postReceive(receive);
            }
        }
        QueuePairConfig idle = QueuePairConfig.reliable(end.device().createCompletionQueue(1))
                .maxSendRequests(1)
                .maxReceiveRequests(1);
        for (int i = 0; i < plan.idleQueuePairs(); i++) {
            control.connect(pd, idle, plan.mtu(), plan.ackTimeout());
        }
        OfferedMemory offered = buffers.offered();
        long[] keys =
                messages.swap(offered.address(), offered.key(), buffers.words.address(), buffers.words.remoteKey());
        for (QueuePairProgress progress : queuePairs) {
            progress.target = new OfferedMemory(keys[0], (int) keys[1]);
        }
        remoteWords = new OfferedMemory(keys[2], (int) keys[3]);
    }

    ReceiveRequest receiveFor(QueuePairProgress progress) {
        ReceiveRequest request = new ReceiveRequest().id(progress.receiveId());
        return plan.notice() == Plan.Notice.NONE
                ? request.sge(buffers.inbox, 0, plan.lastSize())
                : request.sge(buffers.words, Buffers.SCRATCH, NOTICE_LENGTH);
    }

    /** Returns what this end does in a round. */
    Workload workload(int size) {
        Benchmark benchmark = plan.benchmark();
        if (benchmark.echoes()) {
            return new EchoWorkload(this, size);
        }
        if (end.isClient()) {
            return benchmark.latency ? new RequestWorkload(this, size) : new StreamWorkload(this, size);
        }
        return receives() ? new ReceiveWorkload(this, size) : (steps, times) -> serveUntilTold();
    }

    /** Polls as the target of one-sided operations, so that this thread runs the device and no other has to wake. */
    long serveUntilTold() throws IOException, InterruptedException {
        // On loop the client's thread runs both devices, so a second one adds nothing to a stream.
        boolean told = Devices.isLoop(end.device()) && !plan.benchmark().latency;
        patience.reset();
        while (!told) {
            reap();
            told = patience.idle() && control.hasMessage();
        }
        while (!control.hasMessage()) {
            Thread.sleep(1);
        }
        return 0;
    }

    /** Polls once, adds each completion to its queue pair's progress, and returns how many did. */
    int reap() {
        int count = cq.poll(batch);
        for (int i = 0; i < count; i++) {
            WorkCompletion done = batch[i];
            if (!done.isSuccess()) {
                throw end.failed(done);
            }
            long id = done.id();
            if (id < 0) {
                queuePairs[(int) ~id].received++;
                receivedBytes += done.byteLength();
            } else {
                queuePairs[(int) id & (1 << QueuePairProgress.INDEX_BITS) - 1].completed =
                        id >>> QueuePairProgress.INDEX_BITS;
            }
        }
        return count;
    }

    /** Tells the spin guard whether the last turn of a polling loop got something done. */
    void pace(boolean progressed) throws IOException, InterruptedException {
        if (progressed) {
            patience.reset();
        } else if (patience.idle()) {
            // The results are not needed: each of these calls throws if the other end has failed.
            reap();
            control.hasMessage();
        }
    }

    /** Polls until a queue pair has at most that many posts outstanding. */
    void drain(QueuePairProgress progress, long allowed) throws IOException, InterruptedException {
        while (progress.posted - progress.completed > allowed) {
            pace(reap() > 0);
        }
    }

    void drainAll() throws IOException, InterruptedException {
        for (QueuePairProgress progress : queuePairs) {
            drain(progress, 0);
        }
    }

    /** Fails unless the receives since the last call add up to that many messages. */
    void checkReceived(long messages, int size) {
        long expected = messages * (plan.notice() == Plan.Notice.SEND ? NOTICE_LENGTH : size);
        if (receivedBytes != expected) {
            throw new Failure("the data is wrong: " + messages + " messages brought " + receivedBytes + " bytes, not "
                    + expected);
        }
        receivedBytes = 0;
    }
}
