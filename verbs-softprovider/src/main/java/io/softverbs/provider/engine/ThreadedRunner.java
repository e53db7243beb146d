package io.softverbs.provider.engine;

import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the runners on the real clock share. Threads that post or poll run the cycle, because handing the work to another
 * thread takes longer than doing it. A {@link BackgroundThread} does what they leave.
 */
public abstract sealed class ThreadedRunner extends Runner permits SocketRunner, MemoryRunner {

    /** How much of the duty cycle to run. */
    enum Part {
        /** What a control verb scheduled. */
        SCHEDULED,
        /** The sending half. */
        TRANSMIT,
        WHOLE
    }

    /** Ends a device whose duty cycle has thrown, and whose state can therefore not be trusted. */
    public interface FailureHandler {

        /** It is called under the lock, and again later if it throws. */
        void onFailure(Throwable cause);
    }

    /** Whether a thread that spins keeps every other from running. */
    static final boolean ONE_PROCESSOR = Runtime.getRuntime().availableProcessors() == 1;

    private static final long SPIN_BEFORE_BLOCKING_NANOS = 30_000;
    private static final long FAILURE_RETRY_NANOS = 10_000_000;
    private static final long UNREAD = -1;

    final PollingRate polling = new PollingRate();

    private final IoDriver io;
    private final Backoff backoff = new Backoff();
    private long now = UNREAD;
    private long latestNow;
    private @Nullable FailureHandler failureHandler;
    private @Nullable Throwable failure;
    private boolean closed;

    /** Whether it has closed or is failing, so that doorbells and packets are no reason to run it. */
    volatile boolean stopped;

    /** No task or timer is due before this time. It lets other threads see that without the lock. */
    private volatile long due = Timer.NEVER;

    ThreadedRunner(IoDriver io) {
        super(io);
        this.io = io;
    }

    abstract BackgroundThread background();

    /** Runs a part of the cycle and releases the lock, which the caller has taken; returns how much it did. */
    abstract int runAndRelease(Part part);

    /** Does the work of one poll, and returns how much there was, or {@link BackgroundThread#BUSY}. */
    abstract int poll(long time, long pause);

    /** Leaves the device to other threads, because the application has stopped polling. */
    void onPollingStopped() {
        polling.onRest();
        // The background thread sets its state and then looks at the polling; this does the same the other way round.
        VarHandle.fullFence();
        background().endStandby();
    }

    public final void onFailure(FailureHandler handler) {
        failureHandler = handler;
    }

    @Override
    final long now() {
        if (now == UNREAD) {
            now = background().clock();
            latestNow = now;
        }
        return now;
    }

    @Override
    final long clock() {
        return background().clock();
    }

    /** Returns the last value of {@link #now}, without reading the clock. */
    final long latestNow() {
        return latestNow;
    }

    /** Spares the cycle that is about to run a reading of the clock, unless that would make time go backwards. */
    final void setNow(long time) {
        if (time >= latestNow) {
            now = time;
            latestNow = time;
        }
    }

    @Override
    final long epochMicros() {
        return System.currentTimeMillis() * 1000 - background().clock() / 1000;
    }

    /** Returns when there will next be work, which is 0 if there is some now. Any thread may call it. */
    long nextDue() {
        return engine.cycle.hasSignals() && !stopped ? 0 : due;
    }

    @Override
    final void finishVerb() {
        runAndRelease(Part.SCHEDULED);
    }

    @Override
    final void signal(Task task) {
        engine.cycle.signal(task);
        background().wakeBy(0);
    }

    /** Schedules a poster's task under the lock. It throws nothing, so the poster goes on to release the lock. */
    final void schedulePosted(Task task) {
        try {
            engine.schedule(task);
        } catch (OutOfMemoryError e) {
            signal(task);
        }
    }

    @Override
    final void progress() {
        long time = background().clock();
        long pause = polling.onPoll(time);
        if (backoff.isDue(poll(time, pause), time, pause)) {
            polling.onWorked(backoff.giveWay(background()));
        }
    }

    @Override
    final void progressAndRest() {
        poll(background().clock(), 0);
        onPollingStopped();
    }

    /** Runs a part of the cycle under the lock, and returns how much it did. Timers may fire that are due at {@code time}. It throws nothing. */
    final int run(Part part, long time) {
        if (closed) {
            return 0;
        }
        try {
            if (failure != null) {
                return handleFailure(failure);
            }
            DutyCycle cycle = engine.cycle;
            if (part == Part.SCHEDULED) {
                return cycle.finishVerb();
            }
            return part == Part.TRANSMIT ? cycle.transmit() : cycle.doWork(time);
        } catch (Throwable thrown) {
            // The task that threw is half done, and the thread that ran it may only have been passing by.
            boolean first = failure == null;
            if (first) {
                failure = thrown;
            }
            return first ? 1 + run(part, time) : 0;
        }
    }

    private int handleFailure(Throwable cause) {
        try {
            if (failureHandler != null) {
                failureHandler.onFailure(cause);
            }
        } finally {
            io.flush();
        }
        failure = null;
        return 1;
    }

    final boolean hasWorkLeft() {
        return engine.cycle.hasTasks() || io.hasInput();
    }

    /**
     * Returns when the engine will next have work, just before the lock is released. The caller must do that work, or
     * pass the time to {@link BackgroundThread#wakeBy}.
     */
    final long publishDue() {
        long next;
        if (closed) {
            next = Timer.NEVER;
        } else if (failure != null) {
            next = now() + FAILURE_RETRY_NANOS;
        } else {
            next = hasWorkLeft() ? 0 : engine.cycle.timers.earliest();
        }
        if (stopped != (closed || failure != null)) {
            stopped = !stopped;
        }
        if (next != due) {
            due = next;
        }
        now = UNREAD;
        return next;
    }

    @Override
    final boolean await(Waiters waiters, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        long start = background().clock();
        Thread thread = Thread.currentThread();
        while (true) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            progress();
            CallBacks.runBeforeWaiting();
            long waited = background().clock() - start;
            boolean blocks = waited >= SPIN_BEFORE_BLOCKING_NANOS && waited < timeoutNanos;
            if (blocks) {
                onPollingStopped();
            }
            engine.lock.lock();
            try {
                if (ready.getAsBoolean()) {
                    return true;
                }
                if (waited >= timeoutNanos) {
                    return false;
                }
                if (blocks) {
                    waiters.threads.add(thread);
                }
            } finally {
                // Nothing may run between here and the park, since code that parked would use up the wake-up.
                now = UNREAD;
                engine.lock.unlock();
            }
            if (blocks) {
                LockSupport.parkNanos(this, timeoutNanos - waited);
                engine.lock.lock();
                waiters.threads.remove(thread);
                engine.lock.unlock();
            }
        }
    }

    /** Sends what is due, and runs no cycle after that. Call it without the lock. */
    public void close() {
        engine.lock.lock();
        run(Part.TRANSMIT, 0);
        closed = true;
        runAndRelease(Part.SCHEDULED);
    }
}
