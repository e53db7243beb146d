package io.softverbs.provider.engine;

/** Runs a device that has sockets. It has a background thread of its own, which sleeps in the selector. */
public final class SocketRunner extends ThreadedRunner {

    // For this long after it last had work the background thread keeps reading, since waking it costs more than that.
    private static final long LINGER_NANOS = ONE_PROCESSOR ? 0 : 50_000;

    // The JDK's selector rounds a wait up to a millisecond, so shorter ones are spent in brief pauses instead.
    private static final long SHORTEST_SLEEP_NANOS = 250_000;

    private final SocketDriver sockets;
    private final SocketThread background;
    private volatile boolean expectsPoll;

    /** Starts the background thread. */
    public SocketRunner(String name, SocketDriver sockets) {
        super(sockets);
        this.sockets = sockets;
        background = new SocketThread(name);
        background.start();
    }

    @Override
    BackgroundThread background() {
        return background;
    }

    @Override
    int runAndRelease(Part part) {
        int work = run(part, part == Part.WHOLE ? now() : 0);
        background.wakeBy(publishDue());
        engine.release();
        return work;
    }

    @Override
    void submit(Task task) {
        if (engine.lock.tryLockForCycle()) {
            schedulePosted(task);
            runAndRelease(Part.TRANSMIT);
        } else {
            signal(task);
        }
    }

    @Override
    int poll(long time, long pause) {
        if (expectsPoll) {
            expectsPoll = false;
            engine.onPoll();
        }
        // An application that pauses briefly between polls still counts as polling, so it makes up for the pause here.
        // Not so if it was posting: a further cycle would complete its sends, and its next post would go out alone.
        boolean makesUp = pause < PollingRate.PAUSE_NANOS && !engine.cycle.hasSignals();
        long until = time + (makesUp ? 2 * pause : 0);
        int total = 0;
        int work;
        long now = time;
        do {
            if (!engine.lock.tryLockForCycle()) {
                return total > 0 ? total : BackgroundThread.BUSY;
            }
            setNow(now);
            work = runAndRelease(Part.WHOLE);
            total += work;
            // In a cold JVM even an empty cycle takes longer than a pause, and must not be taken for one.
            now = background.clock();
            polling.onWorked(now);
        } while (work > 0 && now < until && nextDue() == 0);
        return total;
    }

    @Override
    void expectPoll() {
        expectsPoll = true;
    }

    /** Also closes the sockets, and ends the background thread. */
    @Override
    public void close() {
        super.close();
        engine.lock.lock();
        try {
            sockets.close();
        } finally {
            engine.lock.unlock();
            background.stop();
        }
    }

    private final class SocketThread extends BackgroundThread {

        private long lingerUntil;

        SocketThread(String name) {
            super(name);
        }

        @Override
        boolean pollersKeepUp(long now) {
            return polling.keepsUp(now);
        }

        @Override
        int doWork(long now) {
            if (!engine.lock.tryLockForCycle()) {
                return BUSY;
            }
            int work = runAndRelease(Part.WHOLE);
            if (work > 0) {
                lingerUntil = clock() + LINGER_NANOS;
                return work;
            }
            if (now < lingerUntil && !polling.isPolling(now)) {
                return 1;
            }
            return nextDue() - now < SHORTEST_SLEEP_NANOS ? BUSY : 0;
        }

        @Override
        long nextDue() {
            return SocketRunner.this.nextDue();
        }

        @Override
        void block(long timeoutNanos) {
            if (stopped) {
                // Sockets that nobody reads would end every wait at once.
                super.block(timeoutNanos);
            } else {
                sockets.await(timeoutNanos);
            }
        }

        @Override
        void unblock() {
            sockets.wakeup();
        }
    }
}
