package io.softverbs.api;

import org.jspecify.annotations.Nullable;

/**
 * Something that happened outside any request ({@code ibv_async_event}).
 *
 * @param type what happened
 * @param source the {@link QueuePair}, {@link CompletionQueue}, {@link SharedReceiveQueue} or {@link Device}
 * @param explanation why, as a sentence
 */
public record AsyncEvent(Type type, Object source, String explanation) {
    /** Returns the {@linkplain Labeled#context context} of the source, or null if it has none. */
    public @Nullable Object context() {
        return source instanceof Labeled labeled ? labeled.context() : null;
    }

    /** The kinds of event ({@code ibv_event_type}). */
    public enum Type {
        /** A completion queue overran. */
        CQ_ERR(0),
        /** A queue pair failed in a way that no completion can report. */
        QP_FATAL(1),
        /** A peer sent an invalid request. */
        QP_REQ_ERR(2),
        /** A peer broke the rules of local memory. */
        QP_ACCESS_ERR(3),
        /** The first packet arrived at a queue pair in RTR. */
        COMM_EST(4),
        /** A queue pair in SQD has finished its started sends. */
        SQ_DRAINED(5),
        /** The device failed for good. */
        DEVICE_FATAL(8),
        /** The port came up. */
        PORT_ACTIVE(9),
        /** The port went down. */
        PORT_ERR(10),
        /** A shared receive queue fell below its limit. */
        SRQ_LIMIT_REACHED(15),
        /** A queue pair in ERR will take no more from its shared receive queue. */
        QP_LAST_WQE_REACHED(16),
        /** An initiator gave a DC target the wrong key. */
        DCT_KEY_VIOLATION(256),
        /** An initiator broke the rules of a DC target's memory; the target serves on. */
        DCT_ACCESS_ERR(257),
        /** An initiator sent a DC target an invalid request; the target serves on. */
        DCT_REQ_ERR(258),
        /** The subnet manager changed the port's LID. */
        LID_CHANGE(11),
        /** The port's table of partition keys changed. */
        PKEY_CHANGE(12),
        /** The port has another subnet manager. */
        SM_CHANGE(13),
        /** A shared receive queue failed for good. */
        SRQ_ERR(14),
        /** The subnet manager asks the port's users to join their groups again. */
        CLIENT_REREGISTER(17),
        /** The port's table of GIDs changed, as it does when its interface gains or loses an address. */
        GID_CHANGE(18);

        private final int value;

        Type(int value) {
            this.value = value;
        }

        /** Returns the value of the C constant. Those that libibverbs lacks count from 256. */
        public int value() {
            return value;
        }
    }
}
