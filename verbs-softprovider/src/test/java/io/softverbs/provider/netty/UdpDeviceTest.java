package io.softverbs.provider.netty;

import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class UdpDeviceTest {
    private static final String TRANSPORTS = "io.softverbs.provider.netty.SocketKind#transports";

    @OnEachSocket
    void writesAndReadsArriveIntactAroundEveryBoundary(SocketKind kind) {
        try (Rig rig = kind.rig()) {
            Pair pair = rig.pair();
            MemoryRegion local = pair.a().register(1 << 21);
            MemoryRegion remote = pair.b().register(1 << 20);
            for (int length : new int[] {0, 1, 4095, 4096, 4097, 15 * 4096, 65_507, 65_536, 17 * 4096 + 3, 1 << 20}) {
                byte[] data = pattern(length, length);
                local.put(0, data);

                pair.a()
                        .run(new SendRequest()
                                .write(remote.address(), remote.remoteKey())
                                .sge(local, 0, length)
                                .signaled());
                pair.a()
                        .run(new SendRequest()
                                .read(remote.address(), remote.remoteKey())
                                .sge(local, 1 << 20, length)
                                .signaled());

                assertHolds(remote, 0, data);
                assertHolds(local, 1 << 20, data);
            }
            assertEquals(
                    0,
                    rig.first().counters().get("drop_bad_icrc")
                            + rig.second().counters().get("drop_bad_icrc"));
        }
    }

    @OnEachSocket
    void aChainOfDatagramsOfMixedSizesToTwoPeersKeepsItsBoundaries(SocketKind kind) {
        try (Rig rig = kind.rig()) {
            Pair pair = rig.pair(QueuePairType.UD);
            End[] peers = {pair.b(), rig.end(rig.open(), QueuePairType.UD)};
            peers[1].qp.activate();
            byte[] data = pair.a().fill(0, 900);
            SplittableRandom random = new SplittableRandom(1);
            int[] targets = random.ints(60, 0, 5).map(n -> n / 4).toArray();
            int[] lengths = random.ints(60, 0, 6)
                    .map(n -> new int[] {0, 33, 64, 64, 64, 900}[n])
                    .toArray();
            SendRequest[] chain = new SendRequest[60];
            for (int i = 0; i < chain.length; i++) {
                peers[targets[i]].receive(i, 1024L * i, 1024);
                chain[i] = pair.a().sendTo(peers[targets[i]], i, lengths[i]);
            }

            pair.a().post(chain);

            for (int i = 0; i < chain.length; i++) {
                assertEquals(40 + lengths[i], peers[targets[i]].received(i).byteLength());
                assertHolds(peers[targets[i]].memory, 1024L * i + 40, Arrays.copyOf(data, lengths[i]));
            }
        }
    }

    @ParameterizedTest
    @MethodSource(TRANSPORTS)
    void theIcrcHoldsTheIdentificationThatLinuxGivesEachPacket(String io) throws IOException {
        SocketKind kind = SocketKind.ipv4(io);
        try (Rig rig = kind.rig();
                RawUdpPeer peer = new RawUdpPeer(kind.gid(), rig.first())) {
            End end = peer.connect(rig.end(rig.first(), QueuePairType.RC));

            end.post(end.send(1, 3 * 1024 + 5));

            // GSO numbers the packets of one call from 0, and NIO makes a call for each.
            for (int i = 0; i < 4; i++) {
                assertTrue(peer.hasIcrc(peer.receive(), io.equals("epoll") ? i : 0), "packet " + i);
            }
        }
    }

    @OnEachSocket
    void aPortInUseSaysSoAndIsFreeOnceItsDeviceHasClosed(SocketKind kind) {
        int port;
        try (Device device = Verbs.open(kind.spec(0))) {
            port = device.queryPort().lid();
            assertRefused(Errno.EADDRINUSE, () -> Verbs.open(kind.spec(port)), port, "in use", ":0");
        }
        try (Device again = Verbs.open(kind.spec(port))) {
            assertEquals(
                    List.of(kind.gid(), port),
                    List.of(again.gid(), again.queryPort().lid()));
        }
    }

    @Test
    void anAddressOfAnotherHostIsRefusedAndThisHostsAreListed() {
        assertRefused(Errno.EADDRNOTAVAIL, () -> Verbs.open("roce:203.0.113.77:0"), "203.0.113.77", "127.0.0.1");
    }

    @OnEachSocket
    void aDeviceThatCannotReachOtherStacksSaysWhatItNeeds(SocketKind kind) {
        assumeTrue(Runtime.version().feature() == 17 || Runtime.version().feature() >= 25);
        try (Device device = Verbs.open(kind.spec(0))) {
            String limitation = SoftDevice.of(device).limitation();
            if (kind.io().equals("epoll")
                    || (kind.gid().isIpv4() && Runtime.version().feature() >= 25)) {
                assertEquals("", limitation);
            } else {
                assertSays(
                        limitation, "netty-transport-native-epoll", kind.gid().isIpv4() ? "JDK 25" : "UDP checksum");
            }
        }
    }

    @OnEachSocket
    void anInterruptedThreadCanPostAndPollAndKeepsItsInterrupt(SocketKind kind) {
        try (Rig rig = kind.rig()) {
            Pair pair = rig.pair();
            pair.b().receive(1);
            WorkCompletion[] batch = WorkCompletion.array(1);
            long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();

            Thread.currentThread().interrupt();
            pair.a().post(pair.a().send(2, 10_000));
            while (pair.a().sends.poll(batch) == 0 && System.nanoTime() - deadline < 0) {
                Thread.onSpinWait();
            }

            assertTrue(Thread.interrupted());
            assertEquals(List.of(2L, CompletionStatus.SUCCESS), List.of(batch[0].id(), batch[0].status()));
            pair.b().received(1);
        }
    }

    @ParameterizedTest
    @MethodSource(TRANSPORTS)
    void aGroupReachesEachMemberOnceUntilItLeaves(String io) {
        Gid group = Gid.parse("239.192." + ProcessHandle.current().pid() % 256 + "." + io.length());
        try (Rig rig = SocketKind.ipv4(io).rig()) {
            Pair pair = rig.pair(QueuePairType.UD);
            End sender = pair.a();
            AddressHandle handle = sender.pd.createAddressHandle(AddressVector.of(group, 0));
            byte[] data = sender.fill(0, 100);
            for (End member : List.of(sender, pair.b())) {
                member.qp.attachMulticast(group);
                member.receive(1, 1000, 1000);
                member.receive(2, 2000, 1000);
            }

            sender.run(sender.send(3, 100).to(handle, SendRequest.MULTICAST_QUEUE_PAIR, End.QUEUE_KEY));
            for (End member : List.of(sender, pair.b())) {
                member.received(1);
                assertHolds(member.memory, 1040, data);
            }
            pair.b().qp.detachMulticast(group);
            sender.run(sender.send(4, 50).to(handle, SendRequest.MULTICAST_QUEUE_PAIR, End.QUEUE_KEY));

            assertEquals(90, sender.received(2).byteLength());
            pair.b().assertQuietIn(QueuePairState.RTS);
        }
    }

    @OnEachSocket
    void aTrafficClassIsTakenByTheSocketAndSpoilsNoIcrc(SocketKind kind) {
        try (Rig rig = kind.rig()) {
            Pair pair = rig.pair(QueuePairType.UD);
            End a = pair.a();
            AddressHandle marked = a.pd.createAddressHandle(
                    new AddressVector(kind.gid(), rig.second().queryPort().lid(), 1, 0x68));
            pair.b().receive(2);
            a.run(a.send(1, 8).to(marked, pair.b().qp.number(), End.QUEUE_KEY));
            assertEquals(48, pair.b().received(2).byteLength());
        }
    }

    @OnEachSocket
    void aSmallReceiveBufferIsNotOverrun(SocketKind kind) {
        try (Rig rig = kind.rig("&rcvbuf=106496")) {
            Pair pair = rig.pair(new QueuePairAttributes().timeout(21), new QueuePairAttributes());
            MemoryRegion local = pair.a().register(1 << 21);
            MemoryRegion remote = pair.b().register(1 << 21);

            pair.a()
                    .run(new SendRequest()
                            .write(remote.address(), remote.remoteKey())
                            .sge(local, 0, 1 << 21)
                            .signaled());

            assertEquals(0, pair.a().counter("retransmits"));
        }
    }

    @ParameterizedTest
    @MethodSource(TRANSPORTS)
    void theReceiveBufferHasTheSizeAskedFor(String io) {
        NettyIo driver =
                NettyIo.open(DeviceOptions.parse(SocketKind.ipv4(io).spec(0)).io());
        try {
            InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
            assertEquals(
                    131_072,
                    driver.openUdp(address, 131_072, new SimulatedRunner().engine(), new Counters())
                            .traits()
                            .capacity());
        } finally {
            driver.close();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "65536,true,4096",
        "9000,false,4096",
        "4192,true,4096",
        "4192,false,4096",
        "4191,false,2048",
        "1500,true,1024",
        "1280,false,1024",
        "576,true,256",
        "68,true,256"
    })
    void theMtuFollowsTheInterface(int interfaceMtu, boolean ipv4, int expected) {
        assertEquals(expected, UdpLink.largestMtu(interfaceMtu, ipv4).bytes());
    }
}
