package io.softverbs.provider.engine;

import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Runs a device whose link is in memory, by two rules. A thread that gives a peer work runs that peer too, unless another
 * thread polls it. And any thread may run a device that none has polled or run for {@link PollingRate#PAUSE_NANOS}. So one
 * thread drives a whole fabric, and two threads use two cores. The exception is a bulk transfer, whose sender
 * {@linkplain #replacePoller replaces} its target's poller.
 */
@SuppressWarnings("ReferenceEquality") // threads and devices have identity
public final class MemoryRunner extends ThreadedRunner {

    // Bounds what one post or poll does for all devices together.
    private static final int CYCLES_PER_CALL = 32;
    // This many tasks and packets take well under a pause, so the devices that a thread is running stay attended.
    private static final int WORK_PER_CLOCK_READING = 16;

    // A poll counts as a batch if its tasks and packets, and the posts before it, number at least this many.
    private static final int WORK_OF_A_BATCH = 4;
    private static final long LONGEST_HANDLING_NANOS = 100_000;
    private static final long LONG_AGO = -PollingRate.PAUSE_NANOS;

    /** The devices that a thread is about to run. It is empty between that thread's calls. */
    private static final ThreadLocal<Queue<MemoryRunner>> TO_RUN = new ThreadLocal<>() {
        @Override
        protected Queue<MemoryRunner> initialValue() {
            return new ArrayDeque<>();
        }
    };

    private final FabricThread fabric;
    private final IoDriver link;
    private final FabricScan scan;
    private final Poller poller = new Poller(this);

    /** The peers that the present cycle has given work, and that this thread is to run. Guarded by the lock. */
    private final RewindingQueue<MemoryRunner> givenWork = new RewindingQueue<>();

    private long cycles;

    // The rest are hints, which threads use without the lock. A wrong one only costs time.

    /** When a thread last polled or ran it. */
    private long attendedAt = LONG_AGO;

    /** Whether the peer that it last gave work was left to the thread that polls there. */
    private boolean peerIsPolled;

    private int postsSincePoll;

    /** How much longer than usual the next poll may take to come, since the application has a batch to handle first. */
    private long handlingNanos;

    /** Adds a device to a fabric. */
    public MemoryRunner(FabricThread fabric, IoDriver link) {
        super(link);
        this.fabric = fabric;
        this.link = link;
        scan = new FabricScan(fabric, polling);
    }

    /** Lets other threads find it, once its link knows it. */
    public void start() {
        fabric.add(this);
    }

    @Override
    BackgroundThread background() {
        return fabric;
    }

    @Override
    long nextDue() {
        return link.hasInput() && !stopped ? 0 : super.nextDue();
    }

    public Poller poller() {
        return poller;
    }

    /** Sees to it that a peer runs, after this device's link has given it packets or room. */
    public void onWorkFor(Poller peer) {
        if (peer.isAnotherThread()) {
            peerIsPolled = true;
            leaveToOthers();
        } else {
            runNext(peer);
        }
    }

    /**
     * Takes or keeps the place of a peer's poller for the next {@link PollingRate#PAUSE_NANOS}, so that a bulk transfer to
     * that peer is read on this core.
     */
    public void replacePoller(Poller peer) {
        if (peer.isAnotherThread()) {
            peer.thread = Thread.currentThread();
        } else if (!peer.isReplaced()) {
            return;
        }
        // Written last and cleared first, so that no race leaves a sender in the poller's place with no end.
        peer.replacedUntil = fabric.clock() + PollingRate.PAUSE_NANOS;
    }

    /** Has this thread run a peer when the present cycle ends, even if another polls it. */
    public void runNext(Poller peer) {
        peerIsPolled = false;
        if (givenWork.contains(peer.runner)) {
            return;
        }
        try {
            if (givenWork.size() < CYCLES_PER_CALL) {
                givenWork.add(peer.runner);
                return;
            }
        } catch (OutOfMemoryError e) {
            // The peer runs all the same, only later.
        }
        leaveToScan(peer.runner);
    }

    /** Leaves a device that has work to an early scan, or else to the background thread. */
    private void leaveToScan(MemoryRunner device) {
        device.poller.endReplacement();
        if (device.poller.thread == null) {
            device.attendedAt = LONG_AGO;
            scan.hurry();
        }
        leaveToOthers();
    }

    /** Makes sure of work that was written to a ring: the background thread does it if no other thread does. */
    private void leaveToOthers() {
        VarHandle.fullFence();
        fabric.wakeBy(0);
    }

    @Override
    void submit(Task task) {
        // A device that posts is in a two-way exchange, so it goes back to its own thread.
        poller.endReplacement();
        int earlierPosts = postsSincePoll;
        postsSincePoll = Math.min(WORK_OF_A_BATCH, earlierPosts + 1);
        // While a peer runs on another core, the posts between two polls are gathered, which saves most cache misses.
        if ((earlierPosts > 0 && peerIsPolled) || !engine.lock.tryLockForCycle()) {
            signal(task);
            return;
        }
        schedulePosted(task);
        if (peerIsPolled) {
            runAndRelease(Part.TRANSMIT);
            return;
        }
        // Posts that run their peers are as good as polls. Otherwise the background thread would compete with them.
        long time = now();
        polling.onPoll(time);
        attendedAt = time;
        // No other thread runs a device that is posted to steadily, so the posts must fire its timers.
        Part part = engine.cycle.timers.earliest() <= time ? Part.WHOLE : Part.TRANSMIT;
        scan.after(runAndRelease(part, polling), time);
    }

    @Override
    int poll(long time, long pause) {
        fabric.onPoll();
        if (poller.isReplaced()) {
            // Reading its ring or lock would take their cache lines from the sender that is running it.
            if (time < poller.replacedUntil && poller.isAnotherThread() && !engine.cycle.hasSignals()) {
                return scan.after(0, time);
            }
            poller.endReplacement();
        }
        // Peers leave their packets to a poller, so only a thread that polls steadily becomes one.
        boolean steady = pause < PollingRate.PAUSE_NANOS + handlingNanos;
        if (steady == (poller.thread == null)) {
            poller.thread = steady ? Thread.currentThread() : null;
        }
        int posts = postsSincePoll;
        postsSincePoll = 0;
        handlingNanos = 0;
        attendedAt = time;
        int work = runIfDue(time, polling);
        if (work > 0 && work + posts >= WORK_OF_A_BATCH) {
            allowForBatch(time);
        }
        return scan.after(work, time);
    }

    /**
     * Keeps the device for its poller after a batch, which the application takes about as long to handle as the cycle did.
     * Otherwise two busy threads would each find the other's device unattended, and run it.
     */
    private void allowForBatch(long start) {
        long end = fabric.clock();
        polling.onWorked(end);
        handlingNanos = Math.min(LONGEST_HANDLING_NANOS, end - start);
        attendedAt = end + handlingNanos;
    }

    /** Runs it if it has work that no thread attends to. Returns as {@link BackgroundThread#doWork} does. */
    int runIfUnattended(long time, @Nullable PollingRate credited) {
        if (isAttended(time)) {
            return nextDue() > time ? 0 : BackgroundThread.BUSY;
        }
        // A poller that is in the middle of a long cycle has not gone away.
        if (poller.thread != null && !engine.lock.isLocked()) {
            poller.clear();
        }
        return runIfDue(time, credited);
    }

    boolean isAttended(long time) {
        return time - attendedAt < PollingRate.PAUSE_NANOS;
    }

    private int runIfDue(long time, @Nullable PollingRate credited) {
        if (nextDue() > time) {
            return 0;
        }
        if (!engine.lock.tryLockForCycle()) {
            return BackgroundThread.BUSY;
        }
        setNow(time);
        int work = runAndRelease(Part.WHOLE, credited);
        return work == 0 && nextDue() <= time ? BackgroundThread.BUSY : work;
    }

    @Override
    int runAndRelease(Part part) {
        return runAndRelease(part, null);
    }

    /**
     * Runs this device, and then those that have work as a result, until none has or enough has been done.
     *
     * @param credited the polling that this time counts as, or null if the caller neither posts nor polls
     */
    private int runAndRelease(Part part, @Nullable PollingRate credited) {
        int work = run(part, part == Part.WHOLE ? now() : 0);
        cycles += part == Part.WHOLE ? 1 : 0;
        Queue<MemoryRunner> toRun = handOver(work);
        if (part == Part.SCHEDULED) {
            givenWork.forgetTaken();
        }
        long time = latestNow();
        int workAtReading = 0;
        CallBacks callBacks = release();
        for (int left = CYCLES_PER_CALL; toRun != null && !toRun.isEmpty(); left--) {
            if (work - workAtReading >= WORK_PER_CLOCK_READING) {
                workAtReading = work;
                time = fabric.clock();
                if (credited != null) {
                    credited.onWorked(time);
                }
            }
            MemoryRunner next = toRun.remove();
            if (left <= 0) {
                leaveToScan(next);
            } else if (next.engine.lock.tryLockForCycle()) {
                work += next.runInPassing(time);
                CallBacks due = next.release();
                callBacks = due == null ? callBacks : due;
            } else {
                next.poller.endReplacement();
                next.leaveToOthers();
            }
        }
        // Only now, since the application's code may block or throw while devices wait to be run.
        if (callBacks != null) {
            callBacks.run();
        }
        return work;
    }

    private int runInPassing(long time) {
        attendedAt = time;
        // The second run sends the acknowledgements that would wait for a reply, since this thread will post none.
        int work = run(Part.WHOLE, time) + run(Part.TRANSMIT, time);
        cycles++;
        handOver(work);
        return work;
    }

    /** Adds the devices that a cycle has left with work to the calling thread's queue. Returns the queue, or null if it added none. */
    private @Nullable Queue<MemoryRunner> handOver(int work) {
        // If no other thread is at work on the connection, nothing is gained by leaving the rest for later.
        boolean unfinished = work > 0 && !peerIsPolled && hasWorkLeft() && !poller.isAnotherThread();
        if (givenWork.isEmpty() && !unfinished) {
            return null;
        }
        try {
            Queue<MemoryRunner> toRun = TO_RUN.get();
            while (!givenWork.isEmpty()) {
                MemoryRunner peer = givenWork.remove();
                if (!toRun.contains(peer)) {
                    toRun.add(peer);
                }
            }
            if (unfinished) {
                toRun.add(this);
            }
            return toRun;
        } catch (OutOfMemoryError e) {
            leaveToOthers();
            return null;
        }
    }

    private @Nullable CallBacks release() {
        fabric.wakeBy(publishDue());
        return engine.releaseAndTakeCallBacks();
    }

    /** Returns how many whole cycles it has run. Any thread may ask, after {@link #isAtWork}. */
    public long cycles() {
        return cycles;
    }

    /** Returns whether it has work or is doing some. Any thread may ask. */
    public boolean isAtWork() {
        // It looks twice, since a cycle that starts or ends meanwhile hides its work from one look.
        return nextDue() == 0 || engine.lock.isLocked() || nextDue() == 0;
    }

    @Override
    void onPollingStopped() {
        attendedAt = LONG_AGO;
        poller.clear();
        super.onPollingStopped();
    }

    @Override
    void expectPoll() {
        fabric.expectPoll(engine);
    }

    @Override
    public void close() {
        super.close();
        fabric.remove(this);
    }

    /** Who polls a device. Peers read that at every packet, so it lies apart from all that the device's thread writes. */
    @SuppressWarnings("UnusedVariable") // padding
    public static final class Poller {
        private long before0, before1, before2, before3, before4, before5, before6;
        private int fillsTheHeader;

        /** The poller, or the sender that has replaced it. Null if the threads that give it work are to run it. */
        private volatile @Nullable Thread thread;

        /** Until this time {@link #thread} is a sender, and the polls of other threads run no cycle. Otherwise it is 0. */
        private volatile long replacedUntil;

        private final MemoryRunner runner;

        private @Nullable Object after0, after1, after2, after3, after4, after5, after6, after7;
        private @Nullable Object after8, after9, after10, after11, after12, after13, after14;

        private Poller(MemoryRunner runner) {
            this.runner = runner;
        }

        /** Returns whether a sender has taken the poller's place. */
        private boolean isReplaced() {
            return replacedUntil != 0;
        }

        private void endReplacement() {
            if (isReplaced()) {
                clear();
            }
        }

        private void clear() {
            replacedUntil = 0;
            thread = null;
        }

        private boolean isAnotherThread() {
            Thread polling = thread;
            return polling != null && polling != Thread.currentThread();
        }
    }
}
