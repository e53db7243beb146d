package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EBUSY;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EIO;
import static io.softverbs.api.Errno.ENOENT;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.cm.ConnectionEvent.Type.ADDR_RESOLVED;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_ERROR;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.DEVICE_REMOVAL;
import static io.softverbs.api.cm.ConnectionEvent.Type.DISCONNECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.api.cm.ConnectionEvent.Type.REJECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.TIMEWAIT_EXIT;
import static io.softverbs.provider.testing.Expect.PATIENCE;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.uninterrupted;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;

/** How connections, requests, ids and channels end. */
class DisconnectingTest {
    private CmPeer client;
    private CmPeer server;

    private void meet(Rig rig) {
        client = new CmPeer(rig.first());
        server = new CmPeer(rig.second());
    }

    @OnEachTransport
    @Row({"CM-17", "CM-18"})
    void disconnectingFlushesOnesOwnQueuePairAndOnIwarpThePeers(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(server);
        client.receive(ids.active(), 1);
        server.receive(ids.passive(), 2);
        ids.active().disconnect();
        assertEquals(ERR, ids.active().queuePair().state());
        assertFailure(client.cq, 1, WR_FLUSH_ERR, "disconnected");
        assertEquals(
                0, client.expect(DISCONNECTED, ids.active().remoteAddress()).status());
        assertEquals(
                0, server.expect(DISCONNECTED, ids.passive().remoteAddress()).status());

        assertEquals(rig.isIwarp() ? ERR : RTS, ids.passive().queuePair().state());
        ids.passive().disconnect();
        ids.active().disconnect();
        assertFailure(server.cq, 2, WR_FLUSH_ERR);
        client.expect(TIMEWAIT_EXIT);
        server.expect(TIMEWAIT_EXIT);
        assertNull(client.poll());
        assertNull(server.poll());
    }

    @OnEachTransport
    @Row("CM-17")
    void aReceiverThatDisconnectsAtOnceLetsTheLastSendSucceed(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(server);
        server.receive(ids.passive(), 1);
        ids.active()
                .queuePair()
                .postSend(
                        new SendRequest().id(2).send().sge(client.memory, 0, 8).signaled());
        assertSuccess(server.cq, 1);
        ids.passive().disconnect();
        assertSuccess(client.cq, 2);
        client.expect(DISCONNECTED);
    }

    @OnEachTransport
    void aQueuePairThatFailsEndsItsConnectionOnlyOnIwarp(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(server);
        ids.active().queuePair().modify(new QueuePairAttributes().state(ERR));
        if (!rig.isIwarp()) {
            rig.settle();
            assertNull(client.poll());
            assertNull(server.poll());
            ids.active().disconnect();
        }
        client.expect(DISCONNECTED);
        server.expect(DISCONNECTED);
    }

    @OnEachTransport
    @Row("CM-19")
    void closingAnIdDropsItsEventsClosesItsQueuePairAndDisconnects(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(server);
        ConnectionId resolving = client.channel.createId();
        resolving.resolveAddress(ids.active().remoteAddress());
        assertRefused(EBUSY, client.channel::close, "2 ids");
        resolving.close();
        resolving.close();
        assertNull(client.poll());
        assertRefused(ENOENT, resolving::resolveRoute, "closed");

        QueuePair qp = ids.active().queuePair();
        ids.active().close();
        assertRefused(ENOENT, qp::query, "closed");
        server.expect(DISCONNECTED);
        assertNull(client.poll());
        client.channel.close();
        client.channel.close();
        assertRefused(ENOENT, client.channel::createId, "closed");
        assertRefused(ENOENT, client.channel::awaitEvent, "closed");
    }

    @OnEachTransport
    void closingARequestOrItsListenerRejectsIt(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen();
        client.dial(listener);
        server.expect(CONNECT_REQUEST).id().close();
        assertEquals(28, client.expect(REJECTED).status());

        ConnectionId kept = client.dial(listener);
        ConnectionId handedOut = server.takeRequest();
        ConnectionId turnedAway = client.dial(listener);
        listener.close();
        ConnectionEvent failure = uninterrupted(() -> client.channel.awaitEvent(PATIENCE));
        assertSame(turnedAway, failure.id());
        assertEquals(ERR, turnedAway.queuePair().state());
        assertNull(server.poll());
        handedOut.accept();
        assertSame(kept, client.expect(ESTABLISHED).id());
    }

    @OnEachTransport
    void answeringAClientThatHasLeftThrowsNothing(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen();
        ConnectionId impatient = client.dial(listener);
        ConnectionId request = server.expect(CONNECT_REQUEST).id();
        impatient.close();
        assertSame(
                request,
                server.expect(rig.isIwarp() ? CONNECT_ERROR : REJECTED, request.remoteAddress())
                        .id());
        server.receive(server.equip(request), 1);
        request.accept();
        assertFailure(server.cq, 1, WR_FLUSH_ERR, "left");
        request.close();

        client.dial(listener);
        server.takeRequest().accept();
        client.expect(ESTABLISHED);
    }

    @OnEachTransport
    void aFullBacklogRefusesUntilARequestIsAnswered(Rig rig) {
        meet(rig);
        ConnectionId listener = server.listen(PortSpace.TCP, 1);
        client.dial(listener);
        ConnectionId first = server.takeRequest();
        ConnectionId second = client.dial(listener);
        assertSame(second, client.expect(REJECTED, "too many").id());
        Outcomes.assertWarned(server.device, "backlog is 1");

        first.reject();
        client.expect(REJECTED);
        client.dial(listener);
        server.takeRequest().accept();
        client.expect(ESTABLISHED);
    }

    @OnEachTransport
    void aQueuePairThatIsClosedWhileConnectingFailsBothSides(Rig rig) {
        meet(rig);
        ConnectionId active = client.dial(server.listen());
        ConnectionId passive = server.takeRequest();
        active.queuePair().close();
        passive.accept();
        client.expect(CONNECT_ERROR, "closed");
        server.expect(rig.isIwarp() ? CONNECT_ERROR : REJECTED);
        assertEquals(ERR, passive.queuePair().state());
        active.close();
    }

    @OnEachTransport
    void migratingTakesWaitingEventsAlong(Rig rig) {
        meet(rig);
        CmPeer other = new CmPeer(client.device);
        ConnectionId id = client.channel.createId();
        id.resolveAddress(server.listen().localAddress());
        assertRefused(EINVAL, () -> id.migrate(server.channel), client.device.name());
        id.migrate(other.channel);
        assertNull(client.poll());
        client.channel.close();
        assertSame(id, other.expect(ADDR_RESOLVED).id());
        assertRefused(ENOENT, () -> id.migrate(client.channel), "closed");
    }

    @OnEachTransport
    @Row("CM-23")
    void aKilledDeviceTellsEveryIdAndLeavesOnlyClosing(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(server);
        ConnectionId listener = server.listen();
        SoftDevice.of(server.device).kill();
        assertSame(
                ids.passive(),
                server.expect(DEVICE_REMOVAL, server.device.name()).id());
        assertSame(listener, server.expect(DEVICE_REMOVAL).id());
        assertEquals(ERR, ids.passive().queuePair().state());
        assertRefused(EIO, ids.passive()::disconnect, "killed");
        assertRefused(EIO, server.channel::createId, "killed");
        ids.passive().close();
        listener.close();
        server.channel.close();
    }

    @OnEachTransport
    void closingADeviceDisconnectsItsPeersAndClosesItsIds(Rig rig) {
        meet(rig);
        CmPeer.Ids ids = client.connectTo(server);
        server.device.close();
        client.expect(DISCONNECTED);
        assertRefused(ENOENT, ids.passive()::disconnect, "closed");
        assertRefused(ENOENT, server.channel::awaitEvent, "closed");
        assertRefused(ENOENT, () -> EventChannel.create(server.device), "closed");
        ids.passive().close();
        server.channel.close();
    }

    @OnSimulation
    void anIdThatNeverFetchesItsEventsCannotQueueThemWithoutBound(Rig rig) {
        meet(rig);
        ConnectionId id = client.channel.createId();
        ServiceAddress group = ServiceAddress.of("239.1.2.3", 7);
        for (int i = 0; i < 1024; i++) {
            id.resolveAddress(group);
        }
        assertRefused(ENOMEM, () -> id.resolveAddress(group), 1024);
    }
}
