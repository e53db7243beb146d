package io.softverbs.provider.cm;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.provider.driver.QueuePairHandle;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Qp;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The queue pair of an id, if it has one. The application may move or close it at any time. */
final class ManagedQueuePair {
    /** The Q_Key of the UDP port space. */
    static final int QUEUE_KEY = 0x01234567;

    private final ConnectionManager manager;
    private final PortSpace space;
    private final Set<Gid> groups = new LinkedHashSet<>();
    private @Nullable QueuePairHandle handle;

    ManagedQueuePair(ConnectionManager manager, PortSpace space) {
        this.manager = manager;
        this.space = space;
    }

    boolean exists() {
        return handle != null;
    }

    QueuePairHandle get() {
        if (handle == null) {
            throw new VerbsException(Errno.EINVAL, "there is no queue pair; call createQueuePair first");
        }
        return handle;
    }

    private @Nullable Qp open() {
        Qp qp = handle == null ? null : handle.core();
        return qp != null && qp.equals(manager.hca.findQueuePair(qp.number)) ? qp : null;
    }

    /** Throws unless the id can take a queue pair that is created with these. */
    void checkCreation(ProtectionDomain domain, QueuePairConfig config) {
        QueuePairType type = space == PortSpace.TCP ? QueuePairType.RC : QueuePairType.UD;
        if (handle != null) {
            throw new VerbsException(Errno.EINVAL, "the id has its one queue pair already, " + handle.core());
        }
        if (!domain.device().equals(manager.device)) {
            throw new VerbsException(
                    Errno.EINVAL,
                    "the protection domain is on " + domain.device().name() + ", but the id on " + manager.hca.name());
        }
        if (config.type() != type) {
            throw new VerbsException(
                    Errno.EINVAL, "the " + space + " port space takes " + type + " queue pairs, not " + config.type());
        }
    }

    /** Takes a new queue pair as the id's own. */
    QueuePair adopt(QueuePair queuePair) {
        QueuePairHandle created = manager.device.own(queuePair);
        handle = created;
        created.modify(attributesFor(QueuePairState.INIT));
        if (space == PortSpace.UDP) {
            created.modify(attributesFor(QueuePairState.RTR));
            created.modify(attributesFor(QueuePairState.RTS));
            groups.forEach(created::attachMulticast);
        }
        return created;
    }

    /** Returns the attributes of a move that needs no peer: any of UD's, or RC's to INIT. */
    QueuePairAttributes attributesFor(QueuePairState state) {
        QueuePairAttributes attributes = new QueuePairAttributes().state(state);
        if (state == QueuePairState.INIT) {
            attributes.partitionKeyIndex(0).port(1);
            return space == PortSpace.UDP ? attributes.queueKey(QUEUE_KEY) : attributes.access(Set.of());
        }
        return state == QueuePairState.RTS ? attributes.sendPsn(0) : attributes;
    }

    /** Returns the number to tell the peer: this queue pair's, or else the one that the application gave. */
    int numberForPeer(int given) {
        if (handle == null && given == 0) {
            throw new VerbsException(
                    Errno.EINVAL, "the id has no queue pair; call createQueuePair, or name one in the parameters");
        }
        Qp qp = handle == null ? manager.hca.findQueuePair(given) : open();
        if (qp == null) {
            throw new VerbsException(
                    handle == null ? Errno.EINVAL : Errno.ENOENT,
                    handle == null
                            ? manager.hca.name() + " has no QP " + Hex.of(given)
                            : "the id's queue pair is closed");
        }
        if (qp.type != (space == PortSpace.TCP ? QueuePairType.RC : QueuePairType.UD)) {
            throw new VerbsException(
                    Errno.EINVAL, qp + " is of type " + qp.type + ", which the " + space + " port space does not take");
        }
        boolean movedByManager =
                space == PortSpace.TCP && (handle != null || manager.port.type() == TransportType.IWARP);
        if (movedByManager && qp.state().compareTo(QueuePairState.INIT) > 0) {
            throw new VerbsException(
                    Errno.EINVAL, qp + " is in " + qp.state() + "; to be connected it must be in INIT");
        }
        return qp.number;
    }

    /** Moves it through RTR to RTS, or throws if the application has closed or moved it. */
    void connect(QueuePairAttributes toReceive, QueuePairAttributes toSend) {
        Qp qp = open();
        if (qp == null) {
            throw new VerbsException(Errno.ENOENT, "the id's queue pair is closed");
        }
        if (qp.state() == QueuePairState.RESET) {
            qp.modify(attributesFor(QueuePairState.INIT));
        }
        qp.modify(toReceive);
        qp.modify(toSend);
    }

    /** Flushes an RC queue pair. The reason follows the word "because". */
    void fail(String reason) {
        Qp qp = open();
        if (qp != null && space == PortSpace.TCP && qp.state() != QueuePairState.RESET) {
            qp.fail(reason);
        }
    }

    boolean hasJoined(Gid group) {
        return groups.contains(group);
    }

    void join(Gid group) {
        manager.device.require(Capability.MULTICAST, "a group");
        manager.port.requireDatagrams(group).checkDestination(group);
        Checks.range("the number of the id's groups", groups.size() + 1L, 1, manager.device.limit(Limit.MAX_MCAST_GRP));
        if (handle != null) {
            handle.attachMulticast(group);
        }
        groups.add(group);
    }

    void leave(Gid group) {
        groups.remove(group);
        if (open() != null) {
            try {
                get().detachMulticast(group);
            } catch (VerbsException e) {
                // The application has detached it already.
            }
        }
    }

    /** Closes it, or throws EBUSY if the application has made something else depend on it. */
    void close() {
        List.copyOf(groups).forEach(this::leave);
        if (open() != null) {
            get().close();
        }
    }
}
