package io.softverbs.provider.engine;

import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The right to run, which one simulated thread has at a time. This is the only place where threads are switched. */
final class Turn {
    // A thread that has been told to stop gets this many samples in which to do so, before the turn is taken from it.
    private static final int SAMPLES_TO_STOP = 10;

    volatile ScheduledThread holder;

    /** Changes whenever the holder calls the simulation. Only the holder writes it. */
    volatile long calls;

    /** Why the holder was stopped, if it kept the turn for too long. */
    volatile @Nullable String stall;

    private final ScheduledThread main;
    private final Consumer<String> warnings;
    private final Watchdog ofSpawned = new Watchdog();
    private final Watchdog ofMain = new Watchdog();
    private volatile boolean warnedOfMain;

    Turn(ScheduledThread main, Consumer<String> warnings) {
        this.main = main;
        this.warnings = warnings;
        holder = main;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // it has one writer
    void onCall() {
        calls++;
    }

    void give(ScheduledThread next) {
        onCall();
        holder = next;
        LockSupport.unpark(next.carrier);
    }

    /** Parks until the thread has the turn. Meanwhile it watches the one that has. */
    void await(ScheduledThread me) {
        int samplesSinceStop = 0;
        long nextSample = System.nanoTime() + Watchdog.SAMPLE_NANOS;
        while (holder != me) {
            LockSupport.parkNanos(this, Watchdog.SAMPLE_NANOS);
            if (Thread.currentThread().isInterrupted()) {
                me.interruptPending = true;
                Thread.interrupted();
            }
            ScheduledThread watched = holder;
            if (watched == me || System.nanoTime() - nextSample < 0) {
                continue;
            }
            nextSample = System.nanoTime() + Watchdog.SAMPLE_NANOS;
            if (LockSupport.getBlocker(watched.carrier) instanceof Turn) {
                // It has been given the turn, and a busy machine has yet to wake it.
                continue;
            }
            if (me != main) {
                watchMain(me, watched);
            } else if (!watched.stopped) {
                watchSpawned(watched);
            } else if (watched.carrier.getState() == Thread.State.RUNNABLE && stall == null) {
                // A stopped thread that is only slow to unwind is waited for, so that the seed holds on a busy machine.
                watchSpawned(watched);
            } else if (++samplesSinceStop >= SAMPLES_TO_STOP) {
                watched.ended = true;
                holder = main;
            }
        }
        if (me.interruptPending) {
            me.interruptPending = false;
            Thread.currentThread().interrupt();
        }
    }

    private void watchSpawned(ScheduledThread watched) {
        String problem = ofSpawned.sample(watched, calls);
        if (problem != null) {
            stall = problem;
            watched.stopped = true;
            watched.interrupt();
        }
    }

    /** Nothing can make the main thread fail while it is outside the simulation, so it only draws a warning. */
    private void watchMain(ScheduledThread me, ScheduledThread watched) {
        if (watched == main && !warnedOfMain && me.watchesMain) {
            String problem = ofMain.sample(main, calls);
            if (problem != null) {
                warnedOfMain = true;
                warnings.accept(problem);
            }
        }
    }
}
