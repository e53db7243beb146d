package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.api.rules.IdState;
import io.softverbs.provider.engine.Hex;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The state of an id, and what its protocol reports to it. Guarded by the engine's lock. */
final class CmId {
    final ConnectionManager manager;
    final PortSpace space;
    final IdHandle handle;
    final ManagedQueuePair queuePair;

    IdState state = IdState.IDLE;
    int backlog;
    int requestedResources;
    int requestedDepth;

    @Nullable
    ServiceAddress local;

    @Nullable
    ServiceAddress remote;

    @Nullable
    CmSession session;

    private final Deque<EventChannelHandle.Entry> waiting = new ArrayDeque<>(2);
    private final Set<CmId> requests = new LinkedHashSet<>(0);
    private EventChannelHandle channel;
    private @Nullable CmId listener;
    private boolean handedOut = true;

    CmId(ConnectionManager manager, EventChannelHandle channel, PortSpace space) {
        this.manager = manager;
        this.channel = channel;
        this.space = space;
        handle = new IdHandle(this);
        queuePair = new ManagedQueuePair(manager, space);
        manager.ids.add(this);
        channel.users++;
    }

    ServiceAddress remote() {
        return Objects.requireNonNull(remote);
    }

    ServiceAddress local() {
        return Objects.requireNonNull(local);
    }

    CmSession session() {
        return Objects.requireNonNull(session);
    }

    boolean isHandedOut() {
        return handedOut;
    }

    int waitingEvents() {
        return waiting.size();
    }

    void emit(ConnectionEvent.Type type, int status, String explanation) {
        emit(type, status, new ConnectionParameters(), null, explanation);
    }

    void emit(
            ConnectionEvent.Type type,
            int status,
            ConnectionParameters parameters,
            @Nullable DatagramTarget target,
            String explanation) {
        if (state == IdState.CLOSED) {
            return;
        }
        ConnectionId source = listener != null && type == ConnectionEvent.Type.CONNECT_REQUEST ? listener.handle : null;
        EventChannelHandle.Entry entry = new EventChannelHandle.Entry(
                this, new ConnectionEvent(type, handle, source, status, parameters, target, explanation));
        waiting.addLast(entry);
        channel.add(entry);
    }

    void onFetched() {
        waiting.removeFirst();
        handedOut = true;
    }

    /** Returns whether a listener has room for one more request, and warns if it has not. */
    boolean admitsRequest() {
        if (requests.size() < backlog && manager.hasRoomForId()) {
            return true;
        }
        manager.hca
                .log()
                .warn("the listener at " + local + " refused a request: " + requests.size()
                        + " wait for an answer already, and its backlog is " + backlog);
        return false;
    }

    /** Gives a listener a request, and returns the request's id. */
    CmId onRequest(ServiceAddress peer, ConnectionParameters parameters, CmSession pending) {
        CmId request = new CmId(manager, channel, space);
        request.handle.setContext(handle.context());
        request.state = IdState.REQUESTED;
        request.local = local;
        request.remote = peer;
        request.session = pending;
        request.requestedResources = parameters.responderResources();
        request.requestedDepth = parameters.initiatorDepth();
        request.listener = this;
        request.handedOut = false;
        requests.add(request);
        request.emit(ConnectionEvent.Type.CONNECT_REQUEST, 0, parameters, null, peer + " asks for " + local);
        return request;
    }

    /** Enters a state in which it no longer counts against its listener's backlog. */
    void moveTo(IdState next) {
        state = next;
        if (listener != null) {
            listener.requests.remove(this);
            listener = null;
        }
    }

    void onResponse(ConnectionParameters parameters) {
        moveTo(IdState.RESPONDED);
        emit(ConnectionEvent.Type.CONNECT_RESPONSE, 0, parameters, null, remote + " accepted");
    }

    void onEstablished(ConnectionParameters parameters) {
        moveTo(IdState.ESTABLISHED);
        emit(ConnectionEvent.Type.ESTABLISHED, 0, parameters, null, "connected to " + remote);
    }

    void onFound(ConnectionParameters parameters, DatagramTarget target) {
        moveTo(IdState.ANSWERED);
        String explanation = remote + " is served by QP " + Hex.of(target.queuePairNumber());
        emit(ConnectionEvent.Type.ESTABLISHED, 0, parameters, target, explanation);
    }

    /** Reports a refusal by the peer. The reason is a clause that follows a colon. */
    void onRejected(int status, byte[] privateData, String reason) {
        ConnectionEvent.Type type =
                space == PortSpace.TCP ? ConnectionEvent.Type.REJECTED : ConnectionEvent.Type.UNREACHABLE;
        fail(type, status, privateData, "the request was rejected by " + remote + ": " + reason);
    }

    void onUnreachable(Errno errno, String reason) {
        fail(ConnectionEvent.Type.UNREACHABLE, -errno.value(), new byte[0], remote + " is unreachable: " + reason);
    }

    void onError(Errno errno, String reason) {
        String explanation = "the connection with " + remote + " could not be set up: " + reason;
        fail(ConnectionEvent.Type.CONNECT_ERROR, -errno.value(), new byte[0], explanation);
    }

    private void fail(ConnectionEvent.Type type, int status, byte[] privateData, String explanation) {
        session = null;
        if (!handedOut) {
            close();
            return;
        }
        moveTo(state == IdState.REQUESTED || state == IdState.RESPONDED ? IdState.WITHDRAWN : IdState.FAILED);
        queuePair.fail(explanation);
        emit(type, status, new ConnectionParameters().privateData(privateData), null, explanation);
    }

    void onDisconnected(int status, String reason) {
        moveTo(IdState.DISCONNECTED);
        emit(ConnectionEvent.Type.DISCONNECTED, status, "the connection with " + remote + " has ended: " + reason);
    }

    void onTimewaitExit() {
        emit(
                ConnectionEvent.Type.TIMEWAIT_EXIT,
                0,
                "the queue pair that was connected to " + remote + " can be reused");
    }

    void onDeviceRemoved() {
        if (!handedOut) {
            close();
            return;
        }
        abandon();
        emit(
                ConnectionEvent.Type.DEVICE_REMOVAL,
                -Errno.ENODEV.value(),
                "the device " + manager.hca.name() + " has failed");
    }

    /** Moves it, its events, and the requests that it has not handed out. */
    void migrate(EventChannelHandle next) {
        for (EventChannelHandle.Entry entry : waiting) {
            channel.remove(entry);
            next.add(entry);
        }
        channel.users--;
        next.users++;
        channel = next;
        for (CmId request : requests) {
            if (!request.handedOut) {
                request.migrate(next);
            }
        }
    }

    private void abandon() {
        CmSession ending = session;
        session = null;
        if (ending != null) {
            ending.close();
        }
        manager.protocol.unbind(this);
    }

    /** Frees all but the queue pair. */
    void close() {
        if (state == IdState.CLOSED) {
            return;
        }
        moveTo(IdState.CLOSED);
        abandon();
        for (CmId request : List.copyOf(requests)) {
            if (!request.handedOut) {
                request.close();
            }
        }
        waiting.forEach(channel::remove);
        waiting.clear();
        channel.users--;
        manager.ids.remove(this);
    }
}
