package io.softverbs.provider.roce;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import org.jspecify.annotations.Nullable;

/** Fails the oldest request of a requester that has been refused or has given up, and explains why. */
final class RequesterFailures {
    private static final int NONE = -1;

    private final RoceConnection connection;
    private final Qp qp;
    private final Requester requester;
    private int strayPsn = NONE;

    /** Once anything is acknowledged the two ends are known to match, and stray responses are only late ones. */
    private boolean proven;

    RequesterFailures(RoceConnection connection, Requester requester) {
        this.connection = connection;
        this.requester = requester;
        qp = connection.qp;
    }

    void onAcknowledged() {
        proven = true;
    }

    void onStrayResponse(int psn) {
        strayPsn = psn;
    }

    void failWithNak(int syndrome, Message refused) {
        CompletionStatus status = CompletionStatus.BAD_RESP_ERR;
        String usualCauses = "the NAK's syndrome " + Hex.of(syndrome) + " is unknown";
        if (syndrome == Aeth.INVALID_REQUEST) {
            status = CompletionStatus.REM_INV_REQ_ERR;
            usualCauses = "its receive is too small, its access flags or read depth forbid it, the MTUs differ, or an"
                    + " atomic is misaligned; that end knows which";
        } else if (syndrome == Aeth.ACCESS_ERROR) {
            status = CompletionStatus.REM_ACCESS_ERR;
            usualCauses = "the rkey is wrong, the range is outside the region, or the region lacks the right; that end"
                    + " knows which";
        } else if (syndrome == Aeth.OPERATION_ERROR) {
            status = CompletionStatus.REM_OP_ERR;
            usualCauses = "its receive names memory that it cannot write; that end knows why";
        }
        String note = peersNote();
        qp.sendQueue.fail(
                status,
                connection.describePeer() + " refused the " + refused + ": " + (note != null ? note : usualCauses));
    }

    void failNotReady(int rnrRetries, int rnrRetry) {
        qp.sendQueue.fail(
                CompletionStatus.RNR_RETRY_EXC_ERR,
                connection.describePeer() + " had no receive posted in " + tries(rnrRetries) + " (rnr_retry "
                        + rnrRetry + "); post receives before the peer sends"
                        + (qp.profile().supports(Capability.RNR_RETRY)
                                ? ", or use rnr_retry 7"
                                : ", since the profile " + qp.profile() + " lacks RNR_RETRY"));
    }

    void failUnacknowledged(int tries, long spentNanos) {
        giveUp("did not acknowledge " + Psn.show(requester.unackedPsn()), tries, spentNanos, peersNote());
    }

    /** Fails the oldest request with RETRY_EXC_ERR. */
    void giveUp(String silence, int tries, long spentNanos, @Nullable String note) {
        String misdirected = proven ? null : connection.port.strayAnswer.explain(connection, requester);
        String local = connection.port.findLocalCause(connection.peer, spentNanos);
        String cause;
        if (local != null) {
            cause = local;
        } else if (note != null) {
            cause = "there, " + note;
        } else if (misdirected != null) {
            cause = misdirected;
        } else if (!proven && strayPsn != NONE && Math.abs(Psn.ahead(strayPsn, requester.unackedPsn())) > 1) {
            cause = "it answered with " + Psn.show(strayPsn) + ", so check that its RQ_PSN is this end's SQ_PSN";
        } else {
            String limitation = connection.port.limitation();
            cause = "it may be gone, unreachable, not in RTR yet, or connected to another QP number"
                    + (limitation.isEmpty() ? "" : "; also, " + limitation);
        }
        qp.sendQueue.fail(
                CompletionStatus.RETRY_EXC_ERR,
                connection.describePeer() + " " + silence + " in " + tries(tries) + " over "
                        + Math.round(spentNanos / 1e5) / 10.0 + " ms (timeout "
                        + qp.attributes().timeout()
                        + ", retry_cnt " + qp.attributes().retryCount() + "): " + cause);
    }

    private static String tries(int count) {
        return count + (count == 1 ? " try" : " tries");
    }

    /** Returns why a peer in this process refused one of the packets that are outstanding. */
    private @Nullable String peersNote() {
        RefusalNotes.Note note = connection.port.refusalNotes.find(connection.peer, connection.remoteQueuePair);
        return note != null && requester.isOutstanding(note.sequence()) ? note.reason() : null;
    }
}
