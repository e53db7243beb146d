package io.softverbs.api.rules;

import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.VerbsException;

/** The refusals of a receive. Each names the queue pair or shared receive queue that is its {@code owner}. */
public final class ReceiveChecks {
    private ReceiveChecks() {}

    public static VerbsException inReset(Object owner) {
        return Checks.invalid(owner + " is in RESET; receives can be posted from INIT onwards");
    }

    public static VerbsException full(Object owner, int capacity) {
        return new VerbsException(
                Errno.ENOMEM,
                "the receive queue of " + owner + " is full with its " + capacity
                        + " requests; a slot returns only when its completion is polled");
    }

    public static VerbsException tooManyEntries(Object owner, ReceiveRequest request, int maxEntries) {
        return Checks.invalid("it has " + request.sgeCount() + " SGEs, over the limit of " + maxEntries
                + " (max_recv_sge) of " + owner);
    }

    /** Returns the refusal of a receive on a queue pair that has no queue of its own for it. */
    public static VerbsException noOwnQueue(Object owner, QueuePairConfig config, ReceiveRequest request) {
        return new VerbsException(
                Errno.EINVAL,
                owner
                        + (config.sharedReceiveQueue() != null
                                ? " takes its receives from a shared receive queue; post them there"
                                : " is of type " + config.type() + ", which has no receive queue"),
                request);
    }
}
