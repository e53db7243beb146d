package io.softverbs.ibverbs;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.Movable;
import io.softverbs.api.rules.Transitions;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Member;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader.QpAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.QpInitAttr;

/**
 * The state and the attributes of one queue pair. The adapter decides which moves it makes, and the shared rules only
 * explain its refusals. All but {@link #state} and {@link #last} need the device's lock.
 */
final class QueuePairStates implements Movable {
    private final IbvQueuePair queuePair;
    private final IbvDevice device;
    private volatile QueuePairState last = QueuePairState.RESET;
    private volatile QueuePairAttributes attributes = new QueuePairAttributes();

    QueuePairStates(IbvQueuePair queuePair) {
        this.queuePair = queuePair;
        device = queuePair.device;
    }

    /** Returns the state that was last set or seen. The adapter may have left it since, but never leaves RESET. */
    QueuePairState last() {
        return last;
    }

    /** Asks the adapter. The caller keeps the queue pair from being destroyed. */
    @Override
    public QueuePairState state() {
        // iWARP has one state for RESET and INIT, so only this end can tell them apart.
        if (last == QueuePairState.RESET && type() != QueuePairType.XRC_RECEIVE) {
            return last;
        }
        QueuePairState now = QpAttributeCodec.stateOf(query(Field.STATE, QpAttr.QP_STATE));
        if (now == QueuePairState.RTS) {
            last = now;
        }
        return now;
    }

    @Override
    public boolean isDraining() {
        return last == QueuePairState.SQD && query(Field.STATE, QpAttr.SQ_DRAINING) != 0;
    }

    private int query(Field field, Member member) {
        try (Scratch scratch = new Scratch()) {
            long answer = scratch.allocate(QpAttr.STRUCT);
            long initial = scratch.allocate(QpInitAttr.STRUCT);
            int errno = CFunction.IBV_QUERY_QP.status(queuePair.pointer, answer, field.value(), initial);
            SystemErrors.check(errno, queuePair + " cannot be queried");
            return member.getInt(answer);
        }
    }

    /** Returns what has been set since RESET. It is never changed, only replaced. */
    @Override
    public QueuePairAttributes attributes() {
        return attributes;
    }

    @Override
    public void modify(QueuePairAttributes changes) {
        if (changes.has(Field.STATE)) {
            checkMove(changes.state());
            if (changes.state() == QueuePairState.RESET) {
                // A reset forgets the posted work, so it must not be one that the adapter then refuses.
                Transitions.check(this, changes);
            }
        }
        // A value that is out of range would be cut to its field, and pass.
        Transitions.checkValues(this, changes);
        try (Scratch scratch = new Scratch()) {
            long encoded = scratch.allocate(QpAttr.STRUCT);
            QpAttributeCodec.encode(changes, device.port, encoded);
            int errno = apply(encoded, Transitions.maskOf(changes));
            if (errno != 0) {
                throw refusal(errno, changes);
            }
        }
    }

    /** Passes an {@code ibv_qp_attr} to the adapter as it is, and returns 0 or the errno. */
    int apply(long encoded, int mask) {
        QueuePairAttributes changes = QpAttributeCodec.decode(encoded, mask);
        if (mask == Field.STATE.value() && changes.state() == QueuePairState.RESET) {
            return queuePair.withQueuesEmptied(() -> modifyAndRecord(encoded, mask, changes));
        }
        return modifyAndRecord(encoded, mask, changes);
    }

    private int modifyAndRecord(long encoded, int mask, QueuePairAttributes changes) {
        int errno = CFunction.IBV_MODIFY_QP.status(queuePair.pointer, encoded, mask);
        if (errno == 0) {
            last = changes.has(Field.STATE) ? changes.state() : last;
            attributes = last == QueuePairState.RESET
                    ? new QueuePairAttributes()
                    : new QueuePairAttributes().setAll(attributes).setAll(changes);
        }
        return errno;
    }

    /** Moves to ERR, which only an adapter that has gone refuses. */
    void tryToFail() {
        try (Scratch scratch = new Scratch()) {
            long encoded = scratch.allocate(QpAttr.STRUCT);
            QpAttr.QP_STATE.set(encoded, QueuePairState.ERR.value());
            apply(encoded, Field.STATE.value());
        }
    }

    /** Records the read depths, for when the kernel has set them by itself. */
    void readDepths() {
        attributes = new QueuePairAttributes()
                .setAll(attributes)
                .initiatorDepth(query(Field.MAX_QP_RD_ATOMIC, QpAttr.MAX_RD_ATOMIC))
                .responderResources(query(Field.MAX_DEST_RD_ATOMIC, QpAttr.MAX_DEST_RD_ATOMIC));
    }

    private VerbsException refusal(int errno, QueuePairAttributes changes) {
        try {
            Transitions.check(this, changes);
        } catch (VerbsException broken) {
            return new VerbsException(broken.errno(), errno, broken.explanation(), null);
        }
        return SystemErrors.refusal(
                errno,
                device + " does not take " + changes + " for " + this + " in " + state(),
                IbvAddressHandle.adviceOnPath(errno));
    }

    @Override
    public QueuePairType type() {
        return queuePair.type();
    }

    @Override
    public int limit(Limit limit) {
        return device.limit(limit);
    }

    @Override
    public Mtu activeMtu() {
        return device.port.attributes().activeMtu();
    }

    @Override
    public int portNumber() {
        return device.port.number;
    }

    @Override
    public int partitionKeys() {
        return device.port.partitionKeys;
    }

    @Override
    public void checkMove(QueuePairState to) {
        if (to == QueuePairState.RTR && device.transport() == TransportType.IWARP) {
            throw Checks.needsManager(this + " cannot be moved to RTR");
        }
    }

    @Override
    public boolean leadsToGroup(AddressVector vector) {
        if (device.transport() == TransportType.IWARP) {
            throw Checks.needsManager("the GID " + vector.gid() + " cannot be addressed");
        }
        device.port.check(vector);
        return vector.gid() != null && vector.gid().isMulticast();
    }

    @Override
    public String toString() {
        return queuePair.toString();
    }
}
