package io.softverbs.examples.perf;

import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/**
 * The server of a bandwidth test that consumes receives. It reposts them in batches, and writes their running count
 * into the client's memory, so that no message ever finds the queue empty.
 */
final class Sink implements Workload {
    private final Rig rig;
    private final int size;
    private final ReceiveRequest[] chain;
    private final SendRequest credit = new SendRequest().signaled();

    Sink(Rig rig, int size) {
        this.rig = rig;
        this.size = size;
        chain = new ReceiveRequest[Math.max(1, rig.plan.receiveDepth() / 8)];
        for (int i = chain.length - 1; i >= 0; i--) {
            chain[i] = rig.receiveFor(rig.lanes[0]).next(i + 1 < chain.length ? chain[i + 1] : null);
        }
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        for (Lane lane : rig.lanes) {
            lane.goal += steps * rig.plan.messagesPerPost();
        }
        boolean finished = false;
        while (!finished) {
            rig.pace(rig.reap() > 0);
            finished = true;
            for (Lane lane : rig.lanes) {
                replenish(lane);
                finished &= lane.credited == lane.goal;
            }
        }
        rig.drainAll();
        rig.checkReceived(steps * rig.plan.messagesPerStep(), size);
        return 0;
    }

    private void replenish(Lane lane) {
        long used = lane.received - lane.reposted;
        if (used >= chain.length || (used > 0 && lane.received == lane.goal)) {
            int first = (int) Math.max(0, chain.length - used);
            for (int i = first; i < chain.length; i++) {
                chain[i].id(lane.receiveId());
            }
            lane.qp.postReceive(chain[first]);
            lane.reposted += chain.length - first;
        }
        // One credit at a time, so that its word is not changed while the device may still read it.
        if (lane.credited < lane.reposted && lane.posted == lane.completed) {
            long offset = Buffers.creditOffset(lane.index);
            lane.credited = lane.reposted;
            rig.buffers.words.putLong(offset, lane.credited);
            credit.write(rig.remoteWords.address() + offset, rig.remoteWords.key())
                    .sge(rig.buffers.words, offset, Long.BYTES);
            lane.qp.postSend(credit.id(lane.nextId()));
        }
    }
}
