package io.softverbs.provider.cm;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.provider.driver.QueuePairHandle;
import io.softverbs.provider.hca.Qp;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The queue pair of an id, if it has one. The application may move or close it at any time. */
final class ManagedQueuePair {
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
            throw IdChecks.noQueuePair();
        }
        return handle;
    }

    private @Nullable Qp open() {
        Qp qp = handle == null ? null : handle.core();
        return qp != null && qp.equals(manager.hca.findQueuePair(qp.number)) ? qp : null;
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
        return IdChecks.attributesWithoutPeer(space, state, 1);
    }

    /** Returns the number to tell the peer: this queue pair's, or else the one that the application gave. */
    int numberForPeer(int given) {
        Qp qp = handle == null ? manager.hca.findQueuePair(given) : open();
        if (qp == null) {
            throw IdChecks.nothingToOffer(handle != null, given, manager.hca.name());
        }
        IdChecks.checkOffered(space, manager.port.type(), qp, handle != null);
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
