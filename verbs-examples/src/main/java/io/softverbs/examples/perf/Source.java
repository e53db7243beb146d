package io.softverbs.examples.perf;

import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/** The client of a bandwidth test. It keeps every send queue full, and stops the clock once the server has it all. */
final class Source implements Workload {
    private final Rig rig;
    private final Post[] posts;
    private final int window;
    private final int burst;
    private final int messagesPerPost;
    private final boolean needsCredit;
    private final SendRequest probe;

    Source(Rig rig, int size) {
        this.rig = rig;
        Plan plan = rig.plan;
        posts = Post.forLanes(rig, size);
        window = plan.sendDepth() / plan.postList();
        burst = Math.max(1, plan.signalEvery() / plan.postList());
        messagesPerPost = plan.messagesPerPost();
        needsCredit = plan.consumesReceives();
        probe = new SendRequest()
                .read(rig.remoteWords.address(), rig.remoteWords.key())
                .sge(rig.buffers.words, Buffers.SCRATCH, 1)
                .signaled();
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        long outstanding = steps * rig.lanes.length;
        for (Lane lane : rig.lanes) {
            lane.goal = lane.posted + steps;
        }
        long start = System.nanoTime();
        long before = start;
        while (outstanding > 0) {
            boolean posted = false;
            for (Lane lane : rig.lanes) {
                posted |= postBurst(lane);
            }
            rig.pace(rig.reap() > 0 || posted);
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
        for (Lane lane : rig.lanes) {
            sum += lane.goal - lane.completed;
        }
        return sum;
    }

    /** Posts up to the next signaled request, as far as the send queue and the receiver have room. */
    private boolean postBurst(Lane lane) {
        long signaled = Math.min(lane.goal, (lane.posted / burst + 1) * burst);
        long limit = Math.min(signaled, lane.completed + window);
        if (needsCredit && limit > allowed(lane)) {
            readCredit(lane);
            limit = Math.min(limit, allowed(lane));
        }
        boolean any = lane.posted < limit;
        Post post = posts[lane.index];
        while (lane.posted < limit) {
            post.to(lane, lane.posted + 1 == signaled);
        }
        return any;
    }

    private long allowed(Lane lane) {
        return (lane.credited + rig.plan.receiveDepth()) / messagesPerPost;
    }

    private void readCredit(Lane lane) {
        lane.credited = Math.max(lane.credited, rig.buffers.words.getLongAcquire(Buffers.creditOffset(lane.index)));
    }

    private void awaitDelivery() throws IOException, InterruptedException {
        // An iWARP write completes when TCP takes it, but a read behind it is answered only once it has landed.
        boolean unconfirmed = rig.end.device().transport() == TransportType.IWARP
                && rig.plan.benchmark().pushes();
        for (Lane lane : rig.lanes) {
            if (needsCredit) {
                for (readCredit(lane); lane.credited < lane.posted * messagesPerPost; readCredit(lane)) {
                    rig.pace(false);
                }
            } else if (unconfirmed) {
                lane.qp.postSend(probe.id(lane.nextId()));
            }
        }
        rig.drainAll();
    }
}
