package io.softverbs.examples.pingpong;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Patience;
import org.jspecify.annotations.Nullable;

/** A completion queue that is waited on by polling or, with {@code -e}, by sleeping on its channel. */
final class CompletionWaiter {
    private final End end;
    private final @Nullable CompletionChannel channel;
    private final CompletionQueue cq;
    private final Patience patience;
    private final WorkCompletion[] one = WorkCompletion.array(1);
    private boolean armed;

    CompletionWaiter(End end, int capacity, boolean events) {
        this.end = end;
        channel = events ? end.device().createCompletionChannel() : null;
        cq = channel == null
                ? end.device().createCompletionQueue(capacity)
                : end.device().createCompletionQueue(capacity, channel);
        patience = new Patience(end);
    }

    CompletionQueue queue() {
        return cq;
    }

    /** Waits for the next completion, which must be a success, and which the call after this overwrites. */
    WorkCompletion next() throws InterruptedException {
        patience.reset();
        while (cq.poll(one) == 0) {
            if (channel == null) {
                patience.idle();
            } else if (!armed) {
                // Poll again before sleeping: what arrived before this call raises no event.
                cq.requestNotification();
                armed = true;
            } else if (channel.awaitEvent(end.timeout()) != null) {
                armed = false;
            } else {
                throw end.silence();
            }
        }
        if (!one[0].isSuccess()) {
            throw end.failed(one[0]);
        }
        return one[0];
    }
}
