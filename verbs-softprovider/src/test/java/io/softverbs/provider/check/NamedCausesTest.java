package io.softverbs.provider.check;

import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Access;
import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WindowBinding;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Errors that name the objects behind them, and have the status that adapters give. */
class NamedCausesTest {
    @OnEachTransport
    void anOverrunNamesTheQueuesThatReportThere(Rig rig) {
        CompletionQueue cq = rig.first().createCompletionQueue(2);
        End one = rig.end(
                rig.first(), QueuePairType.RC, config -> config.sendCq(cq).maxSendRequests(16));
        SharedReceiveQueue srq = one.pd.createSharedReceiveQueue(32, 1);
        QueuePair two = one.pd.createQueuePair(
                QueuePairConfig.reliable(cq).maxSendRequests(8).sharedReceiveQueue(srq));
        End peer = rig.connect(one, rig.end(rig.second(), QueuePairType.RC)).b();
        for (int id = 0; id <= cq.capacity(); id++) {
            one.post(one.write(id, peer.memory, 8));
        }
        assertEvent(
                rig.first(),
                AsyncEvent.Type.CQ_ERR,
                cq,
                one.qp + " (16 sends",
                two + " (8 sends",
                srq + " (0 sends, 32 receives)",
                "56 in all");
    }

    @Test
    void aProfileCapsTheRegisteredBytes(@TempDir Path folder) throws IOException {
        Profile profile = Profile.read(Files.writeString(folder.resolve("small"), "max_registered_bytes = 64K"));
        try (Device device = DeviceOptions.loop().profile(profile).open()) {
            ProtectionDomain pd = device.allocateProtectionDomain();
            assertRefused(Errno.ENOMEM, () -> pd.register(ByteBuffer.allocate(131_072)), 131_072, 65_536);
            MemoryRegion region = pd.register(ByteBuffer.allocate(40_000));
            assertRefused(Errno.ENOMEM, () -> pd.register(ByteBuffer.allocate(30_000)), 30_000, 40_000, 65_536);
            assertRefused(Errno.ENOMEM, () -> region.reregister(ByteBuffer.allocate(65_537)), 65_537);
            region.reregister(ByteBuffer.allocate(65_536));
            region.close();
            assertEquals(65_536, pd.register(ByteBuffer.allocate(65_536)).length());
        }
    }

    @OnInfiniBand
    void aStaleRemoteKeyNamesItsRegion(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion inbox = pair.b().register(100);
        inbox.setName("inbox");
        SendRequest write = pair.a().write(1, inbox, 8);
        inbox.close();
        pair.a().post(write);
        pair.a().sendFailed(1, CompletionStatus.REM_ACCESS_ERR, "inbox", "100 bytes", "was deregistered");
    }

    @OnEachTransport
    void aStaleLocalKeyNamesItsRegion(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion inbox = pair.b().register(100);
        inbox.setName("inbox");
        pair.b().qp.postReceive(new ReceiveRequest().id(1).sge(inbox, 0, 8));
        inbox.close();
        pair.a().post(pair.a().send(2, 8));
        pair.b().receiveFailed(1, CompletionStatus.LOC_PROT_ERR, "inbox", "was deregistered");
    }

    @OnInfiniBand
    void aRegionOfAnotherDomainNamesBothDomains(Rig rig) {
        Pair pair = rig.pair();
        End stranger = rig.end(rig.second(), QueuePairType.RC);
        pair.a().post(pair.a().write(1, stranger.memory, 8));
        pair.a().sendFailed(1, CompletionStatus.REM_ACCESS_ERR, stranger.pd + ", not " + pair.b().pd);
    }

    @OnEachTransport
    void aBindAcrossDomainsNamesBoth(Rig rig) {
        End binder = rig.pair().b();
        End stranger = rig.end(rig.second(), QueuePairType.RC);
        MemoryWindow window = binder.pd.allocateWindow(MemoryWindow.Type.TYPE_1);
        WindowBinding binding = WindowBinding.of(stranger.memory, 0, 8, Access.REMOTE_READ);
        assertRefused(
                Errno.EPERM,
                () -> binder.qp.bindWindow(window, binding, 1, true),
                window,
                stranger.memory,
                stranger.pd + ", not " + binder.pd);
    }

    @OnEachTransport
    void anObjectOfAnotherDeviceNamesBothDevices(Rig rig) {
        CompletionQueue cq = rig.second().createCompletionQueue(2);
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        String own = rig.first().name();
        String other = rig.second().name();
        assertRefused(
                Errno.EINVAL,
                () -> pd.createQueuePair(QueuePairConfig.reliable(cq)),
                cq,
                other + (other.equals(own) ? ", opened separately" : ", not " + own));
    }

    private static void assertFailsTheReceive(Pair pair, SendRequest write, String cause) {
        pair.b().receive(1);
        pair.b().receive(2);
        pair.a().post(write.immediate(7));
        pair.a().sendFailed(write.id(), CompletionStatus.REM_ACCESS_ERR, cause);
        pair.b().receiveFailed(1, CompletionStatus.LOC_ACCESS_ERR, cause);
        pair.b().receiveFailed(2, CompletionStatus.WR_FLUSH_ERR);
    }

    @OnInfiniBand
    void aRefusedWriteWithAnImmediateFailsItsReceive(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion target = pair.b().memory;
        assertFailsTheReceive(pair, pair.a().request(3, 8).write(target.address(), ~target.remoteKey()), "rkey");
        pair = rig.pair();
        assertFailsTheReceive(pair, pair.a().write(3, pair.b().register(4), 8), "past the end");
        pair = rig.pair();
        assertFailsTheReceive(pair, pair.a().write(3, pair.b().registerWith(8, Access.LOCAL_WRITE), 8), "REMOTE_WRITE");
    }

    @OnEachTransport
    void onlyTheQueuePairThatBoundAWindowInvalidatesIt(Rig rig) {
        Pair pair = rig.pair();
        End binder = pair.b();
        MemoryWindow window = binder.pd.allocateWindow(MemoryWindow.Type.TYPE_2);
        binder.run(new SendRequest()
                .bindWindow(window, 9, WindowBinding.of(binder.memory, 0, 64, Access.REMOTE_READ))
                .signaled());
        List<QueuePairType> types =
                rig.isIwarp() ? List.of(QueuePairType.RC) : List.of(QueuePairType.RC, QueuePairType.UC);
        for (QueuePairType type : types) {
            End sibling = rig.connect(rig.end(rig.first(), type), rig.end(binder.pd, type, config -> {}))
                    .b();
            sibling.post(
                    new SendRequest().id(1).localInvalidate(window.remoteKey()).signaled());
            sibling.sendFailed(1, CompletionStatus.MW_BIND_ERR, binder.qp, sibling.qp);
        }
        pair.a().run(pair.a().request(2, 8).read(binder.memory.address(), window.remoteKey()));
        binder.run(new SendRequest().localInvalidate(window.remoteKey()).signaled());
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.SIMULATED})
    void theGrhOfAMulticastDatagramHasTheSendersClassAndHopLimit(Rig rig) {
        Pair pair = rig.pair(QueuePairType.UD);
        Gid group = Gid.parse("239.1.2.3");
        pair.b().qp.attachMulticast(group);
        pair.b().receive(1);
        AddressHandle way = pair.a().pd.createAddressHandle(new AddressVector(group, 0, 5, 0xB8));
        pair.a().post(pair.a().send(1, 8).to(way, SendRequest.MULTICAST_QUEUE_PAIR, End.QUEUE_KEY));
        pair.b().received(1);
        byte[] ipv4 = Expect.bytesOf(pair.b().memory, 20, 20);
        assertEquals((byte) 0xB8, ipv4[1]);
        assertEquals(5, ipv4[8]);
    }
}
