package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.Errno.EBUSY;
import static io.softverbs.api.Errno.EEXIST;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.XRC_RECEIVE;
import static io.softverbs.api.QueuePairType.XRC_SEND;
import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.hex;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.softverbs.api.Access;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.XrcDomain;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Extended reliable connections. */
class XrcTest {
    @OnInfiniBand
    @Row("XRC-1")
    void aDomainIsSharedByNameUntilItsLastHandleCloses(Rig rig) {
        Device device = rig.first();
        XrcDomain first = device.createXrcDomain("job");
        XrcDomain second = device.openXrcDomain("job");
        assertRefused(EEXIST, () -> device.createXrcDomain("job"), "job");
        QueuePair qp = first.createReceiveQueuePair();
        second.openQueuePair(qp.number()).close();
        for (XrcDomain other : List.of(
                device.createXrcDomain(),
                device.openXrcDomain("other"),
                rig.second().openXrcDomain("job"))) {
            assertRefused(EINVAL, () -> other.openQueuePair(qp.number()), hex(qp.number()));
        }

        assertRefused(EBUSY, first::close, hex(qp.number()));
        qp.close();
        first.close();
        assertRefused(EEXIST, () -> device.createXrcDomain("job"));
        second.close();
        device.createXrcDomain("job").close();
    }

    @OnInfiniBand
    @Row({"XRC-2", "XRC-3"})
    void eachPartNeedsOnlyWhatItUses(Rig rig) {
        End client = rig.end(rig.first(), RC);
        Device server = rig.second();
        ProtectionDomain pd = server.allocateProtectionDomain();
        CompletionQueue cq = server.createCompletionQueue(8);
        MemoryRegion inbox = pd.register(Adapter.buffer(64), Access.LOCAL_WRITE);
        byte[] hello = pattern(1, 5);
        QueuePair sender =
                client.pd.createQueuePair(QueuePairConfig.xrcSend(client.sends).maxInlineData(8));

        XrcDomain domain = server.openXrcDomain("job");
        SharedReceiveQueue srq = pd.createSharedReceiveQueue(16, 1, domain, cq);
        QueuePair receiver = domain.createReceiveQueuePair();
        receiver.connect(sender.endpoint());
        sender.connect(receiver.endpoint());

        srq.postReceive(new ReceiveRequest().id(1).sge(inbox, 0, 64));
        sender.postSend(new SendRequest().send().inline(hello).remoteSrq(srq.number()));

        assertSuccess(cq, 1);
        assertHolds(inbox, 0, hello);
        assertRefused(EINVAL, () -> client.pd.createQueuePair(QueuePairConfig.of(XRC_SEND)), "send CQ");
        assertRefused(
                EINVAL, () -> client.pd.createQueuePair(QueuePairConfig.of(XRC_RECEIVE)), "createReceiveQueuePair");
        assertRefused(EINVAL, () -> client.pd.createSharedReceiveQueue(4, 1, domain, client.sends), "device");
        assertRefused(
                EINVAL, () -> pd.createQueuePair(QueuePairConfig.reliable(cq).sharedReceiveQueue(srq)), "XRC");
        assertRefused(EBUSY, cq::close, hex(srq.number()));
    }

    @OnInfiniBand
    @Row("XRC-3")
    void eachSendLandsInTheQueueThatItNames(Rig rig) {
        Route route = new Route(rig, XRC_SEND);
        End tenant = rig.end(rig.second(), RC);
        SharedReceiveQueue other = tenant.pd.createSharedReceiveQueue(4, 1, route.domain, tenant.receives);
        other.postReceive(new ReceiveRequest().id(9).sge(tenant.memory, 0, 10_000));
        route.receive(0, 10_000);
        byte[] data = route.sender.fill(0, 10_000);

        route.sender.run(route.sender.send(1, 10_000).immediate(4).remoteSrq(other.number()));
        WorkCompletion arrival = assertSuccess(tenant.receives, 9);
        assertEquals(
                List.of(route.receiver.number(), other.number(), 4),
                List.of(arrival.queuePairNumber(), arrival.sourceQueuePair(), arrival.immediate()));
        assertHolds(tenant.memory, 0, data);
        assertEmpty(route.receives);

        route.run(route.sender.send(2, 10_000));
        assertArrayEquals(data, route.nextMessage());
    }

    @OnInfiniBand
    @Row("XRC-4")
    void writesReadsAndAtomicsRunInTheDomainOfTheQueue(Rig rig) {
        Route route = new Route(rig, XRC_SEND);
        End a = route.sender;
        byte[] data = a.fill(0, 9000);
        route.run(a.write(1, route.memory, 9000));
        route.run(a.read(2, route.memory, 0).sge(a.memory, 10_000, 9000));
        assertHolds(a.memory, 10_000, data);
        route.memory.putLong(0, 40);
        route.run(a.fetchAndAdd(3, route.memory, 2));
        assertEquals(List.of(40L, 42L), List.of(a.memory.getLong(0), route.memory.getLong(0)));

        SharedReceiveQueue foreign =
                rig.second().allocateProtectionDomain().createSharedReceiveQueue(4, 1, route.domain, route.receives);
        a.post(a.write(4, route.memory, 8).remoteSrq(foreign.number()));
        a.sendFailed(4, REM_ACCESS_ERR, "another protection domain");
        assertEvent(rig.second(), AsyncEvent.Type.QP_ACCESS_ERR, route.receiver);
        assertEquals(42, route.memory.getLong(0));
    }

    @OnInfiniBand
    @Row("XRC-5")
    void aQueueOutsideTheDomainEndsTheConnection(Rig rig) {
        End tenant = rig.end(rig.second(), RC);
        SharedReceiveQueue foreign =
                tenant.pd.createSharedReceiveQueue(4, 1, rig.second().createXrcDomain(), tenant.receives);
        SharedReceiveQueue plain = tenant.pd.createSharedReceiveQueue(4, 1);
        foreign.postReceive(new ReceiveRequest().sge(tenant.memory, 0, 8));
        for (int number : new int[] {foreign.number(), plain.number(), 1}) {
            Route route = new Route(rig, XRC_SEND);
            route.sender.post(route.sender.send(1, 8).remoteSrq(number));
            route.sender.sendFailed(1, REM_INV_REQ_ERR, "no SRQ " + hex(number));
            assertEvent(rig.second(), AsyncEvent.Type.QP_REQ_ERR, route.receiver, hex(number));
            route.sender.assertQuietIn(ERR);
            assertEquals(ERR, route.receiver.state());
        }
        assertEmpty(tenant.receives);
    }

    @OnInfiniBand
    @Row("XRC-6")
    void eachHalfRefusesWhatItHasNoQueueOrFieldFor(Rig rig) {
        Route route = new Route(rig, XRC_SEND);
        End a = route.sender;
        assertRefused(EINVAL, () -> a.receive(1), "no receive queue");
        assertRefused(EINVAL, () -> route.receiver.postReceive(new ReceiveRequest()), "no receive queue");
        assertRefused(EINVAL, () -> route.receiver.postSend(new SendRequest().send()), "no send queue");
        assertRefused(EINVAL, () -> a.post(a.send(1, 8)), "needs the field REMOTE_SRQ");
        assertRefused(EINVAL, () -> a.post(a.read(1, route.memory, 8)), "needs the field REMOTE_SRQ");
        assertRefused(EINVAL, () -> a.post(a.send(1, 8).remoteSrq(1 << 24)), "remote_srqn");
        End plain = rig.pair().a();
        assertRefused(EINVAL, () -> plain.post(plain.send(1, 8).remoteSrq(2)), "REMOTE_SRQ", "RC");
    }

    @OnInfiniBand
    @Row("XRC-7")
    void aReceiveQueuePairLivesUntilItsLastHandleCloses(Rig rig) {
        Route route = new Route(rig, XRC_SEND);
        int number = route.receiver.number();
        QueuePair opened = route.domain.openQueuePair(number);
        route.receiver.close();
        assertEquals(RTS, opened.state());
        route.receive(0, 8);
        route.run(route.sender.send(1, 8));
        assertEquals(8, route.nextMessage().length);

        route.post(route.sender.request(2, 8).read(0, 0));
        route.sender.sendFailed(2, REM_ACCESS_ERR);
        assertEvent(rig.second(), AsyncEvent.Type.QP_ACCESS_ERR, opened);
        opened.close();
        assertRefused(EINVAL, () -> route.domain.openQueuePair(number), hex(number));
    }

    @OnEachTransport(TransportKind.IWARP)
    void iwarpHasNeitherXrcNorDc(Rig rig) {
        assertFalse(rig.first().supports(Capability.XRC) || rig.first().supports(Capability.DC));
        assertRefused(Errno.EOPNOTSUPP, rig.first()::createXrcDomain, "XRC");
        assertRefused(Errno.EOPNOTSUPP, () -> rig.end(rig.first(), XRC_SEND), "XRC");
        assertRefused(Errno.EOPNOTSUPP, () -> rig.end(rig.first(), QueuePairType.DC_INITIATOR), "DC");
    }

    @OnSimulation
    void aQueueThatClosesInTheMiddleOfAMessageGetsNoCompletion(Rig rig) {
        Route route = new Route(rig, XRC_SEND);
        rig.simulation()
                .inject(Fault.drop(packet -> packet.kind() == WirePacket.Kind.SEND)
                        .skip(1)
                        .times(1));
        route.receive(0, 8000);
        route.post(route.sender.send(1, 8000));
        rig.settle();
        route.srq.close();
        route.sender.sendFailed(1, REM_INV_REQ_ERR, "no SRQ");
        assertEmpty(route.receives);
    }

    @OnSimulation
    void aMessageCannotGoOnInTheNameOfAnotherQueue(Rig rig) {
        Route route = new Route(rig, XRC_SEND);
        SharedReceiveQueue other = route.pd.createSharedReceiveQueue(4, 1, route.domain, route.receives);
        List<WirePacket> packets = new ArrayList<>();
        rig.simulation().onPacket(packets::add);
        rig.simulation()
                .inject(Fault.drop(packet -> packet.payloadLength() == 8).times(1));
        route.receive(0, 8000);
        route.post(route.sender.send(1, 4096 + 8));
        rig.settle();
        route.srq.close();

        ByteBuffer last = packets.get(1).bytes();
        byte[] renamed = new byte[last.remaining()];
        ByteBuffer.wrap(renamed).put(last).putInt(12, other.number()).putLong(16, -1);
        rig.simulation().forge(rig.first(), rig.second(), renamed);
        route.sender.sendFailed(1, REM_INV_REQ_ERR, hex(other.number()), "within a message");
        assertHolds(route.memory, 4096, new byte[8]);
    }

    @OnSimulation
    void requestsCarryTheQueueNumberOnTheWire(Rig rig) {
        Route route = new Route(rig, XRC_SEND);
        List<String> seen = new ArrayList<>();
        rig.simulation()
                .onPacket(packet ->
                        seen.add(hex(packet.opcode()) + " " + hex(packet.bytes().getInt(12))));
        route.receive(0, 5000);
        route.run(route.sender.send(1, 5000));
        String srq = hex(route.srq.number());
        assertEquals(List.of("0xa0 " + srq, "0xa2 " + srq, "0xb1 0x1f000001"), seen);
    }
}
