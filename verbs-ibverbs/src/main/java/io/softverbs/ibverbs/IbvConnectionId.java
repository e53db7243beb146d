package io.softverbs.ibverbs;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.api.rules.IdState;
import io.softverbs.ibverbs.abi.CFunction;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The verbs of an id: each takes the device's lock, and checks its arguments and its place in the order of calls. */
final class IbvConnectionId implements ConnectionId {
    // The kernel counts private data in one byte, and an enhanced MPA header takes four of those.
    private static final int IWARP_PRIVATE_DATA = 251;

    final IbvManager manager;
    final IdQueuePair queuePair;
    final IdProgress progress;
    final IdGroups groups;
    final IdBacklog backlog;
    IbvEventChannel channel;
    private final IbvDevice device;
    private final PortSpace space;
    private volatile @Nullable Object context;

    IbvConnectionId(IbvEventChannel channel, PortSpace space) {
        this.channel = channel;
        this.space = space;
        manager = channel.manager;
        device = manager.device;
        queuePair = new IdQueuePair(this);
        progress = new IdProgress(this);
        groups = new IdGroups(this);
        backlog = new IdBacklog(this);
        channel.users++;
        manager.ids.add(this);
    }

    private <T> T call(Supplier<T> verb) {
        return device.locked(() -> {
            if (progress.state == IdState.CLOSED) {
                throw new VerbsException(Errno.ENOENT, "the id is closed");
            }
            return verb.get();
        });
    }

    private void run(Runnable verb) {
        call(() -> {
            verb.run();
            return this;
        });
    }

    /** Runs a verb that is allowed in these states, of which the first is the usual one. */
    private void run(String name, Runnable verb, IdState... allowed) {
        run(() -> {
            if (progress.isResolving()) {
                manager.fetch();
            }
            progress.require(name, allowed);
            verb.run();
        });
    }

    @Override
    public IbvDevice device() {
        return device;
    }

    @Override
    public PortSpace portSpace() {
        return space;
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
        run("bind", () -> progress.bind(address), IdState.IDLE);
    }

    @Override
    public void listen(int waiting) {
        run("listen", () -> progress.listen(IdChecks.backlog(waiting)), IdState.IDLE, IdState.LISTENING);
    }

    @Override
    public void resolveAddress(ServiceAddress remote) {
        run("resolveAddress", () -> progress.resolveAddress(remote), IdState.IDLE);
    }

    @Override
    public void resolveRoute() {
        run("resolveRoute", progress::resolveRoute, IdState.ADDRESS_RESOLVED);
    }

    @Override
    public ServiceAddress localAddress() {
        return call(() -> IdChecks.requireLocal(progress.local));
    }

    @Override
    public ServiceAddress remoteAddress() {
        return call(
                () -> IdChecks.requireRemote(progress.state == IdState.IDLE ? null : progress.remote, progress.state));
    }

    @Override
    public QueuePair createQueuePair(ProtectionDomain domain, QueuePairConfig config) {
        return call(() -> {
            if (space == PortSpace.TCP) {
                progress.state.requireRoomForQueuePair();
            }
            QueuePair created = queuePair.create(domain, config);
            groups.attachAll();
            return created;
        });
    }

    @Override
    public QueuePair queuePair() {
        return call(queuePair::get);
    }

    @Override
    public void connect(ConnectionParameters parameters) {
        run("connect", () -> progress.connect(complete(parameters, true)), IdState.ROUTE_RESOLVED);
    }

    @Override
    public void accept(ConnectionParameters parameters) {
        Runnable accept = () -> {
            if (!progress.answersInVain()) {
                progress.accept(complete(parameters, false));
            }
        };
        run("accept", accept, IdState.REQUESTED, IdState.WITHDRAWN);
    }

    /** Checks what is to be offered, and returns a copy with the depths and the queue pair's number filled in. */
    private ConnectionParameters complete(ConnectionParameters given, boolean connects) {
        IdChecks.checkParameters(given, connects);
        int limit = space == PortSpace.TCP ? (connects ? 56 : 196) : (connects ? 180 : 136);
        checkPrivateData(connects ? "connect" : "accept", given.privateData(), limit);
        ConnectionParameters request = progress.request;
        int resources = IdChecks.depth(
                "responder_resources",
                given.responderResources(),
                connects ? IdChecks.USUAL_DEPTH : request.responderResources(),
                device.limit(Limit.MAX_QP_RD_ATOM));
        int depth = IdChecks.depth(
                "initiator_depth",
                given.initiatorDepth(),
                connects ? IdChecks.USUAL_DEPTH : request.initiatorDepth(),
                device.limit(Limit.MAX_QP_INIT_RD_ATOM));
        ConnectionParameters offer = new ConnectionParameters()
                .privateData(given.privateData())
                .responderResources(resources)
                .initiatorDepth(connects ? depth : Math.min(depth, request.initiatorDepth()))
                .retryCount(connects ? given.retryCount() : request.retryCount())
                .rnrRetry(given.rnrRetry())
                .ackTimeout(given.ackTimeout())
                .minRnrTimer(given.minRnrTimer())
                .trafficClass(given.trafficClass())
                .queuePairNumber(connects && space == PortSpace.UDP ? 0 : queuePair.choose(given.queuePairNumber()));
        Duration timeout = given.timeout();
        return timeout == null ? offer : offer.timeout(timeout);
    }

    private void checkPrivateData(String verb, byte[] data, int infiniBandLimit) {
        IdChecks.checkPrivateData(this, verb, data, isIwarp() ? IWARP_PRIVATE_DATA : infiniBandLimit);
    }

    boolean isIwarp() {
        return device.transport() == TransportType.IWARP;
    }

    @Override
    public void reject(byte[] privateData) {
        Runnable reject = () -> {
            checkPrivateData("reject", privateData, space == PortSpace.TCP ? 148 : 136);
            if (!progress.answersInVain()) {
                progress.reject(privateData);
            }
        };
        run("reject", reject, IdState.REQUESTED, IdState.RESPONDED, IdState.WITHDRAWN);
    }

    @Override
    public QueuePairAttributes attributesFor(QueuePairState state) {
        return call(() -> {
            IdChecks.checkHasAttributes(state);
            if (state == QueuePairState.INIT || space == PortSpace.UDP) {
                return IdChecks.attributesWithoutPeer(space, state, device.port.number);
            }
            progress.state.requireTerms(state);
            if (isIwarp()) {
                throw IdChecks.noAttributesOnIwarp(state);
            }
            return queuePair.attributesFor(progress.kernelId(), state, progress.offer);
        });
    }

    @Override
    public void establish() {
        Runnable establish = () -> {
            if (!progress.answersInVain()) {
                progress.establish();
            }
        };
        run("establish", establish, IdState.RESPONDED, IdState.WITHDRAWN);
    }

    @Override
    public void notifyEstablished() {
        run(() -> {
            manager.fetch();
            if (progress.state == IdState.ESTABLISHED) {
                throw IdChecks.establishedAlready(progress.remote);
            }
            progress.require("notifyEstablished", IdState.ACCEPTED);
            SystemErrors.check(
                    CFunction.RDMA_NOTIFY.status(progress.kernelId().pointer, AsyncEvent.Type.COMM_EST.value()),
                    "the connection with " + progress.remote + " cannot be established by notice");
        });
    }

    @Override
    public void disconnect() {
        run(() -> {
            progress.state.requireConnection();
            progress.disconnect();
        });
    }

    @Override
    public void joinMulticast(InetAddress group) {
        run(() -> groups.join(group));
    }

    @Override
    public void leaveMulticast(InetAddress group) {
        run(() -> groups.leave(group));
    }

    @Override
    public void migrate(EventChannel target) {
        run(() -> {
            if (!(target instanceof IbvEventChannel next) || !next.manager.equals(manager)) {
                throw invalid("the event channel is not one of " + device);
            }
            next.requireOpen();
            moveTo(next);
        });
    }

    /** A request that a listener has not handed out goes where the listener goes. */
    private void moveTo(IbvEventChannel next) {
        for (ConnectionEvent event : takeWaitingEvents()) {
            next.add(event);
            if (event.id() instanceof IbvConnectionId request && !equals(request)) {
                request.moveTo(next);
            }
        }
        channel.users--;
        channel = next;
        next.users++;
    }

    private List<ConnectionEvent> takeWaitingEvents() {
        return channel.events.remove(event -> equals(event.id()) || equals(event.listener()));
    }

    @Override
    public void close() {
        device.locked(() -> {
            if (progress.state != IdState.CLOSED) {
                groups.leaveAll();
                queuePair.close();
                release();
            }
            return this;
        });
    }

    /** Frees all but the queue pair. */
    void release() {
        if (progress.state != IdState.CLOSED) {
            progress.close();
            takeWaitingEvents().forEach(event -> ((IbvConnectionId) event.id()).release());
            channel.users--;
            manager.ids.remove(this);
        }
    }

    @Override
    public String toString() {
        return device.locked(() -> progress.state.describe(progress.local, progress.remote));
    }
}
