package io.softverbs.api;

/**
 * The keys of {@link Device#counters} and {@link QueuePair#counters} that programs ask for most. Emulated devices have
 * all of them, and more. A real adapter has its driver's names instead.
 */
public final class CounterNames {
    /** Completions that were written, failures included. */
    public static final String COMPLETIONS = "completions";

    /** Completions of requests that failed or were flushed. */
    public static final String ERROR_COMPLETIONS = "error_completions";

    /** Packets that were sent. */
    public static final String PACKETS_SENT = "packets_sent";

    /** Packets that were received. */
    public static final String PACKETS_RECEIVED = "packets_received";

    /** Packets that were sent again. */
    public static final String RETRANSMITS = "retransmits";

    /** Times that an acknowledgement did not come in time. */
    public static final String ACK_TIMEOUTS = "ack_timeouts";

    /** Times that this end had no receive for a message. */
    public static final String RNR_NAKS_SENT = "rnr_naks_sent";

    /** Times that this end waited because the peer had no receive. */
    public static final String RNR_WAITS = "rnr_waits";

    /** Asynchronous events that were dropped because nobody took them. */
    public static final String LOST_EVENTS = "lost_events";

    private CounterNames() {}
}
