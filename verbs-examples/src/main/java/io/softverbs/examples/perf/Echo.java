package io.softverbs.examples.perf;

import io.softverbs.api.ReceiveRequest;
import java.io.IOException;
import java.util.Arrays;
import org.HdrHistogram.Histogram;

/** Both ends of send-lat and write-lat: one message each way. A plain write is noticed by polling its last byte. */
final class Echo implements Workload {
    private final Rig rig;
    private final int size;
    private final boolean pollsMemory;
    private final int window;
    private final int signalEvery;
    private final Post[] posts;
    private final ReceiveRequest[] receives;
    private int marker;

    Echo(Rig rig, int size) {
        this.rig = rig;
        this.size = size;
        pollsMemory = !rig.receives();
        window = rig.plan.sendDepth();
        signalEvery = rig.plan.signalEvery();
        posts = Post.forLanes(rig, size);
        receives = Arrays.stream(rig.lanes).map(rig::receiveFor).toArray(ReceiveRequest[]::new);
    }

    @Override
    public long run(long steps, Histogram times) throws IOException, InterruptedException {
        long elapsed = rig.end.isClient() ? ask(steps, times) : answer(steps);
        rig.drainAll();
        if (!pollsMemory) {
            rig.checkReceived(steps * rig.lanes.length, size);
        }
        return elapsed;
    }

    private long ask(long steps, Histogram times) throws IOException, InterruptedException {
        long start = System.nanoTime();
        long before = start;
        long roundTrip = -1;
        for (long left = steps - 1; left >= 0; left--) {
            for (Lane lane : rig.lanes) {
                nextMarker();
                send(lane, left);
                // The previous time is recorded here, while the message is under way.
                if (roundTrip >= 0) {
                    times.recordValue(roundTrip / 2);
                }
                await(lane);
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
            for (Lane lane : rig.lanes) {
                nextMarker();
                await(lane);
                send(lane, left);
            }
        }
        return 0;
    }

    /** From 1 to 255, since a cleared inbox holds 0. */
    private void nextMarker() {
        marker = marker == 255 ? 1 : marker + 1;
    }

    private void send(Lane lane, long left) throws IOException, InterruptedException {
        if (pollsMemory) {
            rig.buffers.outBytes.put(size - 1, (byte) marker);
        }
        posts[lane.index].to(lane, left % signalEvery == 0);
        // The chores come after the post, where they delay nothing.
        if (lane.reposted < lane.goal) {
            lane.reposted++;
            lane.qp.postReceive(receives[lane.index]);
        }
        rig.drain(lane, window - 1);
    }

    private void await(Lane lane) throws IOException, InterruptedException {
        if (pollsMemory) {
            while (rig.buffers.inbox.getByteAcquire(size - 1) != (byte) marker) {
                rig.pace(false);
            }
            rig.pace(true);
        } else {
            lane.goal++;
            while (lane.received < lane.goal) {
                rig.pace(rig.reap() > 0);
            }
        }
    }
}
