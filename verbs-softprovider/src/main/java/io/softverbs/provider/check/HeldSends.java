package io.softverbs.provider.check;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Qp;
import java.util.LinkedHashSet;
import java.util.Set;

/** Keeps send queues from starting what was posted until the application polls or waits. */
final class HeldSends extends Task {
    // For an application that goes on to wait for something other than a verb.
    private static final long LONGEST_HOLD_NANOS = 10_000_000;

    private final Engine engine;
    private final Set<Qp> held = new LinkedHashSet<>();
    private final Timer limit = new Timer() {
        @Override
        protected void expire() {
            run();
        }
    };

    HeldSends(Engine engine) {
        this.engine = engine;
    }

    void hold(Qp qp) {
        if (held.isEmpty()) {
            engine.scheduleAtPoll(this);
            engine.arm(limit, LONGEST_HOLD_NANOS);
        }
        held.add(qp);
        qp.sendQueue.setHeld(true);
    }

    @Override
    protected void run() {
        engine.remove(limit);
        for (Qp qp : held) {
            qp.sendQueue.setHeld(false);
            qp.wake();
        }
        held.clear();
    }
}
