package io.softverbs.provider.conformance;

import static io.softverbs.api.Errno.EADDRINUSE;
import static io.softverbs.api.Errno.EADDRNOTAVAIL;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.Errno.ETIMEDOUT;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.api.cm.ConnectionEvent.Type.MULTICAST_ERROR;
import static io.softverbs.api.cm.ConnectionEvent.Type.MULTICAST_JOIN;
import static io.softverbs.api.cm.ConnectionEvent.Type.UNREACHABLE;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.Capability;
import io.softverbs.api.Gid;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.net.InetAddress;
import java.time.Duration;

/** The UDP port space: finding a peer's UD queue pair, and joining groups. */
class LookupTest {
    private static final int GRH_BYTES = 40;

    private CmPeer client;
    private CmPeer server;

    private void meet(Rig rig) {
        client = new CmPeer(rig.first());
        server = new CmPeer(rig.second());
    }

    private void assertReaches(ConnectionId from, DatagramTarget target, ConnectionId to) {
        client.memory.put(0, pattern(1, 30));
        server.receive(to, 1);
        AddressHandle handle = client.pd.createAddressHandle(target.addressVector());
        from.queuePair()
                .postSend(new SendRequest()
                        .send()
                        .sge(client.memory, 0, 30)
                        .to(handle, target.queuePairNumber(), target.queueKey()));
        assertSuccess(server.cq, 1);
        assertHolds(server.memory, GRH_BYTES, pattern(1, 30));
    }

    @OnInfiniBand
    @Row({"CM-11", "CM-21"})
    void aLookupGivesAllThatADatagramNeeds(Rig rig) {
        meet(rig);
        ConnectionId active = client.aimAt(server.listen(PortSpace.UDP, 0));
        assertEquals(RTS, active.queuePair().state());
        assertRefused(
                EINVAL, () -> active.connect(new ConnectionParameters().privateData(new byte[181])), "at most 180");
        active.connect(new ConnectionParameters().privateData(pattern(2, 180)));

        ConnectionEvent request = server.expect(CONNECT_REQUEST);
        assertArrayEquals(pattern(2, 180), request.parameters().privateData());
        ConnectionId passive = server.equip(request.id());
        assertRefused(
                EINVAL, () -> passive.accept(new ConnectionParameters().privateData(new byte[137])), "at most 136");
        passive.accept(new ConnectionParameters().privateData(pattern(3, 136)));

        ConnectionEvent answer = client.expect(ESTABLISHED);
        assertArrayEquals(pattern(3, 136), answer.parameters().privateData());
        assertEquals(passive.queuePair().number(), answer.target().queuePairNumber());
        assertEquals(0x01234567, answer.target().queueKey());
        assertReaches(active, answer.target(), passive);
        assertNull(server.poll());
        assertRefused(EINVAL, active::disconnect, "out of order");
    }

    @OnInfiniBand
    @Row("CM-21")
    void aLookupThatIsRefusedOrFindsNoServiceIsUnreachable(Rig rig) {
        meet(rig);
        ConnectionId refused = client.dial(server.listen(PortSpace.UDP, 0));
        server.expect(CONNECT_REQUEST).id().reject(pattern(4, 10));
        ConnectionEvent refusal = client.expect(UNREACHABLE, "refused");
        assertEquals(2, refusal.status());
        CmPeer.assertPrivateData(pattern(4, 10), refusal.parameters());
        assertEquals(RTS, refused.queuePair().state());

        ServiceAddress inOtherSpace = server.listen().localAddress();
        client.route(client.channel.createId(PortSpace.UDP), inOtherSpace).connect();
        assertEquals(
                1, client.expect(UNREACHABLE, inOtherSpace, "nothing listens").status());

        client.dial(server.listen(PortSpace.UDP, 0), new ConnectionParameters().timeout(Duration.ofMillis(50)));
        assertEquals(-ETIMEDOUT.value(), client.expect(UNREACHABLE, "no answer").status());
    }

    @OnEachTransport
    @NotOnIwarp({"CM-21", "CM-22"})
    void thePortSpaceNeedsUd(Rig rig) {
        if (!rig.isIwarp()) {
            rig.options(options -> options.profile(Profile.DEFAULT.withCapability(Capability.UD, false)));
        }
        meet(rig);
        assertRefused(EOPNOTSUPP, () -> client.channel.createId(PortSpace.UDP), "UDP port space", "Capability.UD");
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.SIMULATED})
    @Row("CM-22")
    void joiningAttachesTheQueuePairUntilItLeaves(Rig rig) {
        meet(rig);
        InetAddress group = ServiceAddress.of("239.7.7.7", 0).host();
        ConnectionId member = server.equip(server.channel.createId(PortSpace.UDP));
        member.joinMulticast(group);
        DatagramTarget target = server.expect(MULTICAST_JOIN, "239.7.7.7").target();
        assertReaches(client.equip(client.channel.createId(PortSpace.UDP)), target, member);
        assertRefused(EADDRINUSE, () -> member.joinMulticast(group), "already");

        member.leaveMulticast(group);
        assertRefused(EINVAL, () -> member.queuePair().detachMulticast(Gid.of(group)));
        assertRefused(EADDRNOTAVAIL, () -> member.leaveMulticast(group), "not joined");
        assertRefused(EINVAL, () -> member.joinMulticast(InetAddress.getLoopbackAddress()), "not a multicast");
        assertRefused(EINVAL, () -> server.channel.createId().joinMulticast(group), "UDP port space");
        member.joinMulticast(group);
        member.close();
        assertNull(server.poll());
    }

    @OnSimulation
    @Row("CM-22")
    void aDeviceWithoutMulticastSaysSoInAnEvent(Rig rig) {
        meet(rig.options(options -> options.profile(Profile.DEFAULT.withCapability(Capability.MULTICAST, false))));
        server.channel
                .createId(PortSpace.UDP)
                .joinMulticast(ServiceAddress.of("239.7.7.7", 0).host());
        assertEquals(
                -EOPNOTSUPP.value(), server.expect(MULTICAST_ERROR, "MULTICAST").status());
    }
}
