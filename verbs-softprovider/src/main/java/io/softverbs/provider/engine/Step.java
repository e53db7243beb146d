package io.softverbs.provider.engine;

/** What a simulated thread is about to do at a point where the scheduler may hold it up. */
public enum Step {
    /** Any verb but a poll, or a call of a queue or an executor. */
    VERB,
    /** A poll of a completion queue. */
    POLL,
    /** A read of a region. */
    READ,
    /** A write to a region. */
    WRITE,
    /** Going on after a poll that found nothing. */
    IDLE,
    /** Starting, or going on after a sleep or a wait. */
    WAKE
}
