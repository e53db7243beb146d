package io.softverbs.provider.cm;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.cm.CmId.State;
import io.softverbs.provider.engine.Checks;
import java.net.InetAddress;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The verbs of an id: each takes the engine's lock, and checks its arguments and its place in the order of calls. */
final class IdHandle implements ConnectionId {
    private static final int DEFAULT_BACKLOG = 1024;
    private static final int MAX_BACKLOG = 65_536;
    private static final int MAX_WAITING_EVENTS = 1024;

    private final CmId id;
    private final ConnectionManager manager;
    private volatile @Nullable Object context;

    IdHandle(CmId id) {
        this.id = id;
        manager = id.manager;
    }

    @Override
    public Device device() {
        return manager.device;
    }

    @Override
    public PortSpace portSpace() {
        return id.space;
    }

    @Override
    public @Nullable Object context() {
        return context;
    }

    @Override
    public void setContext(@Nullable Object newContext) {
        context = newContext;
    }

    @Override
    public void bind(ServiceAddress address) {
        manager.run(() -> {
            require("bind", State.IDLE);
            if (id.local != null) {
                throw new VerbsException(Errno.EINVAL, "the id is bound already, to " + id.local);
            }
            manager.checkLocal(address);
            id.local = manager.addressOf(manager.protocol.bind(id, address.port()));
        });
    }

    @Override
    public void listen(int backlog) {
        manager.run(() -> {
            require("listen", State.IDLE, State.LISTENING);
            Checks.range("the backlog", backlog, 0, Integer.MAX_VALUE);
            if (id.local == null) {
                bind(0);
            }
            id.backlog = backlog == 0 ? DEFAULT_BACKLOG : Math.min(backlog, MAX_BACKLOG);
            id.moveTo(State.LISTENING);
            manager.protocol.onListening(id);
        });
    }

    @Override
    public void resolveAddress(ServiceAddress remote) {
        InetAddress host = manager.hostOf(remote);
        boolean reachable = manager.canReach(host);
        manager.run(() -> {
            require("resolveAddress", State.IDLE);
            requireRoomForEvent();
            ServiceAddress found =
                    manager.protocol.locate(id.space, new ServiceAddress(host, remote.port(), remote.lid()));
            String obstacle = manager.obstacleTo(found.host(), reachable);
            if (obstacle != null) {
                unreachable(ConnectionEvent.Type.ADDR_ERROR, remote, obstacle);
                return;
            }
            if (id.local == null) {
                id.local = manager.addressOf(manager.protocol.bindToConnect(id));
            }
            id.remote = found;
            id.moveTo(State.ADDRESS_RESOLVED);
            id.emit(ConnectionEvent.Type.ADDR_RESOLVED, 0, found + " is reached through " + manager.hca.name());
        });
    }

    @Override
    public void resolveRoute() {
        manager.run(() -> {
            require("resolveRoute", State.ADDRESS_RESOLVED);
            requireRoomForEvent();
            if (manager.hca.isUp()) {
                id.moveTo(State.ROUTE_RESOLVED);
                id.emit(ConnectionEvent.Type.ROUTE_RESOLVED, 0, "there is a route to " + id.remote);
            } else {
                unreachable(ConnectionEvent.Type.ROUTE_ERROR, id.remote(), "the device's port is down");
            }
        });
    }

    private void unreachable(ConnectionEvent.Type type, ServiceAddress remote, String reason) {
        id.emit(
                type,
                -Errno.EHOSTUNREACH.value(),
                remote + " is unreachable from " + manager.hca.name() + ": " + reason);
    }

    @Override
    public ServiceAddress localAddress() {
        return manager.call(() -> {
            requireOpen();
            if (id.local == null) {
                throw new VerbsException(
                        Errno.EINVAL, "the id has no port yet; bind, listen or resolveAddress gives one");
            }
            return id.local;
        });
    }

    @Override
    public ServiceAddress remoteAddress() {
        return manager.call(() -> {
            requireOpen();
            if (id.remote == null) {
                throw new VerbsException(Errno.ENOTCONN, "the id has no peer: it " + id.state.description);
            }
            return id.remote;
        });
    }

    @Override
    public QueuePair createQueuePair(ProtectionDomain domain, QueuePairConfig config) {
        manager.run(() -> checkCreation(domain, config));
        // Allocating the rings can be slow, so it happens between the two holds of the engine's lock.
        QueuePair created = domain.createQueuePair(config);
        try {
            return manager.call(() -> {
                checkCreation(domain, config);
                return id.queuePair.adopt(created);
            });
        } catch (VerbsException e) {
            created.close();
            throw e;
        }
    }

    private void checkCreation(ProtectionDomain domain, QueuePairConfig config) {
        if (id.space == PortSpace.UDP) {
            requireUsable();
        } else {
            require(
                    "createQueuePair",
                    State.IDLE,
                    State.ADDRESS_RESOLVED,
                    State.ROUTE_RESOLVED,
                    State.REQUESTED,
                    State.WITHDRAWN);
        }
        id.queuePair.checkCreation(domain, config);
    }

    @Override
    public QueuePair queuePair() {
        return manager.call(() -> {
            requireOpen();
            return id.queuePair.get();
        });
    }

    @Override
    public void connect(ConnectionParameters parameters) {
        manager.run(() -> {
            require("connect", State.ROUTE_RESOLVED);
            id.session = manager.protocol.connect(id, LocalParameters.of(id, CmProtocol.Step.CONNECT, parameters));
            id.moveTo(State.CONNECTING);
        });
    }

    @Override
    public void accept(ConnectionParameters parameters) {
        manager.run(() -> {
            require("accept", State.REQUESTED, State.WITHDRAWN);
            if (!dropsAnswer()) {
                LocalParameters local = LocalParameters.of(id, CmProtocol.Step.ACCEPT, parameters);
                id.moveTo(id.space == PortSpace.TCP ? State.ACCEPTED : State.ANSWERED);
                id.session().accept(local);
            }
        });
    }

    @Override
    public void reject(byte[] privateData) {
        manager.run(() -> {
            require("reject", State.REQUESTED, State.RESPONDED, State.WITHDRAWN);
            LocalParameters.checkPrivateData(id, CmProtocol.Step.REJECT, privateData);
            if (!dropsAnswer()) {
                id.moveTo(State.ANSWERED);
                id.session().reject(privateData.clone());
            }
        });
    }

    /**
     * Drops an answer, and returns true, if the peer has left. The application cannot know that it has just done so, so
     * answering is no error.
     */
    private boolean dropsAnswer() {
        if (id.state != State.WITHDRAWN) {
            return false;
        }
        id.moveTo(State.FAILED);
        id.queuePair.fail(id.remote + " left before it was answered");
        return true;
    }

    @Override
    public QueuePairAttributes attributesFor(QueuePairState state) {
        return manager.call(() -> {
            requireUsable();
            if (state != QueuePairState.INIT && state != QueuePairState.RTR && state != QueuePairState.RTS) {
                throw new VerbsException(Errno.EINVAL, "there are attributes for INIT, RTR and RTS, not for " + state);
            }
            if (state == QueuePairState.INIT || id.space == PortSpace.UDP) {
                return id.queuePair.attributesFor(state);
            }
            require(
                    "attributesFor(" + state + ")",
                    State.REQUESTED,
                    State.RESPONDED,
                    State.ACCEPTED,
                    State.ESTABLISHED);
            QueuePairAttributes attributes = id.session().attributesFor(state);
            if (attributes == null) {
                throw new VerbsException(
                        Errno.EINVAL, "iWARP has no attributes for " + state + ": the connection moves the queue pair");
            }
            return attributes;
        });
    }

    @Override
    public void establish() {
        manager.run(() -> {
            require("establish", State.RESPONDED, State.WITHDRAWN);
            if (!dropsAnswer()) {
                id.moveTo(State.ESTABLISHED);
                id.session().establish();
            }
        });
    }

    @Override
    public void notifyEstablished() {
        manager.run(() -> {
            if (id.state == State.ESTABLISHED) {
                throw new VerbsException(Errno.EISCONN, "the connection with " + id.remote + " is established already");
            }
            require("notifyEstablished", State.ACCEPTED);
            id.session().establish();
            id.onEstablished(new ConnectionParameters());
        });
    }

    @Override
    public void disconnect() {
        manager.run(() -> {
            require(
                    "disconnect",
                    State.ACCEPTED,
                    State.ESTABLISHED,
                    State.DISCONNECTING,
                    State.DISCONNECTED,
                    State.WITHDRAWN,
                    State.FAILED);
            id.queuePair.fail("the application disconnected it from " + id.remote);
            if (id.state == State.ACCEPTED || id.state == State.ESTABLISHED) {
                id.moveTo(State.DISCONNECTING);
                id.session().disconnect();
            }
        });
    }

    @Override
    public void joinMulticast(InetAddress group) {
        manager.run(() -> {
            Gid gid = checkGroup(group);
            requireRoomForEvent();
            if (id.queuePair.hasJoined(gid)) {
                throw new VerbsException(Errno.EADDRINUSE, "the id has joined " + group.getHostAddress() + " already");
            }
            try {
                id.queuePair.join(gid);
            } catch (VerbsException e) {
                String explanation = group.getHostAddress() + " could not be joined: " + e.explanation();
                id.emit(ConnectionEvent.Type.MULTICAST_ERROR, -e.errno().value(), explanation);
                return;
            }
            DatagramTarget target = new DatagramTarget(
                    AddressVector.of(gid, 0), SendRequest.MULTICAST_QUEUE_PAIR, ManagedQueuePair.QUEUE_KEY);
            String explanation = "joined " + group.getHostAddress();
            id.emit(ConnectionEvent.Type.MULTICAST_JOIN, 0, new ConnectionParameters(), target, explanation);
        });
    }

    @Override
    public void leaveMulticast(InetAddress group) {
        manager.run(() -> {
            Gid gid = checkGroup(group);
            if (!id.queuePair.hasJoined(gid)) {
                throw new VerbsException(Errno.EADDRNOTAVAIL, "the id has not joined " + group.getHostAddress());
            }
            id.queuePair.leave(gid);
        });
    }

    private Gid checkGroup(InetAddress group) {
        requireUsable();
        if (id.space != PortSpace.UDP) {
            throw new VerbsException(Errno.EINVAL, "only an id in the UDP port space has multicast groups");
        }
        if (!group.isMulticastAddress()) {
            throw new VerbsException(Errno.EINVAL, group.getHostAddress() + " is not a multicast address");
        }
        return Gid.of(group);
    }

    @Override
    public void migrate(EventChannel channel) {
        manager.run(() -> {
            requireOpen();
            if (!(channel instanceof EventChannelHandle next) || !next.manager.equals(manager)) {
                throw new VerbsException(Errno.EINVAL, "the event channel is not one of " + manager.hca.name());
            }
            next.requireOpen();
            id.migrate(next);
        });
    }

    @Override
    public void close() {
        manager.run(() -> {
            if (id.state != State.CLOSED) {
                id.queuePair.close();
                id.close();
            }
        });
    }

    private void requireOpen() {
        if (id.state == State.CLOSED) {
            throw new VerbsException(Errno.ENOENT, "the id is closed");
        }
    }

    private void requireUsable() {
        requireOpen();
        manager.requireAlive();
    }

    private void require(String verb, State... states) {
        requireUsable();
        if (!Arrays.asList(states).contains(id.state)) {
            throw new VerbsException(
                    Errno.EINVAL,
                    verb + " is out of order: it needs an id that " + states[0].description + ", but this one "
                            + id.state.description);
        }
    }

    private void requireRoomForEvent() {
        if (id.waitingEvents() >= MAX_WAITING_EVENTS) {
            throw new VerbsException(
                    Errno.ENOMEM, "the id has " + MAX_WAITING_EVENTS + " events that wait to be fetched, its limit");
        }
    }

    @Override
    public String toString() {
        return manager.call(() -> "id" + (id.local == null ? "" : " at " + id.local)
                + (id.remote == null ? "" : " to " + id.remote) + " that " + id.state.description);
    }
}
