package io.softverbs.provider.engine;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * An engine on the real clock. Threads that post or poll run its cycle; a background thread takes over when they stop,
 * and sleeps when nothing is due.
 */
public final class ThreadedEngine extends Engine {
    // The background thread takes over after between one and two of these without a poll.
    private static final long STANDBY_NANOS = 450_000;
    private static final long SPIN_BEFORE_BLOCKING_NANOS = 30_000;
    private static final int MAX_TIMER_POSTPONEMENTS = 64;
    private static final long AWAKE = Long.MIN_VALUE;

    private final @Nullable IoDriver io;
    private final Thread background;
    private final long origin = System.nanoTime();
    private final AtomicInteger contenders = new AtomicInteger();
    private final Helm helm = new Helm();
    private final Watchlist watchlist = new Watchlist(this);
    private int timerPostponements;

    private volatile boolean polled;
    private volatile boolean closed;

    /** No work is due before this time, signals aside; it lets idle pollers leave the lock alone. */
    private volatile long due = Timer.NEVER;

    private volatile long asleepUntil = AWAKE;

    /** Creates an engine that runs sockets, or, given null, in-memory links only. */
    public ThreadedEngine(String name, @Nullable IoDriver io) {
        this.io = io;
        background = new Thread(null, new Background(), "softverbs " + name, 0, false);
        background.setDaemon(true);
        background.start();
    }

    @Override
    public long now() {
        if (turn.now == Turn.UNREAD) {
            turn.now = clock();
        }
        return turn.now;
    }

    private long clock() {
        return System.nanoTime() - origin;
    }

    @Override
    public boolean hasSockets() {
        return io != null;
    }

    @Override
    public void defer(Task task) {
        if (io == null && !helm.isContested()) {
            schedule(task);
        } else {
            super.defer(task);
        }
    }

    @Override
    public void lock() {
        if (lock.tryLock()) {
            return;
        }
        contenders.incrementAndGet();
        if (io != null) {
            wakeIfAsleep();
        }
        lock.lock();
        contenders.decrementAndGet();
    }

    @Override
    public void unlock() {
        try {
            if (lock.getHoldCount() == 1 && !closed) {
                transmit();
            }
        } finally {
            release();
        }
    }

    @Override
    public void signal(Task task) {
        super.signal(task);
        wakeIfAsleep();
    }

    @Override
    public void submit(Task task) {
        if ((io == null && !runsAtOnce()) || !tryEnter()) {
            signal(task);
            return;
        }
        try {
            schedule(task);
            transmit();
        } finally {
            release();
        }
    }

    /** While other threads poll, a run of posts is gathered, so that they get its completions in one piece. */
    private boolean runsAtOnce() {
        if (!helm.isMine()) {
            return false;
        }
        if (turn.posting) {
            return !helm.isContested();
        }
        turn.posting = true;
        return true;
    }

    @Override
    public void progress() {
        if (!polled) {
            polled = true;
        }
        notePoll();
        if (io == null && !needsThisThread()) {
            return;
        }
        if (tryEnter()) {
            try {
                turn.polling = true;
                cycle();
            } finally {
                turn.polling = false;
                release();
            }
        } else if (io != null) {
            wakeIfAsleep();
        }
    }

    private boolean needsThisThread() {
        long time = clock();
        if (helm.isMine()) {
            helm.beat(time);
        } else if (helm.isAbandoned(time) && !lock.isLocked()) {
            helm.take(time);
        } else {
            return false;
        }
        turn.posting = false;
        return hasTasks() || watchlist.hasRung() || hasSignals() || time >= due;
    }

    @Override
    void onSignaled(Task task) {
        if (io == null && helm.isContested()) {
            watchlist.add(task);
            // It must be on standby, to look at these doorbells if the polling stops.
            wakeIfAsleep();
        }
    }

    @Override
    public void unwatch(Task task) {
        watchlist.remove(task);
    }

    /** Takes the lock if it is free and no verb waits for it. Users' code that the cycle calls cannot re-enter it. */
    private boolean tryEnter() {
        if (lock.isLocked() || contenders.get() != 0 || !lock.tryLock()) {
            return false;
        }
        if (closed) {
            lock.unlock();
            return false;
        }
        return true;
    }

    private void release() {
        if (lock.getHoldCount() == 1) {
            turn.now = Turn.UNREAD;
            // A background thread on standby will find the tasks, and pollers need not see this change so often.
            long next = hasTasks() && (io != null || watchlist.isEmpty()) ? 0 : timers.earliest();
            if (next != due) {
                due = next;
                if (next < asleepUntil) {
                    wakeIfAsleep();
                }
            }
        }
        lock.unlock();
        runCallBacks();
    }

    /** The sending half of a cycle, which is all that a post needs. */
    private int transmit() {
        watchlist.admit();
        admit();
        return runAndFlush();
    }

    private int runAndFlush() {
        int work = runTasks();
        if (io != null) {
            io.flush();
        }
        return work;
    }

    private int cycle() {
        int work = transmit();
        // Timers are judged by a time from before the sockets were read: a pause of ours is not the peer's silence.
        long beforeReading = now();
        int arrived = io == null ? 0 : io.poll();
        if (timers.earliest() <= beforeReading
                && ((arrived == 0 && !hasTasks()) || ++timerPostponements > MAX_TIMER_POSTPONEMENTS)) {
            timerPostponements = 0;
            turn.now = Turn.UNREAD;
            work += timers.fire(beforeReading, TIMERS_PER_CYCLE);
        }
        return work + arrived + runAndFlush();
    }

    private void wakeIfAsleep() {
        if (asleepUntil != AWAKE) {
            asleepUntil = AWAKE;
            if (io == null) {
                LockSupport.unpark(background);
            } else {
                io.wakeup();
            }
        }
    }

    @Override
    public boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        long start = clock();
        while (true) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            progress();
            long waited = clock() - start;
            boolean block = waited >= SPIN_BEFORE_BLOCKING_NANOS && waited < timeoutNanos;
            lock();
            try {
                if (ready.getAsBoolean()) {
                    return true;
                }
                if (waited >= timeoutNanos) {
                    return false;
                }
                if (block) {
                    waiters.threads.add(Thread.currentThread());
                }
            } finally {
                // No task may run before the park: one that itself parked would use up this thread's wake-up.
                if (block) {
                    release();
                } else {
                    unlock();
                }
            }
            if (block) {
                polled = false;
                LockSupport.unpark(background);
                LockSupport.parkNanos(this, timeoutNanos - waited);
                lock();
                waiters.threads.remove(Thread.currentThread());
                unlock();
            }
        }
    }

    /** Sends what is due, closes the sockets and ends the background thread. Call it without the lock. */
    public void close() {
        lock();
        try {
            if (closed) {
                return;
            }
            transmit();
            closed = true;
            if (io != null) {
                io.close();
            }
        } finally {
            release();
        }
        LockSupport.unpark(background);
    }

    private final class Background implements Runnable {
        @Override
        public void run() {
            while (!closed) {
                // An interrupt would turn every sleep into a spin.
                Thread.interrupted();
                // A cycle that sends a whole window outlasts the standby time.
                if (polled || turn.polling) {
                    polled = false;
                    helm.age();
                    LockSupport.parkNanos(STANDBY_NANOS);
                    continue;
                }
                helm.vacate();
                if (takeTurn() && io == null) {
                    sleep();
                }
            }
        }

        /** Runs a cycle and returns whether it was idle. With sockets it then sleeps in them, keeping the lock. */
        private boolean takeTurn() {
            lock.lock();
            try {
                watchlist.clear();
                if (closed || cycle() > 0 || hasTasks()) {
                    return false;
                }
                if (io != null) {
                    due = timers.earliest();
                    turn.now = Turn.UNREAD;
                    sleep();
                }
                return true;
            } catch (RuntimeException | Error e) {
                Log.bug(e);
                return false;
            } finally {
                release();
            }
        }

        private void sleep() {
            long until = due;
            asleepUntil = until;
            if (until == due && !hasSignals() && watchlist.isEmpty() && !closed) {
                if (io == null) {
                    LockSupport.parkNanos(until - clock());
                } else if (!polled && contenders.get() == 0) {
                    io.await(Math.max(0, until - clock()));
                }
            }
            asleepUntil = AWAKE;
        }
    }
}
