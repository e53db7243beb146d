package io.softverbs.provider.check;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Qp;
import java.util.LinkedHashSet;
import java.util.Set;

/** The sending half of late DMA: it keeps send queues from starting what was posted until the application polls or waits. */
final class HeldSends {
    // An application may go on to wait for something other than a verb.
    private static final long LONGEST_HOLD_NANOS = 10_000_000;

    private final Engine engine;
    private final Object monitor;
    private final Set<Qp> held = new LinkedHashSet<>();

    private final Task releaseAtPoll = new Task() {
        @Override
        protected void run() {
            release();
        }
    };

    private final Timer releaseAtLimit = new Timer() {
        @Override
        protected void expire() {
            release();
        }
    };

    /** Sets up the other two, which a post cannot do itself since it lacks the engine's lock. */
    private final Task planRelease = new Task() {
        @Override
        protected void run() {
            engine.scheduleAtPoll(releaseAtPoll);
            engine.arm(releaseAtLimit, LONGEST_HOLD_NANOS);
        }
    };

    HeldSends(Engine engine, Object monitor) {
        this.engine = engine;
        this.monitor = monitor;
    }

    void hold(Qp qp) {
        if (held.isEmpty()) {
            engine.signal(planRelease);
        }
        held.add(qp);
    }

    boolean holds(Qp qp) {
        return held.contains(qp);
    }

    private void release() {
        engine.remove(releaseAtLimit);
        synchronized (monitor) {
            held.forEach(Qp::wake);
            held.clear();
        }
    }
}
