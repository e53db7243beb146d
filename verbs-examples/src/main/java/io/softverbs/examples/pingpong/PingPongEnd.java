package io.softverbs.examples.pingpong;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.QueuePair;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;

/** One end of one connection. It sends when it has been sent to and its last send has completed. */
final class PingPongEnd {
    private final QueuePair qp;
    private int turns;
    private boolean sending;

    PingPongEnd(QueuePair qp, boolean serves) {
        this.qp = qp;
        turns = serves ? 1 : 0;
    }

    QueuePair queuePair() {
        return qp;
    }

    /** Takes note of one of the connection's completions, and returns whether it was a receive. */
    boolean note(WorkCompletion done) {
        if (done.opcode() == CompletionOpcode.SEND) {
            sending = false;
            return false;
        }
        turns++;
        return true;
    }

    /** Posts the request if it is this end's turn, and returns whether it did. */
    boolean sendIfDue(SendRequest request) {
        if (turns == 0 || sending) {
            return false;
        }
        turns--;
        sending = true;
        qp.postSend(request);
        return true;
    }
}
