package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.AsyncEvent.Type.QP_LAST_WQE_REACHED;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EBUSY;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOENT;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.MemoryWindow.Type.TYPE_1;
import static io.softverbs.api.MemoryWindow.Type.TYPE_2;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertNoEvent;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.XrcDomain;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/** The life of objects: what may close when, and what a closed object does. */
class ObjectsTest {
    @OnEachTransport
    @Row({"OBJ-1", "MISTAKE-12"})
    void domainInUseCannotClose(Rig rig) throws Exception {
        Device device = rig.first();
        CompletionQueue cq = device.createCompletionQueue(1);
        Map<String, Function<ProtectionDomain, AutoCloseable>> users = new LinkedHashMap<>();
        users.put("region", pd -> pd.register(Adapter.buffer(8)));
        users.put("window", pd -> pd.allocateWindow(TYPE_1));
        users.put("QP", pd -> pd.createQueuePair(QueuePairConfig.reliable(cq)));
        users.put("SRQ", pd -> pd.createSharedReceiveQueue(1, 1));
        if (device.supports(Capability.UD)) {
            users.put("address handle", pd -> pd.createAddressHandle(AddressVector.of(device.gid(), 0)));
        }
        for (var user : users.entrySet()) {
            ProtectionDomain pd = device.allocateProtectionDomain();
            AutoCloseable object = user.getValue().apply(pd);
            assertRefused(EBUSY, pd::close, user.getKey());
            object.close();
            pd.close();
        }
    }

    @OnEachTransport
    @Row({"OBJ-2", "MISTAKE-12"})
    void completionQueueInUseCannotCloseEvenWithAnEventPending(Rig rig) {
        CompletionQueue cq = rig.second().createCompletionQueue(8, rig.second().createCompletionChannel());
        Pair pair = rig.connect(rig.end(rig.first(), RC), rig.end(rig.second(), RC, config -> config.receiveCq(cq)));
        cq.requestNotification();
        assertDelivers(pair.a(), pair.b());
        assertRefused(EBUSY, cq::close, hex(pair.b().qp.number()));
        assertRefused(EBUSY, pair.b().sends::close, hex(pair.b().qp.number()));
        assertDelivers(pair.a(), pair.b());
        pair.b().qp.close();
        cq.close();
    }

    @OnEachTransport
    @Row({"OBJ-3", "MISTAKE-12"})
    void channelInUseCannotClose(Rig rig) {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(1, channel);
        assertRefused(EBUSY, channel::close, "CQ");
        cq.close();
        channel.close();
    }

    @OnEachTransport
    @Row("OBJ-4")
    void sharedReceiveQueueInUseCannotClose(Rig rig) {
        SharedReceiveQueue srq = rig.first().allocateProtectionDomain().createSharedReceiveQueue(4, 1);
        End end = rig.end(rig.first(), RC, config -> config.sharedReceiveQueue(srq));
        assertRefused(EBUSY, srq::close, hex(end.qp.number()));
        end.qp.close();
        srq.close();
    }

    @OnInfiniBand
    @Row("OBJ-4")
    void xrcDomainInUseCannotClose(Rig rig) {
        XrcDomain domain = rig.first().createXrcDomain();
        QueuePair qp = domain.createReceiveQueuePair();
        assertRefused(EBUSY, domain::close, hex(qp.number()));
        qp.close();
        domain.close();
    }

    @OnEachTransport
    @Row("OBJ-5")
    void regionWithABoundWindowCannotCloseAndTheWindowStillWorks(Rig rig) {
        Pair pair = rig.pair();
        End b = pair.b();
        MemoryWindow window = b.pd.allocateWindow(TYPE_1);
        int key = b.qp.bindWindow(window, WindowBinding.of(b.memory, 0, 64, REMOTE_READ), 1, true);
        b.sent(1);
        assertRefused(EBUSY, b.memory::close, "window");
        byte[] data = b.fill(0, 8);
        pair.a().run(Verb.READ.at(pair.a(), b.memory.address(), key));
        assertHolds(pair.a().memory, 0, data);
        window.close();
        b.memory.close();
    }

    @OnInfiniBand
    @Row("OBJ-6")
    void queuePairAttachedToAGroupCannotClose(Rig rig) {
        End end = rig.end(rig.first(), UD);
        Gid group = Gid.parse("239.77.0.6");
        end.qp.attachMulticast(group);
        assertRefused(EBUSY, end.qp::close, "multicast");
        end.qp.detachMulticast(group);
        end.qp.close();
    }

    @OnEachTransport
    @Row("OBJ-7")
    void closingTwiceIsHarmlessAndAClosedObjectIsUnknown(Rig rig) throws Exception {
        End end = rig.pair().a();
        SendRequest send = end.send(1, 8);
        SharedReceiveQueue srq = end.pd.createSharedReceiveQueue(1, 1);
        CompletionChannel channel = end.device.createCompletionChannel();
        MemoryWindow window = end.pd.allocateWindow(TYPE_2);
        for (AutoCloseable object : List.of(end.qp, srq, window, end.memory, end.sends, channel, end.pd)) {
            object.close();
            object.close();
        }
        assertRefused(ENOENT, () -> end.qp.postSend(send), "closed");
        assertRefused(ENOENT, () -> end.qp.postReceive(new ReceiveRequest()), "closed");
        assertRefused(ENOENT, () -> end.moveTo(RESET), "closed");
        assertRefused(ENOENT, end.qp::query, "closed");
        assertRefused(ENOENT, () -> srq.postReceive(new ReceiveRequest()), "closed");
        assertRefused(ENOENT, () -> srq.armLimit(1), "closed");
        assertRefused(ENOENT, () -> end.memory.reregister(Set.of()), "closed");
        assertRefused(ENOENT, () -> end.sends.poll(WorkCompletion.array(1)), "closed");
        assertRefused(ENOENT, end.sends::requestNotification, "closed");
        assertRefused(ENOENT, () -> channel.awaitEvent(Duration.ZERO), "closed");
    }

    @OnEachTransport
    void closingADeviceClosesAllThatWasMadeOnIt(Rig rig) {
        End end = rig.pair().a();
        end.receive(1);
        SendRequest send = end.send(2, 8);
        end.device.close();
        end.device.close();
        assertRefused(ENOENT, () -> end.qp.postSend(send), "closed");
        assertRefused(ENOENT, () -> end.receives.poll(WorkCompletion.array(1)), "closed");
        assertRefused(ENOENT, () -> end.register(8), "closed");
        assertRefused(ENOENT, end.device::allocateProtectionDomain, "closed");
        end.pd.close();
        end.qp.close();
    }

    @OnEachTransport
    @Row("OBJ-8")
    void nothingIsCreatedOnAClosedMissingOrForeignObject(Rig rig) {
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        CompletionQueue cq = rig.first().createCompletionQueue(1);
        CompletionQueue foreign = rig.second().createCompletionQueue(1);
        SharedReceiveQueue srq = pd.createSharedReceiveQueue(1, 1);
        CompletionChannel channel = rig.first().createCompletionChannel();
        srq.close();
        channel.close();
        assertRefused(EINVAL, () -> pd.createQueuePair(QueuePairConfig.of(RC).sendCq(cq)), "receive");
        assertRefused(EINVAL, () -> pd.createQueuePair(QueuePairConfig.of(RC).receiveCq(cq)), "send");
        assertRefused(EINVAL, () -> pd.createQueuePair(QueuePairConfig.reliable(foreign)), "device");
        assertRefused(
                ENOENT, () -> pd.createQueuePair(QueuePairConfig.reliable(cq).sharedReceiveQueue(srq)), "closed");
        assertRefused(ENOENT, () -> rig.first().createCompletionQueue(1, channel), "closed");
        // None of the refusals has left a use behind.
        cq.close();
        assertRefused(ENOENT, () -> pd.createQueuePair(QueuePairConfig.reliable(cq)), "closed");
        pd.close();
        assertRefused(ENOENT, () -> pd.register(Adapter.buffer(8)), "closed");
        assertRefused(ENOENT, () -> pd.allocateWindow(TYPE_1), "closed");
        assertRefused(ENOENT, () -> pd.createSharedReceiveQueue(1, 1), "closed");
    }

    @OnEachTransport
    @Row("OBJ-9")
    void creationStopsAtEachLimitUntilAnObjectCloses(Rig rig) throws Exception {
        Map<Limit, Function<End, AutoCloseable>> makers = new EnumMap<>(Limit.class);
        makers.put(Limit.MAX_PD, end -> end.device.allocateProtectionDomain());
        makers.put(Limit.MAX_CQ, end -> end.device.createCompletionQueue(1));
        makers.put(Limit.MAX_QP, end -> end.pd.createQueuePair(QueuePairConfig.reliable(end.sends)));
        makers.put(Limit.MAX_MR, end -> end.register(8));
        makers.put(Limit.MAX_MW, end -> end.pd.allocateWindow(TYPE_1));
        makers.put(Limit.MAX_SRQ, end -> end.pd.createSharedReceiveQueue(1, 1));
        if (!rig.isIwarp()) {
            makers.put(Limit.MAX_AH, end -> end.handleTo(end));
        }
        Map<Limit, Integer> usedByEnd = Map.of(Limit.MAX_PD, 1, Limit.MAX_CQ, 2, Limit.MAX_QP, 1, Limit.MAX_MR, 1);
        for (var maker : makers.entrySet()) {
            Limit limit = maker.getKey();
            End end = rig.end(
                    rig.options(options -> options.profile(Profile.DEFAULT.withLimit(limit, 3)))
                            .open(),
                    RC);
            assertEquals(3, end.device.limit(limit));
            AutoCloseable last = null;
            for (int used = usedByEnd.getOrDefault(limit, 0); used < 3; used++) {
                last = maker.getValue().apply(end);
            }
            assertRefused(ENOMEM, () -> maker.getValue().apply(end), limit, "3");
            last.close();
            assertNotNull(maker.getValue().apply(end));
        }
    }

    @OnEachTransport
    @Row("OBJ-11")
    void eventsNeedNoAcknowledgementAndVanishWithTheirObject(Rig rig) throws Exception {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(8, channel);
        SharedReceiveQueue srq = rig.first().allocateProtectionDomain().createSharedReceiveQueue(1, 1);
        List<End> ends = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            End end = rig.end(rig.first(), RC, config -> config.sendCq(cq).sharedReceiveQueue(srq));
            rig.connect(end, rig.end(rig.second(), RC));
            end.moveTo(ERR);
            cq.requestNotification();
            end.post(end.send(i, 8));
            end.sendFailed(i, WR_FLUSH_ERR);
            ends.add(end);
        }
        assertSame(cq, channel.awaitEvent(Expect.PATIENCE));
        ends.get(0).raised(QP_LAST_WQE_REACHED);
        ends.forEach(end -> end.qp.close());
        srq.close();
        cq.close();
        assertNull(channel.awaitEvent(Duration.ZERO));
        assertNoEvent(rig.first());
    }

    @OnEachTransport
    @Row("OBJ-12")
    void closingAQueuePairDropsItsWorkAndOnlyItsCompletions(Rig rig) {
        CompletionQueue cq = rig.first().createCompletionQueue(16);
        Consumer<QueuePairConfig> shared = config -> config.sendCq(cq).receiveCq(cq);
        Pair closing = rig.connect(rig.end(rig.first(), RC, shared), rig.end(rig.second(), RC));
        Pair staying = rig.connect(rig.end(rig.first(), RC, shared), rig.end(rig.second(), RC));
        closing.a().receive(9);
        for (int id = 1; id <= 3; id++) {
            closing.a().post(closing.a().read(10 + id, closing.b().memory, 8));
            staying.a().post(staying.a().read(id, staying.b().memory, 8));
            rig.settle();
        }
        closing.a().post(closing.a().read(14, closing.b().memory, End.MEMORY_BYTES));
        closing.a().qp.close();
        for (int id = 1; id <= 3; id++) {
            staying.a().sent(id);
        }
        staying.a().assertQuietIn(RTS);
    }
}
