package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Timer;

/** Times completions that raised no event while a thread sleeps on their channel, in case no other thread polls them. */
final class UnannouncedCompletions extends Timer {
    private final Hca hca;
    private final Cq cq;
    private final CompletionEvents channel;
    private int consumedBefore;

    UnannouncedCompletions(Hca hca, Cq cq, CompletionEvents channel) {
        this.hca = hca;
        this.cq = cq;
        this.channel = channel;
    }

    void watch() {
        if (!isArmed()) {
            consumedBefore = cq.ring().consumed();
            hca.engine().arm(this, StallTimer.PATIENCE_NANOS);
        }
    }

    @Override
    protected void expire() {
        if (channel.longWaits > 0 && cq.ring().hasEntry() && cq.ring().consumed() == consumedBefore) {
            cq.warnOfLostWakeUp();
        }
    }
}
