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
import java.io.IOException;

/** One end's queues and memory, and the polling that every workload shares. */
final class Rig {
    static final int NOTICE_LENGTH = 4;
    private static final int BATCH = 128;

    final End end;
    final Plan plan;
    final ProtectionDomain pd;
    final Buffers buffers;
    final Lane[] lanes;
    private final Control control;
    private final CompletionQueue cq;
    private final Patience patience;
    private final WorkCompletion[] batch = WorkCompletion.array(BATCH);

    /** The other end's {@link Buffers#words}. */
    Target remoteWords = new Target(0, 0);

    long receivedBytes;

    Rig(End end, Control control, Plan plan) {
        this.end = end;
        this.control = control;
        this.plan = plan;
        pd = end.device().allocateProtectionDomain();
        cq = end.device().createCompletionQueue((int) plan.completions());
        buffers = new Buffers(pd, plan);
        lanes = new Lane[plan.queuePairs()];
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
    void connect(Dialogue dialogue) throws IOException, InterruptedException {
        QueuePairConfig config = config();
        for (int i = 0; i < lanes.length; i++) {
            Lane lane = new Lane(i, control.connect(pd, config, plan.mtu(), plan.ackTimeout()));
            lanes[i] = lane;
            if (plan.segments() > 0) {
                lane.qp.selectLso(LsoRuleSet.REPLICATE);
            }
            ReceiveRequest receive = receiveFor(lane);
            for (int slot = 0; receives() && slot < plan.receiveDepth(); slot++) {
                lane.qp.postReceive(receive);
            }
        }
        QueuePairConfig idle = QueuePairConfig.reliable(end.device().createCompletionQueue(1))
                .maxSendRequests(1)
                .maxReceiveRequests(1);
        for (int i = 0; i < plan.idleQueuePairs(); i++) {
            control.connect(pd, idle, plan.mtu(), plan.ackTimeout());
        }
        Target offered = buffers.offered();
        long[] keys =
                dialogue.swap(offered.address(), offered.key(), buffers.words.address(), buffers.words.remoteKey());
        for (Lane lane : lanes) {
            lane.target = new Target(keys[0], (int) keys[1]);
        }
        remoteWords = new Target(keys[2], (int) keys[3]);
    }

    ReceiveRequest receiveFor(Lane lane) {
        ReceiveRequest request = new ReceiveRequest().id(lane.receiveId());
        return plan.notice() == Plan.Notice.NONE
                ? request.sge(buffers.inbox, 0, plan.lastSize())
                : request.sge(buffers.words, Buffers.SCRATCH, NOTICE_LENGTH);
    }

    /** Returns what this end does in a round. */
    Workload workload(int size) {
        Benchmark benchmark = plan.benchmark();
        if (benchmark.echoes()) {
            return new Echo(this, size);
        }
        if (end.isClient()) {
            return benchmark.latency ? new Query(this, size) : new Source(this, size);
        }
        return receives() ? new Sink(this, size) : (steps, times) -> serveUntilTold();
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

    /** Polls once, counts what completed into its lane, and returns how many did. */
    int reap() {
        int count = cq.poll(batch);
        for (int i = 0; i < count; i++) {
            WorkCompletion done = batch[i];
            if (!done.isSuccess()) {
                throw end.failed(done);
            }
            long id = done.id();
            if (id < 0) {
                lanes[(int) ~id].received++;
                receivedBytes += done.byteLength();
            } else {
                lanes[(int) id & (1 << Lane.INDEX_BITS) - 1].completed = id >>> Lane.INDEX_BITS;
            }
        }
        return count;
    }

    /** Paces a loop by whether its last turn got something done. */
    void pace(boolean progressed) throws IOException, InterruptedException {
        if (progressed) {
            patience.reset();
        } else if (patience.idle()) {
            // Neither call is for its result: each fails if the other end has.
            reap();
            control.hasMessage();
        }
    }

    /** Polls until a lane has at most that many posts outstanding. */
    void drain(Lane lane, long allowed) throws IOException, InterruptedException {
        while (lane.posted - lane.completed > allowed) {
            pace(reap() > 0);
        }
    }

    void drainAll() throws IOException, InterruptedException {
        for (Lane lane : lanes) {
            drain(lane, 0);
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
