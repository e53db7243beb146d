package io.softverbs.provider.engine;

/**
 * Measures whether an application polls steadily enough to be left to run its device. Time that it spends polling earns
 * credit, and time between polls uses credit up. Threads write it without a lock, since a wrong answer only costs time.
 */
final class PollingRate {

    /** A pause between two polls that is shorter than this is part of the polling. */
    static final long PAUSE_NANOS = 20_000;

    private static final long MOST_CREDIT = 300_000;
    private static final long LEAST_CREDIT = -600_000;
    private static final long NEEDED_CREDIT = 100_000;

    private long lastPoll = -PAUSE_NANOS;
    private long credit;

    /** Notes the start of a poll, and returns how long ago the last one ended. */
    long onPoll(long now) {
        long pause = now - lastPoll;
        credit = pause < PAUSE_NANOS ? Math.min(MOST_CREDIT, credit + pause) : Math.max(LEAST_CREDIT, credit - pause);
        lastPoll = now;
        return pause;
    }

    /** Notes the end of a poll, which counts as polling however long it took. */
    void onWorked(long now) {
        credit = Math.min(MOST_CREDIT, credit + Math.max(0, now - lastPoll));
        lastPoll = now;
    }

    /** Notes that the application has said that it stops polling. */
    void onRest() {
        credit = Math.min(credit, 0);
        lastPoll = -PAUSE_NANOS;
    }

    boolean isPolling(long now) {
        return now - lastPoll < PAUSE_NANOS;
    }

    boolean keepsUp(long now) {
        return credit - (now - lastPoll) > NEEDED_CREDIT;
    }
}
