package io.softverbs.disni;

import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.SVCPollCq;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import java.io.IOException;
import java.lang.System.Logger.Level;

/** A prepared poll. DiSNI's completions have no room for an explanation, so it logs those. */
final class PollCall extends SVCPollCq {
    private final CompletionQueue queue;
    private final IbvWC[] results;
    private final WorkCompletion[] batch;
    private int count;
    private boolean valid = true;

    PollCall(CompletionQueue queue, IbvWC[] results, int max) {
        this.queue = queue;
        this.results = results;
        batch = WorkCompletion.array(Math.max(0, Math.min(max, results.length)));
    }

    @Override
    public SVCPollCq execute() throws IOException {
        count = 0;
        try {
            count = queue.poll(batch);
        } catch (VerbsException e) {
            throw Reports.refusal("pollCQ", e);
        }
        for (int i = 0; i < count; i++) {
            convert(batch[i], results[i]);
        }
        return this;
    }

    private static void convert(WorkCompletion completion, IbvWC result) {
        result.setWr_id(completion.id());
        result.setStatus(completion.status().value());
        result.setOpcode(completion.opcode().value());
        // DiSNI finds the endpoint by the QP number, so it is set on failures too, where the native library omits it.
        result.setQp_num(completion.queuePairNumber());
        result.setByte_len((int) completion.byteLength());
        result.setWc_flags(completion.flags());
        result.setImm_data(completion.hasImmediate() ? SendCall.convertImmediate(completion.immediate()) : 0);
        if (!completion.isSuccess()) {
            // A flush is no warning: every disconnect causes some, and any other cause has been logged already.
            Level level = completion.status() == CompletionStatus.WR_FLUSH_ERR ? Level.DEBUG : Level.WARNING;
            Reports.LOG.log(
                    level,
                    "request " + completion.id() + " on QP 0x" + Integer.toHexString(completion.queuePairNumber())
                            + " failed with " + completion.status() + ": " + completion.explanation());
        }
    }

    @Override
    public int getPolls() {
        return count;
    }

    @Override
    public boolean isValid() {
        return valid;
    }

    @Override
    public SVCPollCq free() {
        valid = false;
        return this;
    }
}
