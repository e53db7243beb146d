package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionOpcode.RECEIVE;
import static io.softverbs.api.CompletionOpcode.SEND;
import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.LOC_QP_OP_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.conformance.Outcomes.assertDropped;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.assertOneWarning;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.bytesOf;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** UD and multicast. */
class DatagramTest {
    private static final int GRH = 40;

    @OnInfiniBand
    @Row({"UD-1", "UD-2", "UD-3"})
    void datagramLandsBehindTheRoutingHeaderAndNamesItsSender(Rig rig) {
        Pair pair = rig.pair(UD);
        End a = pair.a();
        End b = pair.b();
        for (int length : new int[] {0, 101, a.device.queryPort().activeMtu().bytes()}) {
            byte[] data = a.fill(0, length);
            b.receive(2, 0, GRH + length);
            SendRequest request = a.sendTo(b, 1, length);
            assertEquals(
                    SEND, a.run(length == 101 ? request : request.immediate(7)).opcode());
            WorkCompletion completion = b.received(2);
            assertEquals(RECEIVE, completion.opcode());
            assertEquals(length == 101 ? 0 : 7, completion.immediate());
            assertEquals(GRH + length, completion.byteLength());
            assertEquals(a.qp.number(), completion.sourceQueuePair());
            assertEquals(a.device.queryPort().lid(), completion.sourceLid());
            assertHolds(b.memory, GRH, data);
        }
    }

    @OnInfiniBand
    @Row({"POST-10", "UD-1"})
    void everyOtherOperationIsPostedAndFails(Rig rig) {
        List<Function<Pair, SendRequest>> requests = new ArrayList<>();
        Verb.on(rig, Verb::isRemote).forEach(verb -> requests.add(verb::between));
        requests.add(pair -> pair.a().sendTo(pair.b(), 1, 8).invalidate(1));
        requests.add(pair -> new SendRequest().localInvalidate(1));
        for (Function<Pair, SendRequest> request : requests) {
            Pair pair = rig.pair(UD);
            assertLocalFailure(pair, request.apply(pair), LOC_QP_OP_ERR, "UD", "cannot do");
        }
    }

    @OnInfiniBand
    void onlyDatagramsHaveADestinationAndTheyNeedOne(Rig rig) {
        Pair datagrams = rig.pair(UD);
        Pair reliable = rig.pair();
        assertRefused(EINVAL, () -> datagrams.a().post(datagrams.a().send(1, 8)), "needs", "DATAGRAM_DESTINATION");
        assertRefused(
                EINVAL, () -> reliable.a().post(reliable.a().sendTo(reliable.b(), 1, 8)), "DATAGRAM_DESTINATION", "RC");
    }

    @OnInfiniBand
    @Row("UD-4")
    void routingHeaderFillsTheFirstFortyBytesAndTheCompletionSaysSo(Rig rig) {
        Pair pair = rig.pair(UD);
        byte[] data = pair.a().fill(0, 100);
        pair.b().receive(2);
        pair.a().run(pair.a().sendTo(pair.b(), 1, 100));
        WorkCompletion completion = pair.b().received(2);
        assertEquals(WorkCompletion.FLAG_GRH, completion.flags());
        assertHolds(pair.b().memory, GRH, data);
        assertEquals(
                pair.a().device.gid(),
                pair.b()
                        .pd
                        .createAddressHandle(completion, pair.b().memory, 0)
                        .vector()
                        .gid());
    }

    @OnInfiniBand
    @Row("UD-5")
    void routingHeaderEndsInTheIpv4Header(Rig rig) {
        Pair pair = rig.pair(UD);
        pair.b().receive(2);
        pair.a().run(pair.a().sendTo(pair.b(), 1, 100));
        assertEquals(WorkCompletion.FLAG_GRH, pair.b().received(2).flags());
        ByteBuffer ip = ByteBuffer.wrap(bytesOf(pair.b().memory, 20, 20));
        assertEquals(0x45, ip.get(0));
        // IP, UDP, BTH, DETH, payload, ICRC.
        assertEquals(20 + 8 + 12 + 8 + 100 + 4, ip.getShort(2));
        assertEquals(17, ip.get(9));
        assertEquals((int) pair.a().device.gid().low(), ip.getInt(12));
        assertEquals((int) pair.b().device.gid().low(), ip.getInt(16));
        assertEquals(0, ip.asCharBuffer().chars().sum() % 0xFFFF, "the header's checksum");
    }

    @OnInfiniBand
    @Row("UD-6")
    void datagramOverTheMtuFailsLocally(Rig rig) {
        Pair pair = rig.options(options -> options.mtu(Mtu.MTU_512)).pair(UD);
        pair.b().receive(2);
        assertLocalFailure(pair, pair.a().sendTo(pair.b(), 1, 513), LOC_LEN_ERR, "513", "512");
        pair.a().assertCounted(0, "packets_sent");
    }

    @OnInfiniBand
    @Row({"UD-7", "MISTAKE-11"})
    void receiveWithoutRoomForTheRoutingHeaderDropsAndWarnsOnce(Rig rig) {
        Pair pair = rig.pair(UD);
        pair.b().receive(2, 0, 100);
        assertDropped(pair, pair.a().sendTo(pair.b(), 1, 100), "drop_receive_too_small");
        assertDropped(pair, pair.a().sendTo(pair.b(), 1, 61), "drop_receive_too_small");
        assertOneWarning(pair.b(), "100 + 40", "140 bytes are needed");
        pair.a().run(pair.a().sendTo(pair.b(), 1, 60));
        pair.b().received(2);
    }

    @OnInfiniBand
    @Row({"UD-2", "UD-8"})
    void datagramWithoutAReceiveOrAQueuePairIsDropped(Rig rig) {
        Pair pair = rig.pair(UD);
        End a = pair.a();
        assertDropped(pair, a.sendTo(pair.b(), 1, 8), "drop_no_receive");
        pair.b().receive(2);
        assertDropped(
                pair,
                a.send(1, 8).to(a.handleTo(pair.b()), pair.b().qp.number() ^ 0x800000, End.QUEUE_KEY),
                "drop_unknown_qp");
    }

    @OnInfiniBand
    @Row("UD-9")
    void wrongQueueKeyIsDroppedAndCountedOnThePort(Rig rig) {
        Pair pair = rig.pair(UD);
        End a = pair.a();
        pair.b().receive(2);
        long before = pair.b().device.queryPort().queueKeyViolations();
        assertDropped(pair, a.send(1, 8).to(a.handleTo(pair.b()), pair.b().qp.number(), 0x22), "drop_bad_qkey");
        assertEquals(before + 1, pair.b().device.queryPort().queueKeyViolations());
        assertOneWarning(pair.b(), "0x22", hex(End.QUEUE_KEY));
    }

    @OnSimulation
    @Row("UD-9")
    void wrongPartitionKeyIsDroppedAndCountedOnThePort(Rig rig) {
        Pair pair = rig.pair(UD);
        pair.b().receive(2);
        ByteBuffer datagram = ByteBuffer.allocate(20)
                .put(0, (byte) 0x64)
                .putInt(4, pair.b().qp.number())
                .putInt(12, End.QUEUE_KEY);
        rig.simulation()
                .forge(
                        rig.first(),
                        rig.second(),
                        datagram.putShort(2, (short) 0x8001).array());
        pair.b().assertQuietIn(RTS);
        assertEquals(1, pair.b().device.queryPort().partitionKeyViolations());
        rig.simulation()
                .forge(
                        rig.first(),
                        rig.second(),
                        datagram.putShort(2, (short) 0xFFFF).array());
        pair.b().received(2);
    }

    @OnInfiniBand
    @Row("UD-10")
    void queueKeyWithItsTopBitSetMeansTheSendersOwn(Rig rig) {
        Pair pair = rig.pair(UD);
        End a = pair.a();
        SendRequest request = a.send(1, 8).to(a.handleTo(pair.b()), pair.b().qp.number(), 0x80000005);
        pair.b().receive(2);
        a.run(request);
        pair.b().received(2);
        pair.b().receive(3);
        a.qp.modify(attributes().queueKey(5));
        assertDropped(pair, request, "drop_bad_qkey");
    }

    @OnInfiniBand
    @Row("UD-11")
    void addressHandleOfAnotherDomainFailsLocally(Rig rig) {
        Pair pair = rig.pair(UD);
        AddressHandle foreign = rig.end(rig.first(), UD).handleTo(pair.b());
        pair.b().receive(2);
        assertLocalFailure(
                pair,
                pair.a().send(1, 8).to(foreign, pair.b().qp.number(), End.QUEUE_KEY),
                LOC_QP_OP_ERR,
                "another protection domain");
    }

    @OnInfiniBand
    @Row("UD-12")
    void badReceiveFailsOnlyTheReceiver(Rig rig) {
        Pair pair = rig.pair(UD);
        End b = pair.b();
        b.qp.postReceive(new ReceiveRequest().id(2).addSge(b.memory.address(), 100, 0));
        b.receive(3);
        pair.a().run(pair.a().sendTo(b, 1, 8));
        b.receiveFailed(2, LOC_PROT_ERR, "belongs to no region");
        assertFlushed(b.receives, 3, 3);
        b.assertQuietIn(ERR);
        pair.a().assertQuietIn(RTS);
    }

    @OnInfiniBand
    @Row("UD-13")
    void addressHandleNeedsAGid(Rig rig) {
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        assertRefused(EINVAL, () -> pd.createAddressHandle(new AddressVector(null, 1, 64, 0)), "GID");
    }

    @OnInfiniBand
    @Row("UD-14")
    void completionGivesTheWayBackToTheSender(Rig rig) {
        Pair pair = rig.pair(UD);
        End b = pair.b();
        b.receive(2, 500, 100);
        pair.a().receive(4);
        WorkCompletion sent = pair.a().run(pair.a().sendTo(b, 1, 8));
        WorkCompletion request = b.received(2);
        AddressHandle back = b.pd.createAddressHandle(request, b.memory, 500);
        b.run(b.send(3, 8).to(back, request.sourceQueuePair(), End.QUEUE_KEY));
        assertEquals(b.qp.number(), pair.a().received(4).sourceQueuePair());
        assertRefused(EINVAL, () -> b.pd.createAddressHandle(request, b.memory, 0), "offset 0");
        assertRefused(EINVAL, () -> b.pd.createAddressHandle(sent, b.memory, 500), "datagram");
    }

    @OnInfiniBand
    @Row({"MC-1", "MC-4"})
    void onlyDatagramQueuePairsAttachAndOnlyToGroups(Rig rig) {
        QueuePair reliable = rig.end(rig.first(), RC).qp;
        QueuePair datagram = rig.end(rig.first(), UD).qp;
        Gid group = freshGroup();
        assertRefused(EINVAL, () -> reliable.attachMulticast(group), "only UD");
        assertRefused(EINVAL, () -> reliable.detachMulticast(group), "only UD");
        assertRefused(EINVAL, () -> datagram.attachMulticast(rig.first().gid()), "not multicast");
        assertRefused(EINVAL, () -> datagram.detachMulticast(rig.first().gid()), "not multicast");
        assertRefused(EINVAL, () -> datagram.detachMulticast(group), "not attached");
    }

    @OnInfiniBand
    @Row({"MC-2", "MC-3"})
    void eachAttachedQueuePairWithTheKeyAndAReceiveGetsOneCopy(Rig rig) {
        Gid group = freshGroup();
        End sender = activated(rig, rig.first(), End.QUEUE_KEY);
        End wrongKey = activated(rig, rig.second(), 5);
        End noReceive = activated(rig, rig.second(), End.QUEUE_KEY);
        End detached = activated(rig, rig.second(), End.QUEUE_KEY);
        End twice = activated(rig, rig.second(), End.QUEUE_KEY);
        for (End end : List.of(sender, wrongKey, noReceive, detached, twice, twice)) {
            end.qp.attachMulticast(group);
        }
        detached.qp.detachMulticast(group);
        for (End end : List.of(sender, wrongKey, detached, twice)) {
            end.receive(1, 1000, 1000);
            end.receive(2, 2000, 1000);
        }
        byte[] data = sender.fill(0, 100);
        AddressHandle handle = sender.pd.createAddressHandle(AddressVector.of(group, 0));
        sender.run(sender.send(3, 100).to(handle, SendRequest.MULTICAST_QUEUE_PAIR, End.QUEUE_KEY));
        for (End end : List.of(sender, twice)) {
            assertEquals(sender.qp.number(), end.received(1).sourceQueuePair());
            assertHolds(end.memory, 1000 + GRH, data);
        }
        List.of(sender, wrongKey, noReceive, detached, twice).forEach(end -> end.assertQuietIn(RTS));
        twice.qp.detachMulticast(group);
        twice.qp.close();
    }

    private static End activated(Rig rig, Device device, int queueKey) {
        End end = rig.end(device, UD);
        end.qp.activate(attributes().queueKey(queueKey));
        return end;
    }

    /** Returns a group that a second run of the tests on this host is unlikely to share. */
    private static Gid freshGroup() {
        long pid = ProcessHandle.current().pid();
        return Gid.parse("239.78." + (pid >> 8 & 0xFF) + "." + (pid & 0xFF));
    }
}
