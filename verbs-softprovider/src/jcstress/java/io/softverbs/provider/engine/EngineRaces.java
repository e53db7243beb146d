package io.softverbs.provider.engine;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.lang.invoke.VarHandle;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** The races between the threads that give an engine work and those that do it. */
public final class EngineRaces {

    private EngineRaces() {}

    /** A doorbell rings again while the cycle serves its first ring. */
    @JCStressTest
    @Outcome(id = "2", expect = ACCEPTABLE, desc = "The task has seen the second post.")
    @Outcome(expect = FORBIDDEN, desc = "The second post is stranded.")
    @State
    public static class Doorbell extends Task {
        private final Engine engine = new SimulatedRunner().engine();
        private int posted = 1;
        private int fetched;

        public Doorbell() {
            engine.cycle.signal(this);
        }

        @Override
        protected void run() {
            fetched = posted;
            VarHandle.acquireFence();
        }

        @Actor
        public void post() {
            posted = 2;
            engine.cycle.signal(this);
        }

        @Actor
        public void serve() {
            engine.cycle.transmit();
        }

        @Arbiter
        public void nextCycle(I_Result result) {
            engine.cycle.transmit();
            result.r1 = fetched;
        }
    }

    /** Work arrives while the background thread falls asleep. The result is whether it slept, and whether it was woken. */
    @JCStressTest
    @Outcome(id = "true, false", expect = FORBIDDEN, desc = "It sleeps over the work.")
    @Outcome(expect = ACCEPTABLE, desc = "It saw the work, or was woken.")
    @State
    public static class Sleep {
        private final Recorder background = new Recorder();

        @Actor
        public void addWork() {
            background.due = 0;
            background.wakeBy(0);
            background.workAdded = true;
        }

        @Actor
        public void fallAsleep() {
            background.sleep();
        }

        @Arbiter
        public void judge(ZZ_Result result) {
            result.r1 = background.slept;
            result.r2 = background.woken;
        }
    }

    /** Notes what the thread would do, without being started. */
    private static final class Recorder extends BackgroundThread {
        volatile long due = Timer.NEVER;
        volatile boolean workAdded;
        boolean slept;
        boolean woken;

        Recorder() {
            super("recorder");
        }

        @Override
        boolean pollersKeepUp(long now) {
            return false;
        }

        @Override
        int doWork(long now) {
            return 0;
        }

        @Override
        long nextDue() {
            return due;
        }

        @Override
        void block(long timeoutNanos) {
            slept = true;
            while (!workAdded) {
                Thread.onSpinWait();
            }
        }

        @Override
        void unblock() {
            woken = true;
        }
    }
}
