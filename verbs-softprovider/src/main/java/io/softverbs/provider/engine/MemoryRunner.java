package io.softverbs.provider.engine;

import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Runs a device whose link is in memory. A thread that has run it goes on to run the peers that it gave work, unless
 * another thread is polling them. So one thread drives a whole fabric, and two threads use two cores.
 */
public final class MemoryRunner extends ThreadedRunner {

    // Bounds what one post or poll does for all devices together.
    private static final int CYCLES_PER_CALL = 32;

    // After this much work a poll has lasted long enough to be worth another reading of the clock.
    private static final int WORK_WORTH_TIMING = 4;

    // A poller that comes back within this time is doing nothing else.
    private static final long SPINNING_PAUSE_NANOS = 2_000;

    // A poller looks for devices that nobody runs this often; looking costs it and their pollers cache misses.
    private static final long IDLE_SCAN_NANOS = 10_000;
    private static final long BUSY_SCAN_NANOS = 50_000;
    private static final int DEVICES_PER_SCAN = 64;

    private final FabricThread fabric;
    private final IoDriver link;

    /** Set while some thread has it in its list of the peers to run next, which is linked through {@link #nextListed}. */
    private final AtomicBoolean listed = new AtomicBoolean();

    private @Nullable MemoryRunner nextListed;

    // The peers that the present cycle has given work, and that this thread is to run. Guarded by the lock.
    private @Nullable MemoryRunner firstPeer;
    private @Nullable MemoryRunner lastPeer;

    /** Whether the peer that it last gave work was left to the thread that polls there. */
    private boolean peerIsPolled;

    private long cycles;
    private @Nullable Thread latestThread;

    // Hints of the threads that post and poll here, which write them without the lock.
    private boolean postedSincePoll;
    private long latestPause;
    private long lastScan;
    private int scanPosition;

    /** The thread that polls it, or null if any thread may run it. Other threads read it, so it is rarely written. */
    private final Poller poller = new Poller(this);

    /** Adds a device to a fabric. */
    public MemoryRunner(FabricThread fabric, IoDriver link) {
        super(link);
        this.fabric = fabric;
        this.link = link;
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
    @SuppressWarnings("ReferenceEquality") // threads have identity
    public void onWorkFor(Poller peer) {
        Thread polling = peer.thread;
        peerIsPolled = polling != null && polling != Thread.currentThread();
        if (peerIsPolled) {
            fabric.wakeBy(0);
        } else {
            list(peer.runner);
        }
    }

    /** As {@link #onWorkFor}, for a peer whose ring is full. If its poller pauses between polls, this thread helps. */
    public void onHeldUpBy(Poller peer) {
        if (peer.runner.latestPause < SPINNING_PAUSE_NANOS) {
            onWorkFor(peer);
        } else {
            peerIsPolled = false;
            list(peer.runner);
        }
    }

    private void list(MemoryRunner peer) {
        // If it is listed already, then the thread that listed it has yet to run it.
        if (peer.listed.compareAndSet(false, true)) {
            if (lastPeer == null) {
                firstPeer = peer;
            } else {
                lastPeer.nextListed = peer;
            }
            lastPeer = peer;
        }
    }

    @Override
    void submit(Task task) {
        // While a peer runs on another core, the posts between two polls are gathered, which saves most cache misses.
        if ((postedSincePoll && peerIsPolled) || !engine.lock.tryLockForCycle()) {
            signal(task);
            return;
        }
        postedSincePoll = true;
        engine.schedule(task);
        if (peerIsPolled) {
            runAndRelease(Part.TRANSMIT);
            return;
        }
        // Posts that run their peers are as good as polls. Otherwise the background thread would compete with them.
        long time = now();
        polling.onPoll(time);
        finishCall(time, runAndRelease(Part.TRANSMIT));
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // threads have identity
    int poll(long time, long pause) {
        Thread thread = Thread.currentThread();
        if (poller.thread != thread && (poller.thread == null || pause >= PollingRate.PAUSE_NANOS)) {
            poller.thread = thread;
        }
        postedSincePoll = false;
        latestPause = pause;
        fabric.onPoll();
        return finishCall(time, runIfDue(time));
    }

    /** Looks after the rest of the fabric now and then, and returns all the work of a post or poll. */
    private int finishCall(long time, int ownWork) {
        int work = ownWork;
        if (time - lastScan >= (work > 0 ? BUSY_SCAN_NANOS : IDLE_SCAN_NANOS)) {
            int others = scan(time);
            work = others > 0 ? Math.max(0, work) + others : work;
        }
        if (work >= WORK_WORTH_TIMING) {
            polling.onWorked(fabric.clock());
        }
        return work;
    }

    /** Runs the next few devices of the fabric that have work and no poller, so that polling any one drives them all. */
    private int scan(long time) {
        MemoryRunner[] members = fabric.members();
        lastScan = time;
        for (int left = Math.min(members.length, DEVICES_PER_SCAN); left > 0; left--) {
            int position = scanPosition + 1 < members.length ? scanPosition + 1 : 0;
            scanPosition = position;
            MemoryRunner member = members[position];
            int work = member.equals(this) ? runIfDue(time) : member.runIfUnattended(time);
            if (work > 0) {
                scanAtNextPoll();
                return work;
            }
        }
        return 0;
    }

    private void scanAtNextPoll() {
        lastScan = -BUSY_SCAN_NANOS;
    }

    /** Runs it if it has work and no other thread is polling it. Returns as {@link BackgroundThread#doWork} does. */
    @SuppressWarnings("ReferenceEquality") // threads have identity
    int runIfUnattended(long time) {
        if (nextDue() > time) {
            return 0;
        }
        // Work that another thread has only just caused is that thread's, which is about to come back for it.
        if (latestThread != Thread.currentThread() && time - latestNow() < PollingRate.PAUSE_NANOS) {
            return BackgroundThread.BUSY;
        }
        Thread thread = poller.thread;
        if (thread != null && thread != Thread.currentThread()) {
            if (polling.isPolling(time)) {
                return BackgroundThread.BUSY;
            }
            poller.thread = null;
        }
        return runIfDue(time);
    }

    private int runIfDue(long time) {
        if (nextDue() > time) {
            return 0;
        }
        if (!engine.lock.tryLockForCycle()) {
            return BackgroundThread.BUSY;
        }
        setNow(time);
        int work = runAndRelease(Part.WHOLE);
        return work == 0 && nextDue() <= time ? BackgroundThread.BUSY : work;
    }

    /** Runs this device, and then the peers that have work as a result, until none has or enough has been done. */
    @Override
    int runAndRelease(Part part) {
        int work = 0;
        CallBacks callBacks = null;
        MemoryRunner first = null;
        MemoryRunner last = null;
        MemoryRunner current = this;
        for (int cyclesLeft = CYCLES_PER_CALL; current != null; cyclesLeft--) {
            work += current.runOnce(cyclesLeft == CYCLES_PER_CALL ? part : Part.WHOLE);
            if (current.firstPeer != null) {
                if (last == null) {
                    first = current.firstPeer;
                } else {
                    last.nextListed = current.firstPeer;
                }
                last = current.lastPeer;
                current.firstPeer = null;
                current.lastPeer = null;
            }
            CallBacks due = current.engine.releaseAndTakeCallBacks();
            callBacks = due == null ? callBacks : due;
            current = null;
            while (current == null && first != null) {
                MemoryRunner peer = first;
                first = peer.nextListed;
                last = first == null ? null : last;
                peer.nextListed = null;
                peer.listed.set(false);
                if (cyclesLeft > 1 && peer.engine.lock.tryLockForCycle()) {
                    current = peer;
                } else {
                    scanAtNextPoll();
                    fabric.wakeBy(0);
                }
            }
        }
        // Only now, since the application's code may block or throw while peers wait in the list.
        if (callBacks != null) {
            callBacks.run();
        }
        return work;
    }

    @SuppressWarnings("ReferenceEquality") // skipping an equal store skips the collector's barrier
    private int runOnce(Part part) {
        if (latestThread != Thread.currentThread()) {
            latestThread = Thread.currentThread();
        }
        int work = run(part);
        cycles += part == Part.WHOLE ? 1 : 0;
        long due = publishDue();
        if (due == 0 && work > 0 && !peerIsPolled) {
            // No other thread is at work here, so nothing is gained by leaving the rest for later.
            list(this);
        } else {
            fabric.wakeBy(due);
        }
        return work;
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
        poller.thread = null;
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

        private volatile @Nullable Thread thread;
        private final MemoryRunner runner;

        private @Nullable Object after0, after1, after2, after3, after4, after5, after6, after7;
        private @Nullable Object after8, after9, after10, after11, after12, after13, after14;

        private Poller(MemoryRunner runner) {
            this.runner = runner;
        }
    }
}
