package io.softverbs.provider.roce;

/**
 * The recent losses towards one peer. A loss that no later packet follows draws no NAK, and an ACK timeout is thousands
 * of round trips. So for a while after a known loss, silence from that peer is taken for loss much sooner.
 */
final class LossHistory {
    static final long MIN_PROBE_NANOS = 1_000_000;

    // Outlasts eight tries at the default timeout.
    private static final long MEMORY_NANOS = 5_000_000_000L;

    private long lossyUntil;

    /** How long answers take. It includes the waits for probes, so heavy loss makes probes rarer. */
    private long answerNanos = 2_000_000;

    void onLoss(long now) {
        lossyUntil = now + MEMORY_NANOS;
    }

    void onAnswered(long tookNanos) {
        // The cap keeps one pause from slowing every later probe.
        answerNanos += (Math.min(tookNanos, 4 * probeNanos()) - answerNanos) / 4;
    }

    boolean isLossy(long now) {
        return now < lossyUntil;
    }

    /** Returns how much silence suggests a loss. */
    long probeNanos() {
        return Math.max(MIN_PROBE_NANOS, 3 * answerNanos);
    }
}
