package io.softverbs.provider.hca;

import io.softverbs.api.CompletionStatus;

/** Why a send request cannot run: the status and the explanation of its completion. */
record RequestFailure(CompletionStatus status, String explanation) {
    /** The driver writes only valid WQEs, so an invalid one was changed afterwards. */
    static RequestFailure malformed(String problem) {
        return new RequestFailure(
                CompletionStatus.LOC_QP_OP_ERR, "the WQE was overwritten after it was posted: " + problem);
    }

    /** The access to the payload that has just failed. */
    static RequestFailure ofAccess(Message message) {
        return new RequestFailure(CompletionStatus.LOC_PROT_ERR, message.explainFault());
    }
}
