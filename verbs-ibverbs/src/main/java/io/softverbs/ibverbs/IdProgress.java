package io.softverbs.ibverbs;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.api.rules.IdState;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.ManagerHeader;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Takes an id from state to state, on its verbs and on the kernel's events, and reports to the application. */
final class IdProgress {
    private static final int MAX_WAITING_EVENTS = 1024;
    private static final ConnectionParameters DEFAULTS = new ConnectionParameters();

    IdState state = IdState.IDLE;

    @Nullable
    ServiceAddress local;

    @Nullable
    ServiceAddress remote;

    /** What the peer asked for, if this is the passive side. */
    ConnectionParameters request = DEFAULTS;

    /** What this side offered, once it has. */
    @Nullable
    ConnectionParameters offer;

    private final IbvConnectionId id;
    private final IbvManager manager;
    private @Nullable NativeId kernelId;
    private boolean resolving;
    private boolean awaitsIwarpReply;
    private @Nullable Future<?> deadline;
    private @Nullable IdBacklog waitsIn;

    IdProgress(IbvConnectionId id) {
        this.id = id;
        manager = id.manager;
    }

    boolean isResolving() {
        return resolving;
    }

    void require(String verb, IdState... allowed) {
        if (resolving) {
            throw Checks.invalid(verb + " is out of order: the id is still resolving; wait for its event");
        }
        state.require(verb, allowed);
    }

    /** Returns the kernel's id, which is made at the first need by binding to a free port. */
    NativeId kernelId() {
        if (kernelId == null) {
            kernelId = manager.bind(id, id.device().address(), 0);
            local = kernelId.localAddress();
        }
        return kernelId;
    }

    void bind(ServiceAddress address) {
        if (local != null) {
            throw Checks.invalid("the id is bound already, to " + local);
        }
        InetAddress host = address.host().isAnyLocalAddress() ? id.device().address() : address.host();
        kernelId = manager.bind(id, host, address.port());
        local = kernelId.localAddress();
    }

    void listen(int newBacklog) {
        SystemErrors.check(CFunction.RDMA_LISTEN.status(kernelId().pointer, newBacklog), local + " cannot listen");
        id.backlog.setLimit(newBacklog);
        state = IdState.LISTENING;
    }

    void resolveAddress(ServiceAddress address) {
        requireRoomForEvent();
        // As for librdmacm, the loopback address stands for this machine.
        boolean here = address.host().isAnyLocalAddress() || address.host().isLoopbackAddress();
        ServiceAddress peer = ServiceAddress.of(here ? id.device().address() : address.host(), address.port());
        String obstacle = FailedConnections.obstacleTo(
                id, local != null ? local.host() : id.device().address(), peer.host(), address.lid());
        remote = peer;
        if (obstacle != null) {
            emit(
                    ConnectionEvent.Type.ADDR_ERROR,
                    -Errno.EHOSTUNREACH.value(),
                    FailedConnections.unreachable(id, obstacle));
        } else {
            begin(kernelId().resolveAddress(peer), ConnectionEvent.Type.ADDR_ERROR);
        }
    }

    void resolveRoute() {
        requireRoomForEvent();
        begin(requestRoute(DEFAULTS), ConnectionEvent.Type.ROUTE_ERROR);
    }

    /** The kernel works the timeout and the traffic class into the route, which its request then tells the peer. */
    private int requestRoute(ConnectionParameters terms) {
        if (id.portSpace() == PortSpace.TCP && !id.isIwarp()) {
            kernelId().setOption(ManagerHeader.RDMA_OPTION_ID_ACK_TIMEOUT, terms.ackTimeout());
        }
        if (terms.trafficClass() != 0) {
            kernelId().setOption(ManagerHeader.RDMA_OPTION_ID_TOS, terms.trafficClass());
        }
        return kernelId().resolveRoute();
    }

    private void begin(int errno, ConnectionEvent.Type failure) {
        resolving = errno == 0;
        if (errno != 0) {
            emit(failure, -errno, FailedConnections.unreachable(id, SystemErrors.describe(errno)));
        }
    }

    void requireRoomForEvent() {
        if (id.channel.events.count(event -> id.equals(event.id())) >= MAX_WAITING_EVENTS) {
            throw IdChecks.tooManyEvents(MAX_WAITING_EVENTS);
        }
    }

    void connect(ConnectionParameters terms) {
        offer = terms;
        state = IdState.CONNECTING;
        startDeadline(terms);
        if (terms.trafficClass() == 0 && (id.isIwarp() || terms.ackTimeout() == DEFAULTS.ackTimeout())) {
            sendRequest(terms);
            return;
        }
        // The route was resolved before these terms were known, and the kernel resolves an id only once.
        ServiceAddress bound = Objects.requireNonNull(local);
        dropKernelId();
        orFail(() -> {
            kernelId = manager.bind(id, bound.host(), bound.port());
            SystemErrors.check(kernelId.resolveAddress(Objects.requireNonNull(remote)), "its address was not resolved");
        });
    }

    private void sendRequest(ConnectionParameters terms) {
        orFail(() -> {
            id.queuePair.prepareForIwarp(kernelId());
            int errno = kernelId().offer(CFunction.RDMA_CONNECT, terms, id.queuePair.sharesReceives());
            awaitsIwarpReply = errno == 0 && id.isIwarp();
            if (errno == Errno.ECONNREFUSED.value()) {
                int status = ConnectionEvent.NO_LISTENER;
                fail(
                        ConnectionEvent.Type.REJECTED,
                        status,
                        DEFAULTS,
                        FailedConnections.ofEvent(id, ConnectionEvent.Type.REJECTED, status));
            } else {
                SystemErrors.check(errno, "the request was not sent");
            }
        });
    }

    void accept(ConnectionParameters terms) {
        offer = terms;
        leaveBacklog(id.portSpace() == PortSpace.TCP ? IdState.ACCEPTED : IdState.ANSWERED);
        orFail(() -> {
            id.queuePair.prepareForIwarp(kernelId());
            id.queuePair.connect(kernelId(), terms);
            SystemErrors.check(
                    kernelId().offer(CFunction.RDMA_ACCEPT, terms, id.queuePair.sharesReceives()),
                    "the acceptance was not sent, perhaps because the peer has left");
            id.queuePair.recordOnIwarp();
            if (state == IdState.ACCEPTED) {
                startDeadline(terms);
            }
        });
    }

    /** The peer may have left, which is no error here. */
    void reject(byte[] privateData) {
        leaveBacklog(IdState.ANSWERED);
        kernelId().reject(privateData);
    }

    /** An application cannot know that its peer has just left, so answering then is no error. */
    boolean answersInVain() {
        if (state != IdState.WITHDRAWN) {
            return false;
        }
        state = IdState.FAILED;
        id.queuePair.fail(remote + " left before it was answered");
        return true;
    }

    void establish() {
        state = IdState.ESTABLISHED;
        orFail(() -> SystemErrors.check(
                CFunction.RDMA_ESTABLISH.status(kernelId().pointer), "the confirmation was not sent"));
    }

    void disconnect() {
        if (state == IdState.ACCEPTED || state == IdState.ESTABLISHED) {
            state = IdState.DISCONNECTING;
            stopDeadline();
            // This comes first because on iWARP a queue pair that enters ERR aborts its connection.
            id.queuePair.noteFailure("the application disconnected it from " + remote);
            CFunction.RDMA_DISCONNECT.call(kernelId().pointer);
        }
        id.queuePair.fail("the application disconnected it from " + remote);
    }

    /** Runs a step of connecting. Its failure is an event, as it would be a moment later if the peer had gone. */
    private void orFail(Runnable step) {
        try {
            step.run();
        } catch (VerbsException e) {
            fail(
                    ConnectionEvent.Type.CONNECT_ERROR,
                    -e.rawErrno(),
                    DEFAULTS,
                    FailedConnections.notSetUp(id, e.explanation()));
        }
    }

    private void startDeadline(ConnectionParameters terms) {
        Duration timeout = terms.timeout();
        if (timeout != null) {
            deadline = manager.schedule(timeout, () -> {
                if (state == IdState.CONNECTING || state == IdState.ACCEPTED) {
                    String explanation =
                            FailedConnections.unreachable(id, "no answer came within " + timeout.toMillis() + " ms");
                    fail(ConnectionEvent.Type.UNREACHABLE, -Errno.ETIMEDOUT.value(), DEFAULTS, explanation);
                }
            });
        }
    }

    private void stopDeadline() {
        if (deadline != null) {
            deadline.cancel(false);
        }
    }

    /** Ends the attempt to connect. Destroying the kernel's id tells the peer, and rules out any later event. */
    private void fail(ConnectionEvent.Type type, int status, ConnectionParameters parameters, String explanation) {
        boolean awaitsAnswer = state == IdState.REQUESTED || state == IdState.RESPONDED;
        dropKernelId();
        leaveBacklog(awaitsAnswer ? IdState.WITHDRAWN : IdState.FAILED);
        stopDeadline();
        if (!awaitsAnswer) {
            id.queuePair.fail(explanation);
        }
        id.channel.add(new ConnectionEvent(type, id, null, status, parameters, null, explanation));
    }

    void onEvent(KernelEvent event) {
        awaitsIwarpReply = false;
        ConnectionEvent.Type type = event.type();
        switch (type) {
            case ADDR_RESOLVED, ROUTE_RESOLVED, ADDR_ERROR, ROUTE_ERROR -> onResolution(type, event.status());
            case CONNECT_REQUEST -> id.backlog.onRequest(event);
            case CONNECT_RESPONSE -> onResponse(event);
            case ESTABLISHED -> onEstablished(event);
            case CONNECT_ERROR, UNREACHABLE, REJECTED -> {
                // For a rejection, iWARP's drivers give one errno or another, and the API has one reason.
                int status = type == ConnectionEvent.Type.REJECTED && event.status() < 0
                        ? ConnectionEvent.REFUSED
                        : event.status();
                fail(type, status, event.parameters(), FailedConnections.ofEvent(id, type, event.status()));
            }
            case DISCONNECTED -> onDisconnected(event.status());
            case TIMEWAIT_EXIT -> emit(type, 0, "no packet of the connection with " + remote + " is under way");
            case MULTICAST_JOIN, MULTICAST_ERROR -> id.groups.onEvent(event);
            case DEVICE_REMOVAL -> {
                // The kernel cannot finish removing the adapter while it has ids.
                dropKernelId();
                state = IdState.FAILED;
                emit(type, -Errno.ENODEV.value(), id.device() + " has failed or was removed; close the id");
            }
            case ADDR_CHANGE -> emit(type, 0, local + " has moved to another device; connect or listen anew");
            case null -> {}
        }
    }

    private void onResolution(ConnectionEvent.Type type, int status) {
        resolving = false;
        boolean failed = type == ConnectionEvent.Type.ADDR_ERROR || type == ConnectionEvent.Type.ROUTE_ERROR;
        String explanation = failed
                ? FailedConnections.unreachable(id, SystemErrors.describe(Math.abs(status)))
                : remote + " is reached through " + id.device();
        if (state != IdState.CONNECTING) {
            state = failed
                    ? state
                    : type == ConnectionEvent.Type.ADDR_RESOLVED ? IdState.ADDRESS_RESOLVED : IdState.ROUTE_RESOLVED;
            emit(type, status, explanation);
        } else if (failed) {
            fail(ConnectionEvent.Type.UNREACHABLE, status, DEFAULTS, explanation);
        } else if (type == ConnectionEvent.Type.ADDR_RESOLVED) {
            orFail(() -> SystemErrors.check(requestRoute(Objects.requireNonNull(offer)), "its route was not resolved"));
        } else {
            sendRequest(Objects.requireNonNull(offer));
        }
    }

    /** Makes it the passive side of a request, which counts against a backlog until it is answered. */
    void beginAsRequest(NativeId incoming, ConnectionParameters asked, IdBacklog backlog) {
        kernelId = manager.adopt(id, incoming);
        local = incoming.localAddress();
        remote = incoming.remoteAddress();
        request = new ConnectionParameters()
                .responderResources(Math.max(0, asked.responderResources()))
                .initiatorDepth(Math.max(0, asked.initiatorDepth()))
                .retryCount(asked.retryCount());
        state = IdState.REQUESTED;
        waitsIn = backlog;
    }

    private void onResponse(KernelEvent event) {
        stopDeadline();
        if (!id.queuePair.isOwn()) {
            state = IdState.RESPONDED;
            report(
                    ConnectionEvent.Type.CONNECT_RESPONSE,
                    event,
                    remote + " has accepted; move the queue pair, then establish");
            return;
        }
        orFail(() -> {
            ConnectionParameters terms = Objects.requireNonNull(offer);
            // A peer may serve fewer reads than this side wished to make.
            terms.initiatorDepth(
                    Math.min(terms.initiatorDepth(), event.parameters().initiatorDepth()));
            id.queuePair.connect(kernelId(), terms);
            SystemErrors.check(CFunction.RDMA_ESTABLISH.status(kernelId().pointer), "the confirmation was not sent");
            onEstablished(event);
        });
    }

    private void onEstablished(KernelEvent event) {
        stopDeadline();
        id.queuePair.recordOnIwarp();
        if (state != IdState.DISCONNECTING) {
            state = id.portSpace() == PortSpace.TCP ? IdState.ESTABLISHED : IdState.ANSWERED;
        }
        report(ConnectionEvent.Type.ESTABLISHED, event, local + " is connected with " + remote);
    }

    private void onDisconnected(int status) {
        String explanation = state == IdState.DISCONNECTING
                ? "the connection with " + remote + " has ended"
                : remote + " has disconnected";
        state = IdState.DISCONNECTED;
        stopDeadline();
        if (id.isIwarp()) {
            id.queuePair.fail(explanation);
        } else {
            // The peer gets its own DISCONNECTED only with this reply, and should not have to wait for the application.
            CFunction.RDMA_DISCONNECT.call(kernelId().pointer);
        }
        emit(ConnectionEvent.Type.DISCONNECTED, status, explanation);
    }

    void emit(ConnectionEvent.Type type, int status, String explanation) {
        id.channel.add(new ConnectionEvent(type, id, null, status, new ConnectionParameters(), null, explanation));
    }

    void report(ConnectionEvent.Type type, KernelEvent event, String explanation) {
        id.channel.add(new ConnectionEvent(type, id, null, 0, event.parameters(), event.target(), explanation));
    }

    private void leaveBacklog(IdState next) {
        state = next;
        if (waitsIn != null) {
            waitsIn.onAnswered();
            waitsIn = null;
        }
    }

    private void dropKernelId() {
        if (kernelId != null) {
            manager.destroy(kernelId, awaitsIwarpReply);
            awaitsIwarpReply = false;
            kernelId = null;
        }
    }

    void close() {
        dropKernelId();
        leaveBacklog(IdState.CLOSED);
        stopDeadline();
    }
}
