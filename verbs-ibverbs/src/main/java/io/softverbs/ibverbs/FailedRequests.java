package io.softverbs.ibverbs;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Opcode;
import io.softverbs.api.rules.Opcodes;
import org.jspecify.annotations.Nullable;

/**
 * Says why a request failed, as far as this end can know. An adapter gives only a status. A local fault can be found
 * from the request and the regions; of a remote one, only the possible causes can be named.
 */
final class FailedRequests {
    private FailedRequests() {}

    static String flushed(@Nullable IbvQueuePair queuePair) {
        String cause = queuePair == null ? null : queuePair.failure();
        return "it was flushed: " + (queuePair == null ? "its queue pair" : queuePair) + " is in ERR"
                + (cause != null
                        ? " because " + cause
                        : "; the cause is in an earlier completion or an event, or else the peer ended the connection");
    }

    static String ofReceive(CompletionStatus status, PostedEntries entries) {
        String fault = status == CompletionStatus.LOC_LEN_ERR ? null : entries.findFault(true);
        if (fault != null) {
            return fault;
        }
        String tooLong =
                "longer than the receive's " + entries.length() + " bytes (a datagram needs 40 more than it has)";
        // Adapters differ in the status that they give for the same fault.
        return switch (status) {
            case LOC_LEN_ERR -> "the message is " + tooLong;
            case LOC_ACCESS_ERR, REM_ACCESS_ERR -> "a write with an immediate named a wrong key, range or right";
            default -> "the receive is in order, so the message is " + tooLong + ", or invalidates a wrong key";
        };
    }

    static String ofSend(CompletionStatus status, PostedSend send) {
        return "the " + send + " " + whatHappened(status, send);
    }

    private static String whatHappened(CompletionStatus status, PostedSend send) {
        Opcode opcode = send.opcode();
        String peer = send.queuePair().peer();
        // Adapters differ in the status that they give for a bad entry.
        String fault = status == CompletionStatus.REM_ACCESS_ERR ? null : send.findFault();
        if (fault != null) {
            return "failed here: " + fault;
        }
        return switch (status) {
            case LOC_LEN_ERR ->
                Opcodes.isAtomic(opcode)
                        ? "needs a result of 8 bytes"
                        : "is longer than the port's max_msg_sz or, for a datagram, its MTU";
            case LOC_PROT_ERR -> "named memory that was not registered, or no longer was, when it ran";
            case LOC_QP_OP_ERR -> "is not one that " + send.queuePair() + " can do as it is set up";
            case MW_BIND_ERR ->
                opcode == Opcode.BIND_WINDOW
                        ? "was refused: the range must lie in a region of the same domain that has WINDOW_BIND, and"
                                + " LOCAL_WRITE if peers may change it; and a window of TYPE_2 must be unbound"
                        : "was refused: only the key of a bound window of TYPE_2 can be invalidated";
            case REM_ACCESS_ERR ->
                "was refused by " + peer + ": the key must be that of an open region in its domain, which holds the"
                        + " whole range and has " + rightFor(opcode);
            case REM_INV_REQ_ERR -> "is invalid for " + peer + ": " + whyInvalid(send);
            case REM_OP_ERR ->
                "failed at " + peer + ", most often because the receive there names a wrong key or range";
            case RETRY_EXC_ERR, RESP_TIMEOUT_ERR ->
                "got no answer from " + peer + ": that has failed or gone, is not yet in RTR, expects another PSN or"
                        + " answers to another QP number; or the network drops the packets";
            case RNR_RETRY_EXC_ERR ->
                "found that " + peer + " had no receive posted, and rnr_retry allows no more tries";
            case BAD_RESP_ERR -> "got a response that does not fit it; both ends need the same path MTU";
            case REM_ABORT_ERR -> "was abandoned by " + peer;
            default -> "failed in the adapter";
        };
    }

    private static Access rightFor(Opcode opcode) {
        return Opcodes.isAtomic(opcode)
                ? Access.REMOTE_ATOMIC
                : opcode == Opcode.RDMA_READ ? Access.REMOTE_READ : Access.REMOTE_WRITE;
    }

    private static String whyInvalid(PostedSend send) {
        Opcode opcode = send.opcode();
        if (Opcodes.isAtomic(opcode) && send.remoteAddress() % Long.BYTES != 0) {
            return "the address is not aligned to 8 bytes";
        }
        if (Opcodes.fetchesData(opcode)) {
            return "its access flags must have " + rightFor(opcode)
                    + ", and its max_dest_rd_atomic must not be exceeded";
        }
        return (Opcodes.isWrite(opcode)
                        ? "its access flags must have REMOTE_WRITE"
                        : "its receive must hold the whole message")
                + ", and both ends need the same path MTU";
    }
}
