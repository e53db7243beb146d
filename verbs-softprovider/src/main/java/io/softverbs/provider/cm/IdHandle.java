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
import io.softverbs.api.rules.IdChecks;
import io.softverbs.api.rules.IdState;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** The verbs of an id: each takes the engine's lock, and checks its arguments and its place in the order of calls. */
final class IdHandle implements ConnectionId {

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
            require("bind", IdState.IDLE);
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
            require("listen", IdState.IDLE, IdState.LISTENING);
            int waiting = IdChecks.backlog(backlog);
            if (id.local == null) {
                bind(0);
            }
            id.backlog = waiting;
            id.moveTo(IdState.LISTENING);
            manager.protocol.onListening(id);
        });
    }

    @Override
    public void resolveAddress(ServiceAddress remote) {
        InetAddress host = manager.hostOf(remote);
        boolean reachable = manager.canReach(host);
        manager.run(() -> {
            require("resolveAddress", IdState.IDLE);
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
            id.moveTo(IdState.ADDRESS_RESOLVED);
            id.emit(ConnectionEvent.Type.ADDR_RESOLVED, 0, found + " is reached through " + manager.hca.name());
        });
    }

    @Override
    public void resolveRoute() {
        manager.run(() -> {
            require("resolveRoute", IdState.ADDRESS_RESOLVED);
            requireRoomForEvent();
            if (manager.hca.isUp()) {
                id.moveTo(IdState.ROUTE_RESOLVED);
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
            return IdChecks.requireLocal(id.local);
        });
    }

    @Override
    public ServiceAddress remoteAddress() {
        return manager.call(() -> {
            requireOpen();
            return IdChecks.requireRemote(id.remote, id.state);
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
        requireUsable();
        if (id.space == PortSpace.TCP) {
            id.state.requireRoomForQueuePair();
        }
        IdChecks.checkQueuePair(this, id.queuePair.exists() ? id.queuePair.get() : null, domain, config);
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
            require("connect", IdState.ROUTE_RESOLVED);
            id.session = manager.protocol.connect(id, LocalParameters.of(id, CmProtocol.Step.CONNECT, parameters));
            id.moveTo(IdState.CONNECTING);
        });
    }

    @Override
    public void accept(ConnectionParameters parameters) {
        manager.run(() -> {
            require("accept", IdState.REQUESTED, IdState.WITHDRAWN);
            if (!dropsAnswer()) {
                LocalParameters local = LocalParameters.of(id, CmProtocol.Step.ACCEPT, parameters);
                id.moveTo(id.space == PortSpace.TCP ? IdState.ACCEPTED : IdState.ANSWERED);
                id.session().accept(local);
            }
        });
    }

    @Override
    public void reject(byte[] privateData) {
        manager.run(() -> {
            require("reject", IdState.REQUESTED, IdState.RESPONDED, IdState.WITHDRAWN);
            LocalParameters.checkPrivateData(id, CmProtocol.Step.REJECT, privateData);
            if (!dropsAnswer()) {
                id.moveTo(IdState.ANSWERED);
                id.session().reject(privateData.clone());
            }
        });
    }

    /**
     * Drops an answer, and returns true, if the peer has left. The application cannot know that it has just done so, so
     * answering is no error.
     */
    private boolean dropsAnswer() {
        if (id.state != IdState.WITHDRAWN) {
            return false;
        }
        id.moveTo(IdState.FAILED);
        id.queuePair.fail(id.remote + " left before it was answered");
        return true;
    }

    @Override
    public QueuePairAttributes attributesFor(QueuePairState state) {
        return manager.call(() -> {
            requireUsable();
            IdChecks.checkHasAttributes(state);
            if (state == QueuePairState.INIT || id.space == PortSpace.UDP) {
                return id.queuePair.attributesFor(state);
            }
            id.state.requireTerms(state);
            QueuePairAttributes attributes = id.session().attributesFor(state);
            if (attributes == null) {
                throw IdChecks.noAttributesOnIwarp(state);
            }
            return attributes;
        });
    }

    @Override
    public void establish() {
        manager.run(() -> {
            require("establish", IdState.RESPONDED, IdState.WITHDRAWN);
            if (!dropsAnswer()) {
                id.moveTo(IdState.ESTABLISHED);
                id.session().establish();
            }
        });
    }

    @Override
    public void notifyEstablished() {
        manager.run(() -> {
            if (id.state == IdState.ESTABLISHED) {
                throw IdChecks.establishedAlready(id.remote);
            }
            require("notifyEstablished", IdState.ACCEPTED);
            id.session().establish();
            id.onEstablished(new ConnectionParameters());
        });
    }

    @Override
    public void disconnect() {
        manager.run(() -> {
            requireUsable();
            id.state.requireConnection();
            id.queuePair.fail("the application disconnected it from " + id.remote);
            if (id.state == IdState.ACCEPTED || id.state == IdState.ESTABLISHED) {
                id.moveTo(IdState.DISCONNECTING);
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
                throw IdChecks.joinedAlready(group);
            }
            try {
                id.queuePair.join(gid);
            } catch (VerbsException e) {
                String explanation = group.getHostAddress() + " could not be joined: " + e.explanation();
                id.emit(ConnectionEvent.Type.MULTICAST_ERROR, -e.errno().value(), explanation);
                return;
            }
            DatagramTarget target =
                    new DatagramTarget(AddressVector.of(gid, 0), SendRequest.MULTICAST_QUEUE_PAIR, IdChecks.QUEUE_KEY);
            String explanation = "joined " + group.getHostAddress();
            id.emit(ConnectionEvent.Type.MULTICAST_JOIN, 0, new ConnectionParameters(), target, explanation);
        });
    }

    @Override
    public void leaveMulticast(InetAddress group) {
        manager.run(() -> {
            Gid gid = checkGroup(group);
            if (!id.queuePair.hasJoined(gid)) {
                throw IdChecks.notJoined(group);
            }
            id.queuePair.leave(gid);
        });
    }

    private Gid checkGroup(InetAddress group) {
        requireUsable();
        IdChecks.checkGroup(id.space, group);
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
            if (id.state != IdState.CLOSED) {
                id.queuePair.close();
                id.close();
            }
        });
    }

    private void requireOpen() {
        if (id.state == IdState.CLOSED) {
            throw new VerbsException(Errno.ENOENT, "the id is closed");
        }
    }

    private void requireUsable() {
        requireOpen();
        manager.requireAlive();
    }

    private void require(String verb, IdState... states) {
        requireUsable();
        id.state.require(verb, states);
    }

    private void requireRoomForEvent() {
        if (id.waitingEvents() >= MAX_WAITING_EVENTS) {
            throw IdChecks.tooManyEvents(MAX_WAITING_EVENTS);
        }
    }

    @Override
    public String toString() {
        return manager.call(() -> id.state.describe(id.local, id.remote));
    }
}
