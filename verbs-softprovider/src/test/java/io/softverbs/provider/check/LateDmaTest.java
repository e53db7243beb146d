package io.softverbs.provider.check;

import static io.softverbs.provider.testing.Expect.assertHolds;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

class LateDmaTest {
    private End a;
    private End b;

    private void open(Rig rig) {
        Pair pair = rig.options(options -> options.lateDma(true).check(true)).pair();
        a = pair.a();
        b = pair.b();
    }

    @OnEachTransport
    void aReceivedMessageAppearsOnlyWhenItsCompletionIsPolled(Rig rig) {
        open(rig);
        byte[] first = a.fill(0, 30_000);
        b.receive(1, 0, 32_000);
        b.receive(2, 32_000, 32_000);
        a.run(a.send(0, 30_000));
        a.run(a.send(0, 30_000));
        rig.settle();
        assertHolds(b.memory, 0, new byte[64_000]);
        b.received(1);
        assertHolds(b.memory, 0, first);
        assertHolds(b.memory, 30_000, new byte[34_000]);
        b.received(2);
        assertHolds(b.memory, 32_000, first);
        assertEquals(List.of(), b.soft().takeBufferReports());
    }

    @OnEachTransport
    void whatAnUnsignaledReadFetchesAppearsWithALaterCompletion(Rig rig) {
        open(rig);
        byte[] data = b.fill(0, 9000);
        a.post(a.read(1, b.memory, 9000).signaled(false), a.read(2, b.memory, 0));
        rig.settle();
        assertHolds(a.memory, 0, new byte[9000]);
        a.sent(2);
        assertHolds(a.memory, 0, data);
    }

    @OnEachTransport
    void theDeviceSeesItsOwnWritesInOrder(Rig rig) {
        open(rig);
        byte[] data = b.fill(0, 9000);
        MemoryRegion copy = b.register(9000);
        a.post(a.read(1, b.memory, 9000), a.write(2, copy, 9000).fenced());
        a.sent(1);
        a.sent(2);
        rig.settle();
        assertHolds(copy, 0, data);

        b.receive(3);
        a.post(a.send(4, 100), a.write(5, b.memory, 0).sge(a.memory, 100, 50));
        a.sent(4);
        a.sent(5);
        rig.settle();
        b.received(3);
        assertHolds(b.memory, 0, Arrays.copyOfRange(data, 100, 150));
        assertHolds(b.memory, 50, Arrays.copyOfRange(data, 50, 100));
        assertEquals(List.of(), b.soft().takeBufferReports());
    }

    @OnSimulation
    void aSendBufferIsReadOnlyOnceTheApplicationWaits(Rig rig) {
        open(rig);
        a.post(a.write(1, b.memory, 8));
        a.memory.putLong(0, 42);
        a.sent(1);
        assertEquals(42, b.memory.getLong(0));
        assertTrue(rig.simulation().now().toMillis() < 1);
    }

    @OnEachTransport(TransportKind.LOOP)
    void aSendStartsEvenIfTheApplicationNeverPolls(Rig rig) {
        open(rig);
        a.post(a.write(1, b.memory, 8));
        long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
        while (b.counter("dma_writes") == 0) {
            assertTrue(System.nanoTime() < deadline, "the write never started");
            Thread.onSpinWait();
        }
    }

    @OnEachTransport
    void heldDataLandsBeforeItsRegionCloses(Rig rig) {
        open(rig);
        ByteBuffer buffer = ByteBuffer.allocate(8);
        MemoryRegion inbox = b.pd.register(buffer, Access.LOCAL_WRITE);
        b.qp.postReceive(new ReceiveRequest().id(1).sge(inbox, 0, 8));
        byte[] data = a.fill(0, 8);
        a.run(a.send(0, 8));
        rig.settle();
        inbox.close();
        assertEquals(ByteBuffer.wrap(data), buffer);
        buffer.putLong(0, 5);
        b.received(1);
        assertEquals(5, buffer.getLong(0));
    }

    @OnEachTransport
    void closingAnotherQueuePairOfTheCompletionQueueShowsNothingEarly(Rig rig) {
        open(rig);
        End neighbour = rig.end(b.pd, QueuePairType.RC, config -> config.receiveCq(b.receives));
        rig.connect(rig.end(a.device, QueuePairType.RC), neighbour);
        byte[] data = a.fill(0, 8);
        for (int id = 0; id < 2; id++) {
            b.receive(id, 8L * id, 8);
            a.run(a.send(id, 8));
            neighbour.receive(id);
        }
        neighbour.moveTo(QueuePairState.ERR);
        neighbour.qp.close();
        for (int id = 0; id < 2; id++) {
            assertHolds(b.memory, 8L * id, new byte[8]);
            b.received(id);
            assertHolds(b.memory, 8L * id, data);
        }
    }
}
