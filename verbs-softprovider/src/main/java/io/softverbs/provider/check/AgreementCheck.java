package io.softverbs.provider.check;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.TransportType;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import java.util.Objects;

/**
 * Compares the attributes of a RoCE connection's two ends, if both are checked and in this process. The end that is
 * set up later makes the finding. iWARP needs none of this, since its ends negotiate.
 */
final class AgreementCheck {
    private final RefusalNotes notes;
    private final Findings findings;

    private record Address(Gid gid, int lid) {}

    AgreementCheck(RefusalNotes notes, Findings findings) {
        this.notes = notes;
        this.findings = findings;
    }

    void onStateChanged(Qp qp, QueuePairState previous) {
        if (qp.port.type() != TransportType.INFINIBAND) {
            return;
        }
        Address address = new Address(qp.port.gid(), qp.port.lid());
        QueuePairAttributes attributes = qp.attributes();
        QueuePairState state = qp.state();
        if (state == QueuePairState.RESET || state == QueuePairState.ERR) {
            notes.leaveSetup(address, qp.number, null);
        } else if ((state == QueuePairState.RTR || previous == QueuePairState.RTR)
                && attributes.has(QueuePairAttributes.Field.DEST_QPN)) {
            AddressVector vector = attributes.addressVector();
            Address peer = new Address(Objects.requireNonNull(vector.gid()), vector.lid());
            RefusalNotes.Setup own = new RefusalNotes.Setup(
                    qp + " on " + qp.deviceName(),
                    peer,
                    attributes.remoteQueuePair(),
                    attributes.pathMtu().bytes(),
                    qp.initiatorDepth(),
                    qp.responderResources());
            notes.leaveSetup(address, qp.number, own);
            RefusalNotes.Setup other = notes.findSetup(peer, own.remoteQueuePair());
            if (other == null
                    || other.remoteQueuePair() != qp.number
                    || !other.peer().equals(address)) {
                return;
            }
            if (state == QueuePairState.RTR) {
                compareMtus(own, other);
                compareDepths(other, own);
            } else {
                compareDepths(own, other);
            }
        }
    }

    private void compareMtus(RefusalNotes.Setup one, RefusalNotes.Setup other) {
        if (one.mtu() != other.mtu()) {
            findings.suspect(one.name() + " has path MTU " + one.mtu() + ", but its peer " + other.name() + " has "
                    + other.mtu() + "; the first message of more than " + Math.min(one.mtu(), other.mtu())
                    + " bytes will fail");
        }
    }

    /** A responder with no resources is meant to serve no reads, and refuses the first whatever the timing. */
    private void compareDepths(RefusalNotes.Setup requester, RefusalNotes.Setup responder) {
        if (responder.responderResources() > 0 && requester.initiatorDepth() > responder.responderResources()) {
            findings.suspect(requester.name() + " may have " + requester.initiatorDepth()
                    + " reads and atomics in flight (max_rd_atomic), but its peer " + responder.name() + " serves only "
                    + responder.responderResources()
                    + " (max_dest_rd_atomic); that works only while the answers are quick");
        }
    }
}
