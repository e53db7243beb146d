package io.softverbs.provider.engine;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs the threads of a simulation one at a time, in an order that the seed decides. It has no thread of its own: the
 * one that has to wait runs the devices and the clock until some thread can go on, and gives that the {@link Turn}.
 *
 * <p>The program's own thread takes part as the main thread, for as long as any spawned thread lives. A failure of any
 * thread stops all that were spawned, and is thrown on the main one.
 */
public final class ThreadScheduler {
    private static final long USUAL_POLL_LIMIT_NANOS = 100_000;

    // Steps take no time, but a thread that never waits must not stop the clock.
    private static final int STEPS_PER_TICK = 64;
    private static final long TICK_NANOS = 1_000;

    private static final int MAX_TIMES_STOPPED = 1_000;

    private final SimulatedRunner runner;
    private final Engine engine;
    private final HoldUps holdUps;
    private final ScheduledThread main = new ScheduledThread("main", null, false, Thread.currentThread());
    private final Turn turn = new Turn(main, this::warn);
    private final RunQueue threads;
    private final List<String> warnings = new CopyOnWriteArrayList<>();
    private final AtomicBoolean sawForeignThread = new AtomicBoolean();
    private final long seed;
    private @Nullable RuntimeException failure;
    private @Nullable BiConsumer<@Nullable SimulatedNode, String> listener;

    ThreadScheduler(SimulatedRunner runner, long seed) {
        this.runner = runner;
        this.seed = seed;
        engine = runner.engine;
        // A stream of its own, so that threads do not change the faults, keys and numbers that a seed gives.
        holdUps = new HoldUps(new SplittableRandom(~seed).split());
        threads = new RunQueue(runner, holdUps, main);
    }

    /** Tells the listener, with the thread's node, when a thread starts, ends, is held up or waits with no timeout. */
    public void setListener(BiConsumer<@Nullable SimulatedNode, String> listener) {
        this.listener = listener;
    }

    private void tell(ScheduledThread thread, String what, Object detail) {
        if (listener != null) {
            listener.accept(thread.node != null ? thread.node : thread.lastUsed, thread + " " + what + detail);
        }
    }

    public void setRoundTrip(long nanos) {
        holdUps.roundTripNanos = nanos;
    }

    public void setHoldUpLimit(long nanos) {
        holdUps.limitNanos = nanos;
    }

    public List<String> warnings() {
        return List.copyOf(warnings);
    }

    private void warn(String warning) {
        warnings.add(warning);
        Log.warnOf("simulation with seed " + seed, warning);
    }

    /** Returns the node of the calling thread, if it has one. */
    public @Nullable SimulatedNode currentNode() {
        return Thread.currentThread() instanceof Carrier carrier && carrier.serves(this) ? carrier.me.node : null;
    }

    /** Adds a thread, which starts when it first gets the turn. */
    public ScheduledThread spawn(String name, @Nullable SimulatedNode node, boolean daemon, Callable<?> task) {
        adopt();
        caller();
        Carrier carrier = new Carrier(name, node, daemon, task);
        engine.lock();
        try {
            carrier.start();
            threads.add(carrier.me);
        } finally {
            engine.unlock();
        }
        return carrier.me;
    }

    /** Returns whether a spawned thread that is no daemon has yet to end. */
    public boolean hasUnfinishedThreads() {
        return threads.any(thread -> !thread.daemon);
    }

    public boolean hasThreads() {
        return threads.any(thread -> true);
    }

    /** Returns whether the caller is one of the spawned threads. */
    public boolean isSpawnedThread() {
        return Thread.currentThread() instanceof Carrier carrier && carrier.serves(this);
    }

    /** Makes the caller the main thread, unless that is waiting in the simulation. A test framework may hand it on. */
    public void adopt() {
        if (!isSpawnedThread() && turn.holder == main && main.wait == null) {
            main.carrier = Thread.currentThread();
        }
    }

    /**
     * Returns the calling thread if it is to be scheduled. That is not so if none is spawned, inside a verb, or for a
     * foreign thread, which all run the devices as if they were alone.
     */
    @Nullable
    ScheduledThread caller() {
        Thread carrier = Thread.currentThread();
        ScheduledThread me = carrier instanceof Carrier spawned && spawned.serves(this) ? spawned.me : main;
        if (me.carrier != carrier) {
            if (sawForeignThread.compareAndSet(false, true)) {
                warn("the thread \"" + carrier.getName() + "\" has entered the simulation of \""
                        + main.carrier.getName()
                        + "\", so the seed no longer repeats the run; start threads with Simulation.spawn");
            }
            return null;
        }
        if ((me == main && !threads.hasSpawned()) || engine.lock.isHeldByCaller()) {
            return null;
        }
        // A stopped thread may still have calls back of other nodes to make.
        if (me.stopped && !CallBacks.areRunning()) {
            requireNotStopped(me);
        }
        turn.onCall();
        return me;
    }

    private void requireNotStopped(ScheduledThread me) {
        if (!me.stopped) {
            return;
        }
        if (++me.timesStopped > MAX_TIMES_STOPPED) {
            warn(me + " keeps catching the error that stops it, and stays parked" + me.describeStack());
            leave(me);
            while (true) {
                Thread.interrupted();
                LockSupport.park(this);
            }
        }
        throw new ThreadStop(me);
    }

    /** Lets the seed hold the caller up before it takes a step, perhaps on a node's device. */
    public void step(Step step, @Nullable SimulatedNode used) {
        ScheduledThread me = caller();
        if (me != null) {
            me.lastUsed = used != null ? used : me.lastUsed;
            me.polling.onStep();
            holdUp(me, step);
        }
    }

    /** As {@link #step} before a read. Reading the same unchanged bytes again counts as an empty poll. */
    public void read(SimulatedNode used, Object region, long offset) {
        ScheduledThread me = caller();
        if (me != null) {
            me.lastUsed = used;
            if (me.polling.repeatsRead(region, offset, used.changes) && me.history.last != Step.IDLE) {
                idle(me);
            }
            step(Step.READ, used);
        }
    }

    /** Notes that the caller has posted or found work, so that its next empty poll is cheap again. */
    public void onBusy() {
        turn.holder.polling.end();
        threads.onProgress();
    }

    /** Charges a thread that does nothing but read the clock as if it polled. */
    public void onClockRead() {
        ScheduledThread me = turn.holder;
        if (me.carrier == Thread.currentThread() && !me.stopped && caller() != null && me.polling.spinsOnClock()) {
            idle(me);
        }
    }

    /** A handler that a device calls directly stands for the device's own thread, and is not held up. */
    private void holdUp(ScheduledThread me, Step step) {
        if (CallBacks.areRunning()) {
            return;
        }
        Wait delay = holdUps.draw(me, step, runner.now());
        boolean drawn = delay != null;
        if (delay == null && ++me.stepsWithoutTime >= STEPS_PER_TICK) {
            delay = new Wait(Wait.Kind.HELD_UP, "its turn", Wait.NEVER, runner.now() + TICK_NANOS);
        }
        if (delay == null && (threads.isPaused(me) || failure != null)) {
            delay = new Wait(Wait.Kind.HELD_UP, "its turn", Wait.AT_ONCE, Timer.NEVER);
        }
        if (delay != null) {
            long start = runner.now();
            block(me, delay);
            if (drawn && listener != null && runner.now() > start) {
                tell(me, "was held up for ", (runner.now() - start) / 1e3 + " µs");
            }
        }
    }

    /** Charges an empty poll. It ends early when the device does something, so that the thread can see each state. */
    void idle(ScheduledThread me) {
        if (CallBacks.areRunning() && ++me.stepsWithoutTime < STEPS_PER_TICK) {
            return;
        }
        SimulatedNode node = me.lastUsed;
        long seen = node == null ? 0 : node.changes;
        long deadline = runner.now() + me.polling.charge(runner.pollLimit(USUAL_POLL_LIMIT_NANOS));
        Wait poll = new Wait(Wait.Kind.POLLING, "", node == null ? Wait.NEVER : () -> node.changes != seen, deadline);
        threads.onEmptyPoll(me);
        block(me, poll);
        holdUp(me, Step.IDLE);
    }

    /** Waits until the condition holds, the deadline comes or the thread is interrupted, and returns whether it holds. */
    boolean await(ScheduledThread me, Object awaited, BooleanSupplier condition, long deadline, boolean interruptible) {
        Wait wait = new Wait(interruptible ? Wait.Kind.BLOCKED : Wait.Kind.RUNNING, awaited, condition, deadline);
        if (deadline == Timer.NEVER) {
            tell(me, "waits for ", awaited);
        }
        block(me, wait);
        me.polling.end();
        me.polling.onStep();
        threads.onProgress();
        // The main thread's run and runUntil stop exactly where they were asked to.
        if (me != main || (interruptible && threads.hasSpawned() && !awaited.equals(SimulatedRunner.END_OF_RUN))) {
            holdUp(me, Step.WAKE);
        }
        return wait.satisfied;
    }

    /** Runs the simulation until the thread's wait is over and it has the turn. A handler may wait inside a wait. */
    private void block(ScheduledThread me, Wait wait) {
        Wait outer = me.wait;
        long start = runner.now();
        me.wait = wait;
        try {
            do {
                CallBacks.runBeforeWaiting();
                schedule(me);
                requireNotStopped(me);
                if (me == main && (failure != null || turn.stall != null)) {
                    throw abort();
                }
            } while (!wait.chosen);
        } finally {
            me.wait = outer;
        }
        if (runner.now() != start) {
            me.stepsWithoutTime = 0;
        }
        wait.rethrow();
    }

    /** Takes one step of the simulation, or gives the turn to a thread that can go on and waits for it to come back. */
    private void schedule(ScheduledThread me) {
        turn.onCall();
        ScheduledThread next = failure != null ? main : threads.chooseOrAdvance();
        if (next == null && threads.isDeadlocked()) {
            fail(new VerbsException(Errno.EDEADLK, "no thread can go on " + describeThreads()));
            next = main;
        }
        if (next != null && next != me) {
            switchTo(me, next);
        }
    }

    private void switchTo(ScheduledThread me, ScheduledThread next) {
        turn.give(next);
        turn.await(me);
    }

    private String when() {
        return "at " + BigDecimal.valueOf(runner.now(), 9).toPlainString() + " s with seed " + seed;
    }

    /** Returns the time, the seed, and what each thread waits for, with its stack. */
    public String describeThreads() {
        return when() + threads.describe();
    }

    private void fail(RuntimeException thrown) {
        failure = failure == null ? thrown : failure;
    }

    /** Fails the run because of what the calling thread has thrown, or could not pass on to any caller. */
    public void fail(Throwable thrown) {
        ScheduledThread me = turn.holder;
        if (me.carrier == Thread.currentThread() && !me.stopped && failure == null) {
            thrown.addSuppressed(new Origin("thrown in the simulated " + me + " " + when()));
            fail(new ThreadFailure(me.toString(), thrown));
        }
    }

    /** Stops every spawned thread, and returns the failure for the main thread to throw. */
    private RuntimeException abort() {
        String stall = turn.stall;
        RuntimeException thrown = failure != null
                ? failure
                : new ThreadFailure("the simulation", new VerbsException(Errno.EDEADLK, when() + ", " + stall));
        failure = null;
        stop(thread -> true);
        turn.stall = null;
        return thrown;
    }

    /** Stops every spawned thread. Called by one of them, it stops that as well. */
    public void stopAll() {
        adopt();
        stop(thread -> true);
    }

    /** Keeps a node's threads from running until then. */
    public void pause(SimulatedNode node, long nanos) {
        node.pausedUntil = Math.max(node.pausedUntil, runner.now() + nanos);
        step(Step.VERB, null);
    }

    /** Stops the threads of a node. If the caller is one of them, its next call into the simulation throws. */
    public void crash(SimulatedNode node) {
        node.crashed = true;
        stop(thread -> thread.node == node);
    }

    /** Lets each of the threads unwind in turn, with no time passing. */
    private void stop(Predicate<ScheduledThread> which) {
        List<ScheduledThread> doomed = new ArrayList<>(threads.spawned());
        doomed.removeIf(which.negate());
        doomed.forEach(thread -> thread.stopped = true);
        ScheduledThread me = turn.holder;
        // Any other caller leaves them to be chosen first when the scheduler next runs.
        if (me.carrier == Thread.currentThread() && !engine.lock.isHeldByCaller()) {
            for (ScheduledThread thread : doomed) {
                if (thread != me && !thread.ended) {
                    thread.stopper = me;
                    switchTo(me, thread);
                }
            }
            threads.removeEnded();
        }
    }

    /** Passes the turn on for good. The main thread is always in a wait then, and so carries on the scheduling. */
    private void leave(ScheduledThread me) {
        if (!me.ended) {
            me.ended = true;
            tell(me, "ends", "");
            threads.onProgress();
            turn.give(me.stopper != null ? me.stopper : main);
        }
    }

    /** The platform thread of a spawned one. */
    final class Carrier extends Thread {
        final ScheduledThread me;

        private final Callable<?> task;

        Carrier(String name, @Nullable SimulatedNode node, boolean daemon, Callable<?> task) {
            super(name);
            this.task = task;
            me = new ScheduledThread(name, node, daemon, this);
            me.wait = new Wait(Wait.Kind.HELD_UP, "its first turn", Wait.AT_ONCE, Timer.NEVER);
            setDaemon(true);
            // A handler's exception is reported here, and the thread goes on.
            setUncaughtExceptionHandler((thread, thrown) -> fail(thrown));
        }

        boolean serves(ThreadScheduler scheduler) {
            return scheduler == ThreadScheduler.this;
        }

        @Override
        public void run() {
            turn.await(me);
            me.wait = null;
            try {
                step(Step.WAKE, me.node);
                tell(me, "starts", "");
                task.call();
            } catch (Throwable thrown) {
                fail(thrown);
            } finally {
                leave(me);
            }
        }
    }

    /** Says in a stack trace where and when its exception was thrown. */
    private static final class Origin extends RuntimeException {
        private static final long serialVersionUID = 1;

        Origin(String message) {
            super(message, null, false, false);
        }
    }
}
