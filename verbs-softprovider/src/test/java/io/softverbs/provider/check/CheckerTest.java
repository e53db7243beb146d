package io.softverbs.provider.check;

import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

class CheckerTest {
    private End a;
    private End b;

    private void open(Rig rig) {
        Pair pair = rig.options(options -> options.check(true)).pair();
        a = pair.a();
        b = pair.b();
    }

    private static void assertReport(End end, Object... phrases) {
        List<String> reports = end.soft().takeBufferReports();
        assertEquals(1, reports.size(), reports::toString);
        assertSays(reports.get(0), phrases);
    }

    private void assertNoReport() {
        assertEquals(List.of(), a.soft().takeBufferReports());
        assertEquals(List.of(), b.soft().takeBufferReports());
    }

    @OnEachTransport
    void aSendBufferChangedBeforeItsCompletionIsPolledIsReported(Rig rig) {
        open(rig);
        b.receive(1);
        a.post(a.send(7, 100));
        b.received(1);
        a.memory.put(99, new byte[] {1});
        a.sent(7);
        assertReport(a, "SEND 7", hex(a.qp.number()), "100 bytes at offset 0", "changed before");
        assertNoReport();
    }

    @OnEachTransport
    void anUnsignaledSendOwnsItsBufferUntilALaterCompletion(Rig rig) {
        open(rig);
        a.post(a.write(1, b.memory, 8).signaled(false));
        rig.settle();
        a.memory.putLong(0, 1);
        a.run(a.write(2, b.memory, 0));
        assertReport(a, "RDMA_WRITE 1");
        a.memory.putLong(0, 2);
        a.run(a.write(3, b.memory, 0));
        assertNoReport();
    }

    @OnEachTransport
    void anAnswerSeenInMemoryFreesABuffer(Rig rig) {
        open(rig);
        MemoryRegion answer = a.register(8);
        for (long round = 1; round <= 3; round++) {
            long expected = round;
            a.post(a.write(round, b.memory, 8).signaled(round == 3));
            b.run(b.write(0, answer, 0)
                    .inline(ByteBuffer.allocate(8)
                            .order(ByteOrder.nativeOrder())
                            .putLong(0, round)));
            rig.await("the answer", () -> answer.getLongAcquire(0) == expected);
            a.memory.putLong(0, round);
        }
        a.sent(3);
        assertNoReport();
    }

    @OnEachTransport
    void aReceivedAnswerFreesAnUnsignaledBufferButNotASignaledOne(Rig rig) {
        open(rig);
        for (long round = 1; round <= 3; round++) {
            a.receive(round, 100, 8);
            a.post(a.write(round, b.memory, 8).signaled(round == 3));
            b.run(b.send(0, 0));
            a.received(round);
            a.memory.putLong(0, round);
        }
        a.sent(3);
        assertReport(a, "RDMA_WRITE 3");
    }

    @OnEachTransport
    void inlineDataAndNeighbouringBytesAreFree(Rig rig) {
        open(rig);
        a.post(a.write(1, b.memory, 8).inline(true), a.write(2, b.memory, 0).sge(a.memory, 8, 8));
        a.memory.putLong(0, 1);
        a.memory.putLong(16, 1);
        a.sent(1);
        a.sent(2);
        assertNoReport();
    }

    @OnEachTransport
    void aPostedReceiveBufferWrittenBeforeOrAfterTheMessageLandsIsReported(Rig rig) {
        open(rig);
        b.receive(1);
        b.memory.putLong(0, 1);
        a.run(a.send(0, 8));
        b.received(1);
        assertReport(b, "receive 1", "written by the application");
        b.receive(2);
        a.run(a.send(0, 8));
        rig.settle();
        b.memory.putLong(0, 2);
        b.received(2);
        assertReport(b, "receive 2", "written by the application");
    }

    @OnEachTransport
    void aSharedReceiveQueueIsCheckedToo(Rig rig) {
        open(rig);
        SharedReceiveQueue srq = b.pd.createSharedReceiveQueue(4, 1);
        Pair pair = rig.connect(
                rig.end(a.device, QueuePairType.RC),
                rig.end(b.pd, QueuePairType.RC, config -> config.sharedReceiveQueue(srq)));
        for (int id = 0; id < 10; id++) {
            b.memory.putLong(0, id);
            srq.postReceive(new ReceiveRequest().id(id).sge(b.memory, 0, 64));
            b.memory.putLong(8, id == 9 ? 1 : 0);
            pair.a().run(pair.a().send(0, 8));
            pair.b().received(id);
        }
        assertReport(b, "receive 9 on SRQ");
    }

    @OnEachTransport
    void whatTheDeviceItselfWritesIsNotBlamedOnTheApplication(Rig rig) {
        open(rig);
        for (int id = 0; id < 4; id++) {
            b.receive(id);
        }
        b.post(b.write(9, a.memory, 8));
        rig.settle();
        for (int id = 0; id < 4; id++) {
            a.fill(id, 20_000);
            a.run(a.send(id, 30_000));
            a.run(a.write(id, b.memory, 10_000L * id));
            b.received(id);
        }
        b.sent(9);
        assertNoReport();
    }

    @OnEachTransport
    void aRegionDeregisteredUnderARequestIsReported(Rig rig) {
        open(rig);
        MemoryRegion inbox = b.register(64);
        b.qp.postReceive(new ReceiveRequest().id(4).sge(inbox, 0, 64));
        inbox.close();
        assertReport(b, "was deregistered while receive 4");

        MemoryRegion outbox = a.register(64);
        a.post(a.write(5, b.memory, 0).sge(outbox, 0, 64));
        rig.settle();
        outbox.close();
        a.sent(5);
        assertReport(a, "was deregistered while RDMA_WRITE 5");
    }

    @OnEachTransport
    void tearingDownWithReceivesPostedIsNotReported(Rig rig) {
        open(rig);
        a.receive(1);
        b.receive(2);
        a.memory.close();
        a.qp.close();
        b.device.close();
        assertNoReport();
    }

    @OnEachTransport
    void flushedBuffersAreFreeWithoutAPoll(Rig rig) {
        open(rig);
        b.receive(1);
        b.moveTo(QueuePairState.ERR);
        b.memory.putLong(0, 1);
        b.memory.close();
        b.receiveFailed(1, CompletionStatus.WR_FLUSH_ERR);
        assertNoReport();
    }

    @OnEachTransport
    void aSendOfWhatAReadFetchesNeedsAFence(Rig rig) {
        open(rig);
        byte[] data = b.fill(0, 64);
        MemoryRegion copy = b.register(64);
        a.post(a.read(1, b.memory, 64), a.write(2, copy, 64).fenced(), a.write(3, copy, 64));
        List.of(1, 2, 3).forEach(a::sent);
        rig.settle();
        assertHolds(copy, 0, data);
        assertNoReport();

        a.post(a.read(4, b.memory, 64), a.write(5, copy, 64));
        assertReport(a, "RDMA_WRITE 5", "earlier RDMA_READ 4", "fence");
        a.post(a.write(6, copy, 8).inline(true).fenced());
        assertReport(a, "RDMA_WRITE 6", "inline");
        List.of(4, 5, 6).forEach(a::sent);
        a.run(a.write(7, copy, 64));
        assertNoReport();
    }

    @OnEachTransport
    void itIsOffUnlessAskedFor(Rig rig) {
        Pair pair = rig.options(options -> options.lateDma(true).check(false)).pair();
        pair.b().receive(1);
        pair.b().memory.close();
        assertEquals(List.of(), pair.b().soft().takeBufferReports());
    }
}
