package io.softverbs.ibverbs;

import io.softverbs.api.Limit;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.api.rules.IdState;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader.AhAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.QpAttr;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The queue pair of an id: its own, or one that the application names. The application may move or close either. */
final class IdQueuePair {
    private final IbvConnectionId id;
    private @Nullable IbvQueuePair own;
    private @Nullable IbvQueuePair offered;

    IdQueuePair(IbvConnectionId id) {
        this.id = id;
    }

    boolean isOwn() {
        return own != null;
    }

    IbvQueuePair get() {
        if (own == null) {
            throw IdChecks.noQueuePair();
        }
        return own;
    }

    /** Returns the id's own queue pair unless there is none or it is closed. */
    @Nullable
    IbvQueuePair open() {
        return own == null || own.closed ? null : own;
    }

    QueuePair create(ProtectionDomain domain, QueuePairConfig config) {
        IdChecks.checkQueuePair(id, own, domain, config);
        IbvQueuePair created = (IbvQueuePair) domain.createQueuePair(config);
        try {
            moveWithoutPeer(created, QueuePairState.INIT);
            if (id.portSpace() == PortSpace.UDP) {
                moveWithoutPeer(created, QueuePairState.RTR);
                moveWithoutPeer(created, QueuePairState.RTS);
            }
        } catch (VerbsException e) {
            created.close();
            throw e;
        }
        own = created;
        return created;
    }

    private void moveWithoutPeer(IbvQueuePair queuePair, QueuePairState state) {
        queuePair.modify(IdChecks.attributesWithoutPeer(id.portSpace(), state, id.device().port.number));
    }

    /** Settles which queue pair is to be connected, the id's own or else that of the given number, and returns its number. */
    int choose(int given) {
        IbvQueuePair chosen = own != null ? open() : id.device().queuePairs.get(given);
        if (chosen == null) {
            throw IdChecks.nothingToOffer(own != null, given, id.device().name());
        }
        IdChecks.checkOffered(id.portSpace(), id.device().transport(), chosen.states, own != null);
        offered = chosen;
        return chosen.number();
    }

    boolean sharesReceives() {
        return offered != null && offered.config().sharedReceiveQueue() != null;
    }

    /** On iWARP, gives the queue pair its rights. The kernel takes it from there to RTS. */
    void prepareForIwarp(NativeId kernelId) {
        if (id.isIwarp() && offered != null) {
            move(offered, kernelId, QueuePairState.INIT, null);
        }
    }

    /** Notes the depths of an iWARP connection, which no move has set. */
    void recordOnIwarp() {
        if (id.isIwarp() && offered != null && !offered.closed) {
            offered.states.readDepths();
        }
    }

    /** Moves the id's own RC queue pair to RTS, except on iWARP. INIT comes again, for the rights of this connection. */
    void connect(NativeId kernelId, ConnectionParameters offer) {
        if (own != null && !id.isIwarp() && id.portSpace() == PortSpace.TCP) {
            for (QueuePairState state : List.of(QueuePairState.INIT, QueuePairState.RTR, QueuePairState.RTS)) {
                move(own, kernelId, state, offer);
            }
        }
    }

    private void move(
            IbvQueuePair queuePair, NativeId kernelId, QueuePairState state, @Nullable ConnectionParameters offer) {
        queuePair.requireOpen();
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(QpAttr.STRUCT);
            int mask = fill(attributes, kernelId, state, offer, scratch);
            SystemErrors.check(queuePair.states.apply(attributes, mask), queuePair + " cannot move to " + state);
        }
    }

    /** Fills in the kernel's attributes for a move, with what only this side's offer says, and returns the mask. */
    private int fill(
            long attributes,
            NativeId kernelId,
            QueuePairState state,
            @Nullable ConnectionParameters offer,
            Scratch scratch) {
        int mask = kernelId.attributesFor(state, attributes, scratch);
        int resources = Math.min(
                QpAttr.MAX_DEST_RD_ATOMIC.getInt(attributes), id.device().limit(Limit.MAX_QP_RD_ATOM));
        int depth =
                Math.min(QpAttr.MAX_RD_ATOMIC.getInt(attributes), id.device().limit(Limit.MAX_QP_INIT_RD_ATOM));
        QpAttr.MAX_DEST_RD_ATOMIC.set(
                attributes,
                offer == null || id.progress.state != IdState.ACCEPTED ? resources : offer.responderResources());
        QpAttr.MAX_RD_ATOMIC.set(attributes, offer == null ? depth : Math.min(depth, offer.initiatorDepth()));
        if (offer != null) {
            QpAttr.MIN_RNR_TIMER.set(attributes, offer.minRnrTimer());
            if (offer.trafficClass() != 0) {
                AhAttr.TRAFFIC_CLASS.set(QpAttr.AH_ATTR.in(attributes), offer.trafficClass());
            }
        }
        return mask;
    }

    /** Returns the move to RTR or RTS for an application that moves its own queue pair. */
    QueuePairAttributes attributesFor(NativeId kernelId, QueuePairState state, @Nullable ConnectionParameters offer) {
        try (Scratch scratch = new Scratch()) {
            long attributes = scratch.allocate(QpAttr.STRUCT);
            int mask = fill(attributes, kernelId, state, offer, scratch);
            QueuePairAttributes move = QpAttributeCodec.decode(attributes, mask).clear(Field.ALT_PATH);
            // The kernel gives the rights with INIT, but an application moves there before they are known.
            return state == QueuePairState.RTR
                    ? move.access(
                            attributesFor(kernelId, QueuePairState.INIT, offer).access())
                    : move;
        }
    }

    /** Adds to a request's parameters what the kernel tells only as attributes. */
    void readPath(NativeId kernelId, ConnectionParameters request) {
        if (!id.isIwarp() && id.portSpace() == PortSpace.TCP) {
            try {
                request.trafficClass(attributesFor(kernelId, QueuePairState.RTR, null)
                                .addressVector()
                                .trafficClass())
                        .ackTimeout(attributesFor(kernelId, QueuePairState.RTS, null)
                                .timeout());
            } catch (VerbsException peerHasLeft) {
                // Accepting will say so.
            }
        }
    }

    /** Returns the RC queue pair that the end of the connection flushes: the id's own, and on iWARP also a named one. */
    private @Nullable IbvQueuePair flushed() {
        IbvQueuePair queuePair = own != null || !id.isIwarp() ? own : offered;
        boolean flushes = queuePair != null
                && !queuePair.closed
                && id.portSpace() == PortSpace.TCP
                && queuePair.states.last() != QueuePairState.RESET;
        return flushes ? queuePair : null;
    }

    /** The reason follows the word "because". */
    void noteFailure(String reason) {
        IbvQueuePair queuePair = flushed();
        if (queuePair != null) {
            queuePair.noteFailure(reason);
        }
    }

    /** Flushes the queue pair. The reason follows the word "because". */
    void fail(String reason) {
        noteFailure(reason);
        IbvQueuePair queuePair = flushed();
        if (queuePair != null) {
            queuePair.states.tryToFail();
        }
    }

    /** Closes it, or throws EBUSY if the application has made something else depend on it. */
    void close() {
        if (own != null) {
            own.close();
        }
    }
}
