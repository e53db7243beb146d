package io.softverbs.provider.roce;

import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** On {@code loop} a message's middle packets travel as runs. A program must see no difference from single packets. */
class MiddlePacketsTest {
    private static final int MTU = 4096;
    private static final int BYTES = End.MEMORY_BYTES;
    private static final int BTH_BYTES = 12;

    /** A sender that is watched makes no runs, and a receiver that is watched splits them. */
    enum Watched {
        NOBODY,
        SENDERS_PACKETS,
        RECEIVERS_PACKETS,
        RECEIVERS_MEMORY
    }

    private Rig rig;

    @AfterEach
    void close() {
        rig.close();
    }

    private Pair connect(Watched watched, Mtu mtu, QueuePairAttributes forA, QueuePairAttributes forB) {
        rig = new Rig(TransportKind.LOOP).options(options -> options.mtu(mtu));
        End a = rig.end(rig.first(), RC);
        rig.options(options -> options.mtu(mtu).check(watched == Watched.RECEIVERS_MEMORY));
        End b = rig.end(rig.second(), RC);
        if (watched == Watched.SENDERS_PACKETS || watched == Watched.RECEIVERS_PACKETS) {
            (watched == Watched.SENDERS_PACKETS ? a : b).soft().onPacket(packet -> {});
        }
        return rig.connect(a, b, forA, forB);
    }

    private Pair connect(Watched watched) {
        return connect(watched, Mtu.MTU_4096, new QueuePairAttributes(), new QueuePairAttributes());
    }

    /** Returns how many accesses it takes to move a message that is cut into two entries, packet by packet. */
    private static int accesses(int length, int cut, int mtu) {
        return (length + mtu - 1) / mtu + (cut % mtu != 0 && cut < length ? 1 : 0);
    }

    @ParameterizedTest
    @EnumSource
    void everyByteArrivesAndEveryPacketIsCounted(Watched watched) {
        Random random = new Random(7);
        for (Mtu mtu : Mtu.values()) {
            int firstPsn = 0xFFFFFF - 5;
            Pair pair = connect(
                    watched,
                    mtu,
                    new QueuePairAttributes().sendPsn(firstPsn),
                    new QueuePairAttributes().receivePsn(firstPsn));
            passRandomMessages(pair.a(), pair.b(), mtu.bytes(), random);
            assertEquals(1, pair.b().counter("psn_wraps"));
            rig.close();
        }
    }

    private static void passRandomMessages(End a, End b, int mtu, Random random) {
        int most = 5 * BYTES;
        MemoryRegion source = a.register(most);
        MemoryRegion target = b.register(most + 1);
        long packets = 0;
        long reads = 0;
        long writes = 0;
        long bytes = 0;
        for (int id = 0; id < 24; id++) {
            int length = id == 0 ? most : 2 + random.nextInt(most - 1);
            int sourceCut = id % 3 == 0 ? length : 1 + random.nextInt(length - 1);
            int targetCut = id % 4 == 1 ? 1 + random.nextInt(length - 1) : length;
            byte[] data = pattern(id, length);
            source.put(0, data);
            target.put(0, new byte[length + 1]);
            SendRequest request = new SendRequest()
                    .id(id)
                    .signaled()
                    .sge(source, 0, sourceCut)
                    .addSge(source, sourceCut, length - sourceCut);

            if (id % 2 == 0) {
                a.run(request.write(target.address(), target.remoteKey()));
            } else {
                b.qp.postReceive(new ReceiveRequest()
                        .id(id)
                        .sge(target, 0, targetCut)
                        .addSge(target, targetCut, length - targetCut));
                a.run(request.send());
                assertEquals(length, b.received(id).byteLength());
            }

            assertHolds(target, 0, Arrays.copyOf(data, length + 1));
            packets += accesses(length, length, mtu);
            reads += accesses(length, sourceCut, mtu);
            writes += accesses(length, targetCut, mtu);
            bytes += length;
        }
        assertEquals(
                List.of(packets, reads, bytes),
                List.of(a.counter("packets_sent"), a.counter("dma_reads"), a.counter("dma_read_bytes")));
        assertEquals(
                List.of(packets, writes, bytes),
                List.of(b.counter("packets_received"), b.counter("dma_writes"), b.counter("dma_write_bytes")));
    }

    @ParameterizedTest
    @EnumSource
    void aShortReceiveFailsAtTheFirstPacketThatDoesNotFit(Watched watched) {
        Pair pair = connect(watched);
        byte[] data = pair.a().fill(0, BYTES);
        pair.b().receive(1, 0, 5 * MTU + 100);

        pair.a().post(pair.a().send(2, BYTES));

        pair.b().receiveFailed(1, CompletionStatus.LOC_LEN_ERR, "at least " + 6 * MTU + " bytes");
        pair.a().sendFailed(2, CompletionStatus.REM_INV_REQ_ERR);
        assertHolds(pair.b().memory, 0, Arrays.copyOf(Arrays.copyOf(data, 5 * MTU), BYTES));
    }

    @ParameterizedTest
    @EnumSource
    void aReceiveThatOverhangsItsRegionFailsAtTheFirstPacketOutside(Watched watched) {
        Pair pair = connect(watched);
        byte[] data = pair.a().fill(0, BYTES);
        ByteBuffer memory = ByteBuffer.allocateDirect(BYTES);
        MemoryRegion start = pair.b().pd.register(memory.slice(0, 7 * MTU + 100), End.allRights());
        pair.b().qp.postReceive(new ReceiveRequest().id(1).addSge(start.address(), BYTES, start.localKey()));

        pair.a().post(pair.a().send(2, BYTES));

        pair.b().receiveFailed(1, CompletionStatus.LOC_PROT_ERR);
        pair.a().sendFailed(2, CompletionStatus.REM_OP_ERR);
        assertEquals(ByteBuffer.wrap(Arrays.copyOf(Arrays.copyOf(data, 7 * MTU), BYTES)), memory);
        assertEquals(7, pair.b().counter("dma_writes"));
    }

    @ParameterizedTest
    @EnumSource
    void nothingOfARefusedWriteIsPlacedByWayOfTheKeyOfAnEarlierOne(Watched watched) {
        Pair pair = connect(watched);
        End a = pair.a();
        a.run(a.write(1, pair.b().memory, BYTES));
        a.fill(0, BYTES);

        a.post(a.request(2, BYTES)
                .write(pair.b().memory.address() + 1, pair.b().memory.remoteKey()));

        a.sendFailed(2, CompletionStatus.REM_ACCESS_ERR);
        assertHolds(pair.b().memory, 0, new byte[BYTES]);
    }

    @ParameterizedTest
    @EnumSource
    void whatFollowsAPacketThatFoundNoReceiveIsDroppedAndSentAgain(Watched watched) {
        Pair pair = connect(watched);
        byte[] data = pair.a().fill(0, BYTES);
        pair.a().post(pair.a().send(2, BYTES));
        pair.a().awaitRnrWaits(0);

        pair.b().receive(1);

        pair.a().sent(2);
        pair.b().received(1);
        assertHolds(pair.b().memory, 0, data);
        assertEquals(BYTES / MTU - 1, pair.b().counter("drop_out_of_sequence"));
        assertEquals(BYTES, pair.b().counter("dma_write_bytes"));
    }

    @ParameterizedTest
    @EnumSource(names = {"XRC_SEND", "DC_INITIATOR"})
    void servicesWithLongerHeadersGetEveryByte(QueuePairType type) {
        rig = new Rig(TransportKind.LOOP);
        Route route = new Route(rig, type);
        int length = 12 * MTU + 1;
        byte[] data = route.sender.fill(0, length);
        route.receive(0, length);

        route.run(route.sender.send(1, length));

        assertArrayEquals(data, route.nextMessage());
    }

    @Test
    void aReceiversObserverSeesEachPacketWithItsOwnPsnAndPayload() {
        Pair pair = connect(Watched.NOBODY);
        byte[] data = pair.a().fill(0, BYTES);
        List<WirePacket> packets = new CopyOnWriteArrayList<>();
        pair.b().soft().onPacket(packet -> {
            if (!packet.isOutgoing()) {
                packets.add(packet);
            }
        });
        pair.b().receive(1);

        pair.a().run(pair.a().send(2, BYTES));

        assertEquals(BYTES / MTU, packets.size());
        for (int i = 0; i < packets.size(); i++) {
            assertEquals((packets.get(0).psn() + i) & 0xFFFFFF, packets.get(i).psn());
            assertEquals(
                    ByteBuffer.wrap(data, i * MTU, MTU), packets.get(i).bytes().slice(BTH_BYTES, MTU));
        }
    }

    @Test
    void aReceiverCanLoseOnePacketFromTheMiddle() {
        Pair pair = connect(Watched.NOBODY);
        byte[] data = pair.a().fill(0, BYTES);
        Fault fault = pair.b()
                .soft()
                .inject(Fault.drop(packet -> !packet.isOutgoing()).skip(6).times(1));

        pair.a().run(pair.a().write(1, pair.b().memory, BYTES));

        assertEquals(1, fault.hits());
        assertEquals(BYTES / MTU - 7, pair.b().counter("drop_out_of_sequence"));
        assertTrue(pair.a().counter("retransmits") >= BYTES / MTU - 6);
        assertHolds(pair.b().memory, 0, data);
    }
}
