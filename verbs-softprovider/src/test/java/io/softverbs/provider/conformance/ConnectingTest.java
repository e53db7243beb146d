package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EADDRINUSE;
import static io.softverbs.api.Errno.EADDRNOTAVAIL;
import static io.softverbs.api.Errno.EHOSTUNREACH;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EISCONN;
import static io.softverbs.api.Errno.ENOTCONN;
import static io.softverbs.api.Errno.ETIMEDOUT;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.cm.ConnectionEvent.Type.ADDR_ERROR;
import static io.softverbs.api.cm.ConnectionEvent.Type.ADDR_RESOLVED;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_RESPONSE;
import static io.softverbs.api.cm.ConnectionEvent.Type.DISCONNECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.api.cm.ConnectionEvent.Type.REJECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.ROUTE_ERROR;
import static io.softverbs.api.cm.ConnectionEvent.Type.ROUTE_RESOLVED;
import static io.softverbs.api.cm.ConnectionEvent.Type.UNREACHABLE;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.Profile;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Rig;
import java.time.Duration;
import java.util.List;

/** How the connection manager makes and refuses connections. */
class ConnectingTest {
    private static final Duration BRIEF = Duration.ofMillis(50);

    private CmPeer client;
    private CmPeer server;

    private void meet(Rig rig) {
        client = new CmPeer(rig.first());
        server = new CmPeer(rig.second());
    }

    @OnEachTransport
    @Row({"CM-1", "CM-2", "CM-7"})
    void eachStepGivesOneEvent(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen();
        listener.setContext("service");
        ConnectionId active = client.aimAt(listener);
        assertNull(client.poll());
        active.connect();

        ConnectionEvent request = server.expect(CONNECT_REQUEST, listener.localAddress());
        ConnectionId passive = server.equip(request.id());
        assertNotEquals(listener, passive);
        assertSame(listener, request.listener());
        assertEquals("service", passive.context());
        assertSame(rig.second(), passive.device());
        assertEquals(INIT, active.queuePair().state());
        passive.accept();
        assertEquals(RTS, passive.queuePair().state());

        ConnectionEvent established = client.expect(ESTABLISHED, listener.localAddress());
        assertEquals(0, established.status());
        assertNull(established.listener());
        assertEquals(RTS, active.queuePair().state());
        assertSame(passive, server.expect(ESTABLISHED).id());
        assertEquals(active.localAddress(), passive.remoteAddress());
        assertEquals(passive.localAddress(), active.remoteAddress());
        server.assertCarries(passive, client, active);
        client.assertCarries(active, server, passive);
        assertNull(client.poll());
        assertNull(server.poll());
    }

    @OnEachTransport
    @Row("CM-3")
    void callsOutOfOrderAreRefusedAndChangeNothing(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen();
        ConnectionId id = client.equip(client.channel.createId());
        List<Runnable> early = List.of(
                id::resolveRoute,
                id::connect,
                id::accept,
                id::reject,
                id::establish,
                id::notifyEstablished,
                id::disconnect);
        early.forEach(call -> assertRefused(EINVAL, call::run, "out of order", "has resolved no address"));
        assertRefused(EINVAL, id::localAddress, "no port");
        assertRefused(ENOTCONN, id::remoteAddress, "no peer");
        assertRefused(EINVAL, () -> id.attributesFor(RTR), "out of order");
        assertRefused(EINVAL, () -> listener.resolveAddress(listener.localAddress()), "is listening");
        assertRefused(EINVAL, listener::accept, "is listening");

        client.route(id, listener.localAddress());
        assertRefused(EINVAL, () -> id.listen(1), "listen is out of order");
        assertRefused(EINVAL, () -> id.bind(0), "bind is out of order");
        id.connect();
        assertRefused(EINVAL, id::connect, "is connecting");
        ConnectionId passive = server.takeRequest();
        passive.accept();
        assertRefused(EINVAL, passive::accept, "accept is out of order");
        assertRefused(EINVAL, passive::reject, "reject is out of order");
        client.expect(ESTABLISHED);
        client.assertCarries(id, server, passive);
    }

    @OnEachTransport
    @Row("CM-4")
    void aPortBelongsToOneIdAtATime(Rig rig) {
        meet(rig);
        ConnectionId first = server.channel.createId();
        first.bind(0);
        int port = first.localAddress().port();
        assertNotEquals(0, port);
        assertRefused(EINVAL, () -> first.bind(0), "bound already");
        ConnectionId second = server.channel.createId();
        assertRefused(EADDRINUSE, () -> second.bind(port), port);
        assertRefused(
                EADDRNOTAVAIL, () -> second.bind(ServiceAddress.of("192.0.2.1", port)), "192.0.2.1", "binds only");
        assertRefused(EINVAL, () -> second.bind(65_536), 65_536);
        first.close();
        second.bind(ServiceAddress.of("0.0.0.0", port));
        assertEquals(server.device.address(), second.localAddress().host());
    }

    @OnEachTransport
    @Row("CM-4")
    void aBoundIdConnectsFromItsPortAndTakesNoRequests(Rig rig) {
        meet(rig);
        ConnectionId bound = client.channel.createId();
        bound.bind(0);
        ServiceAddress local = bound.localAddress();
        server.dial(bound);
        server.expect(REJECTED);

        client.equip(client.route(bound, server.listen().localAddress())).connect();
        assertEquals(local, server.takeRequest().remoteAddress());
    }

    @OnEachTransport
    @Row("CM-5")
    void failedResolutionIsAnEventAndCanBeRepeated(Rig rig) {
        meet(rig);
        ConnectionId id = client.channel.createId();
        id.resolveAddress(ServiceAddress.of("2001:db8::1", 7));
        assertEquals(
                -EHOSTUNREACH.value(),
                client.expect(ADDR_ERROR, "2001:db8", "IP version").status());
        id.resolveAddress(ServiceAddress.of("239.1.2.3", 7));
        client.expect(ADDR_ERROR, "multicast");

        id.resolveAddress(server.listen().localAddress());
        client.expect(ADDR_RESOLVED);
    }

    @OnEachTransport
    @Row("CM-5")
    void thereIsNoRouteUntilThePortIsUp(Rig rig) {
        meet(rig);
        ConnectionId id = client.channel.createId();
        id.resolveAddress(server.listen().localAddress());
        client.expect(ADDR_RESOLVED);
        SoftDevice.of(client.device).setPortActive(false);
        id.resolveRoute();
        assertEquals(
                -EHOSTUNREACH.value(),
                client.expect(ROUTE_ERROR, "port is down").status());
        SoftDevice.of(client.device).setPortActive(true);
        id.resolveRoute();
        client.expect(ROUTE_RESOLVED);
    }

    @OnEachTransport
    @Row("CM-6")
    void anIdHasOneQueuePairOfItsDeviceWhichTakesReceivesAtOnce(Rig rig) {
        meet(rig);
        ConnectionId id =
                client.route(client.channel.createId(), server.listen().localAddress());
        assertRefused(EINVAL, id::queuePair, "createQueuePair");
        assertRefused(EINVAL, id::connect, "no queue pair");
        assertRefused(EINVAL, () -> id.connect(new ConnectionParameters().queuePairNumber(1)), "no QP 0x1");
        assertRefused(EINVAL, () -> server.equip(id), "protection domain", server.device.name());
        assertRefused(EINVAL, () -> id.createQueuePair(client.pd, QueuePairConfig.datagram(client.cq)), "RC", "not UD");
        client.equip(id);
        assertRefused(EINVAL, () -> client.equip(id), "one queue pair");

        client.receive(id, 5);
        id.connect();
        ConnectionId passive = server.takeRequest();
        passive.accept();
        client.expect(ESTABLISHED);
        passive.queuePair().postSend(new SendRequest().send().sge(server.memory, 0, 9));
        assertEquals(9, assertSuccess(client.cq, 5).byteLength());
    }

    @OnEachTransport
    void aServerMaySendAsSoonAsItHasAccepted(Rig rig) {
        meet(rig);
        client.receive(client.dial(server.listen()), 5);
        ConnectionId passive = server.takeRequest();
        passive.accept();
        passive.queuePair().postSend(new SendRequest().send().sge(server.memory, 0, 9));
        assertEquals(9, assertSuccess(client.cq, 5).byteLength());
    }

    @OnInfiniBand
    @Row({"CM-8", "CM-16"})
    void anApplicationMovesItsOwnQueuePairAndThenEstablishes(Rig rig) {
        meet(rig);
        QueuePair own = client.pd.createQueuePair(QueuePairConfig.reliable(client.cq));
        ConnectionId active =
                client.route(client.channel.createId(), server.listen().localAddress());
        own.modify(active.attributesFor(INIT));
        active.connect(new ConnectionParameters().queuePairNumber(own.number()));
        ConnectionId passive = server.takeRequest();
        server.receive(passive, 1);
        passive.accept();

        ConnectionEvent response = client.expect(CONNECT_RESPONSE);
        assertEquals(passive.queuePair().number(), response.parameters().queuePairNumber());
        assertEquals(INIT, own.state());
        own.modify(active.attributesFor(RTR));
        own.modify(active.attributesFor(RTS));
        own.postSend(new SendRequest().send().sge(client.memory, 0, 3));
        assertSuccess(server.cq, 1);
        assertNull(server.poll());

        active.establish();
        server.expect(ESTABLISHED);
        assertRefused(EISCONN, passive::notifyEstablished, "established already");
        assertNull(client.poll());
        active.close();
        assertEquals(RTS, own.state());
    }

    @OnInfiniBand
    @Row("CM-16")
    void notifyingEstablishesWithoutThePeersConfirmation(Rig rig) {
        meet(rig);
        QueuePair own = client.pd.createQueuePair(QueuePairConfig.reliable(client.cq));
        ConnectionId active =
                client.route(client.channel.createId(), server.listen().localAddress());
        active.connect(new ConnectionParameters().queuePairNumber(own.number()));
        ConnectionId passive = server.takeRequest();
        passive.accept();
        client.expect(CONNECT_RESPONSE);
        passive.notifyEstablished();
        server.expect(ESTABLISHED);
        active.establish();
        active.disconnect();
        server.expect(DISCONNECTED);
    }

    @OnEachTransport
    @Row("CM-8")
    void iwarpMovesANamedQueuePairItselfAndRoceLetsTheResponseBeRejected(Rig rig) {
        meet(rig);
        QueuePair own = client.pd.createQueuePair(QueuePairConfig.reliable(client.cq));
        ConnectionId active =
                client.route(client.channel.createId(), server.listen().localAddress());
        active.connect(new ConnectionParameters().queuePairNumber(own.number()));
        ConnectionId passive = server.takeRequest();
        passive.accept();
        if (rig.isIwarp()) {
            client.expect(ESTABLISHED);
            assertEquals(RTS, own.state());
            assertRefused(EINVAL, () -> active.attributesFor(RTS), "iWARP");
        } else {
            client.expect(CONNECT_RESPONSE);
            active.reject(pattern(1, 20));
            CmPeer.assertPrivateData(pattern(1, 20), server.expect(REJECTED).parameters());
            assertEquals(ERR, passive.queuePair().state());
        }
    }

    @OnEachTransport
    @Row("CM-9")
    void aRejectionCarriesPrivateDataAndFlushesTheClient(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen();
        ConnectionId active = client.aimAt(listener);
        client.receive(active, 1);
        active.connect();
        ConnectionId request = server.expect(CONNECT_REQUEST).id();
        request.reject(pattern(2, 148));
        request.close();

        ConnectionEvent rejected = client.expect(REJECTED, "rejected", listener.localAddress());
        assertEquals(28, rejected.status());
        CmPeer.assertPrivateData(pattern(2, 148), rejected.parameters());
        assertEquals(ERR, active.queuePair().state());
        assertFailure(client.cq, 1, WR_FLUSH_ERR, "rejected");
    }

    @OnEachTransport
    @Row("CM-10")
    void aPortWithoutAListenerRejects(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen();
        ServiceAddress address = listener.localAddress();
        ConnectionId active = client.aimAt(listener);
        listener.close();
        active.connect();
        assertEquals(
                8,
                client.expect(REJECTED, "rejected", address, "nothing listens").status());
        assertEquals(ERR, active.queuePair().state());
    }

    @OnEachTransport
    @Row("CM-10")
    void aPeerThatDoesNotAnswerIsUnreachable(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen();
        ConnectionId active = client.dial(listener, new ConnectionParameters().timeout(BRIEF));
        ConnectionEvent failure = client.expect(UNREACHABLE, "unreachable", listener.localAddress(), "50 ms");
        assertEquals(-ETIMEDOUT.value(), failure.status());
        assertEquals(ERR, active.queuePair().state());
    }

    @OnEachTransport
    @Row("CM-11")
    void privateDataArrivesUpToItsLimit(Rig rig) {
        meet(rig);
        int connectLimit = rig.isIwarp() ? 251 : 56;
        int acceptLimit = rig.isIwarp() ? 251 : 196;
        int rejectLimit = rig.isIwarp() ? 251 : 148;
        ConnectionId active = client.aimAt(server.listen());
        assertRefused(
                EINVAL, () -> active.connect(carrying(connectLimit + 1)), connectLimit + 1, "at most " + connectLimit);
        active.connect(carrying(connectLimit));

        ConnectionEvent request = server.expect(CONNECT_REQUEST);
        assertArrayEquals(pattern(3, connectLimit), request.parameters().privateData());
        ConnectionId passive = server.equip(request.id());
        assertRefused(EINVAL, () -> passive.reject(new byte[rejectLimit + 1]), "at most " + rejectLimit);
        assertRefused(EINVAL, () -> passive.accept(carrying(acceptLimit + 1)), "at most " + acceptLimit);
        passive.accept(carrying(acceptLimit));
        assertArrayEquals(
                pattern(3, acceptLimit), client.expect(ESTABLISHED).parameters().privateData());
    }

    private static ConnectionParameters carrying(int bytes) {
        return new ConnectionParameters().privateData(pattern(3, bytes));
    }

    @OnEachTransport
    @Row("CM-12")
    void depthsAreSwappedInThePeersEvent(Rig rig) {
        meet(rig);
        ConnectionId active = client.aimAt(server.listen());
        int tooMany = client.device.limit(Limit.MAX_QP_RD_ATOM) + 1;
        int tooDeep = client.device.limit(Limit.MAX_QP_INIT_RD_ATOM) + 1;
        assertRefused(EINVAL, () -> active.connect(depths(tooMany, 1)), "responder_resources is " + tooMany);
        assertRefused(EINVAL, () -> active.connect(depths(1, tooDeep)), "initiator_depth is " + tooDeep);
        active.connect(depths(3, 5));

        ConnectionEvent request = server.expect(CONNECT_REQUEST);
        assertEquals(List.of(5, 3), depthsOf(request.parameters()));
        ConnectionId passive = server.equip(request.id());
        assertRefused(EINVAL, () -> passive.accept(depths(tooMany, 1)), "responder_resources is " + tooMany);
        passive.accept(depths(4, 3));
        assertEquals(List.of(3, 4), depthsOf(client.expect(ESTABLISHED).parameters()));
        assertEquals(List.of(3, 4), depthsOf(active));
        assertEquals(List.of(4, 3), depthsOf(passive));
    }

    @OnEachTransport
    @Row("CM-15")
    void acceptingWithDefaultsLowersTheRequestToTheDevicesLimits(Rig rig) {
        client = new CmPeer(rig.first());
        rig.options(options -> options.profile(Profile.DEFAULT.withLimit(Limit.MAX_QP_RD_ATOM, 2)));
        server = new CmPeer(rig.second());
        CmPeer.Ids ids = client.connectTo(server, depths(6, 8), new ConnectionParameters());
        assertEquals(List.of(2, 6), depthsOf(ids.passive()));
        assertEquals(List.of(6, 2), depthsOf(ids.active()));
    }

    private static ConnectionParameters depths(int responderResources, int initiatorDepth) {
        return new ConnectionParameters().responderResources(responderResources).initiatorDepth(initiatorDepth);
    }

    private static List<Integer> depthsOf(ConnectionParameters parameters) {
        return List.of(parameters.responderResources(), parameters.initiatorDepth());
    }

    private static List<Integer> depthsOf(ConnectionId id) {
        QueuePairAttributes attributes = id.queuePair().query();
        return List.of(attributes.responderResources(), attributes.initiatorDepth());
    }

    @OnEachTransport
    @Row("CM-13")
    void theDefaultsAllowReadsAndRetrySevenTimes(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(server);
        for (ConnectionId id : List.of(ids.active(), ids.passive())) {
            assertEquals(rig.isIwarp() ? List.of(0, 0, 0) : List.of(7, 7, 17), retriesOf(id));
            assertEquals(0, id.queuePair().query().minRnrTimer());
        }
        server.memory.put(0, pattern(4, 100));
        ids.active()
                .queuePair()
                .postSend(new SendRequest()
                        .id(1)
                        .read(server.memory.address(), server.memory.remoteKey())
                        .sge(client.memory, 0, 100)
                        .signaled());
        assertSuccess(client.cq, 1);
        assertHolds(client.memory, 0, pattern(4, 100));
    }

    @OnInfiniBand
    @Row("CM-14")
    void rnrRetryGovernsThePeerAndRetryCountComesFromTheClient(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(
                server,
                new ConnectionParameters().retryCount(3).rnrRetry(1).ackTimeout(19),
                new ConnectionParameters().retryCount(99).rnrRetry(2).ackTimeout(99));
        assertEquals(List.of(3, 2, 19), retriesOf(ids.active()));
        assertEquals(List.of(3, 1, 19), retriesOf(ids.passive()));
    }

    private static List<Integer> retriesOf(ConnectionId id) {
        QueuePairAttributes attributes = id.queuePair().query();
        return List.of(attributes.retryCount(), attributes.rnrRetry(), attributes.timeout());
    }

    @OnEachTransport
    void parametersOutOfRangeAreRefused(Rig rig) {
        meet(rig);
        ConnectionId id = client.aimAt(server.listen());
        assertRefused(EINVAL, () -> id.connect(new ConnectionParameters().retryCount(8)), "retry_count is 8");
        assertRefused(EINVAL, () -> id.connect(new ConnectionParameters().rnrRetry(-1)), "rnr_retry_count is -1");
        assertRefused(EINVAL, () -> id.connect(new ConnectionParameters().ackTimeout(32)), "timeout is 32");
        assertRefused(EINVAL, () -> id.connect(new ConnectionParameters().initiatorDepth(-2)), "initiator_depth is -2");
        assertRefused(EINVAL, () -> id.connect(new ConnectionParameters().timeout(Duration.ZERO)), "positive");
        assertRefused(EINVAL, () -> server.channel.createId().listen(-1), "backlog is -1");
        id.connect(new ConnectionParameters().timeout(Duration.ofSeconds(Long.MAX_VALUE)));
        server.takeRequest().accept();
        client.expect(ESTABLISHED);
    }

    @OnInfiniBand
    void theSmallerMtuIsUsedWhicheverSideHasIt(Rig rig) {
        client = new CmPeer(rig.first());
        server = new CmPeer(rig.options(options -> options.mtu(Mtu.MTU_512)).second());
        for (CmPeer.Ids ids : List.of(client.connectTo(server), server.connectTo(client))) {
            assertEquals(Mtu.MTU_512, ids.active().queuePair().query().pathMtu());
            assertEquals(Mtu.MTU_512, ids.passive().queuePair().query().pathMtu());
        }
    }

    @OnEachTransport
    void aDeviceConnectsToItself(Rig rig) {
        client = new CmPeer(rig.first());
        server = new CmPeer(rig.first());
        CmPeer.Ids ids = client.connectTo(server);
        client.assertCarries(ids.active(), server, ids.passive());
    }
}
