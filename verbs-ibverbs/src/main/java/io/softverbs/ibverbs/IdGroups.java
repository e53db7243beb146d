package io.softverbs.ibverbs;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.api.rules.IdState;
import io.softverbs.api.rules.Transitions;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The multicast groups that an id has joined, to which its queue pair is attached. */
final class IdGroups {
    private static final class Membership {
        final InetAddress group;
        final long token;

        /** The group's GID and LID, once the join has succeeded. */
        @Nullable
        AddressVector vector;

        Membership(InetAddress group, long token) {
            this.group = group;
            this.token = token;
        }
    }

    private final IbvConnectionId id;
    private final Map<InetAddress, Membership> joined = new LinkedHashMap<>();
    private long lastToken;

    IdGroups(IbvConnectionId id) {
        this.id = id;
    }

    void join(InetAddress group) {
        IdChecks.checkGroup(id.portSpace(), group);
        id.progress.requireRoomForEvent();
        if (joined.containsKey(group)) {
            throw IdChecks.joinedAlready(group);
        }
        Membership membership = new Membership(group, ++lastToken);
        try {
            id.device().require(Capability.MULTICAST, "a group");
            SystemErrors.check(id.progress.kernelId().join(group, membership.token), "the kernel refused");
            joined.put(group, membership);
        } catch (VerbsException e) {
            reportFailure(group, e);
        }
    }

    void onEvent(KernelEvent event) {
        for (Membership membership : List.copyOf(joined.values())) {
            if (membership.token == event.token()) {
                try {
                    if (event.target() == null) {
                        throw SystemErrors.refusal(Math.abs(event.status()), "the network refused");
                    }
                    membership.vector = event.target().addressVector();
                    attach(membership);
                    id.progress.report(
                            ConnectionEvent.Type.MULTICAST_JOIN, event, "joined " + membership.group.getHostAddress());
                } catch (VerbsException e) {
                    leave(membership.group);
                    reportFailure(membership.group, e);
                }
            }
        }
    }

    private void reportFailure(InetAddress group, VerbsException cause) {
        id.progress.emit(
                ConnectionEvent.Type.MULTICAST_ERROR,
                -cause.rawErrno(),
                group.getHostAddress() + " could not be joined: " + cause.explanation());
    }

    /** Attaches a queue pair that was created after the joins. */
    void attachAll() {
        joined.values().forEach(this::attach);
    }

    private void attach(Membership membership) {
        IbvQueuePair queuePair = id.queuePair.open();
        AddressVector vector = membership.vector;
        if (queuePair != null && vector != null) {
            queuePair.attachMulticast(Transitions.requireGid(vector), vector.lid());
        }
    }

    void leave(InetAddress group) {
        IdChecks.checkGroup(id.portSpace(), group);
        Membership membership = joined.remove(group);
        if (membership == null) {
            throw IdChecks.notJoined(group);
        }
        IbvQueuePair queuePair = id.queuePair.open();
        Gid gid = membership.vector == null ? null : membership.vector.gid();
        if (queuePair != null && gid != null && queuePair.isAttachedTo(gid)) {
            queuePair.detachMulticast(gid);
        }
        if (id.progress.state != IdState.FAILED) {
            id.progress.kernelId().leave(group);
        }
    }

    void leaveAll() {
        List.copyOf(joined.keySet()).forEach(this::leave);
    }
}
