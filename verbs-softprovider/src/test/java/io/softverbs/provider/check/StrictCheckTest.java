package io.softverbs.provider.check;

import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.Mtu;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The findings that are warnings under {@code check=true}, and reports under {@code check=strict}. */
class StrictCheckTest {
    private End a;
    private End b;

    private void open(Rig rig) {
        Pair pair = rig.options(DeviceOptions::strictCheck).pair();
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

    @Test
    void theSpecTakesStrict() {
        assertTrue(DeviceOptions.parse("loop?check=Strict").hasStrictCheck());
        assertFalse(DeviceOptions.parse("loop?check=true").hasStrictCheck());
        assertRefused(Errno.EINVAL, () -> DeviceOptions.parse("loop?check=hard"), "hard", "strict");
    }

    @OnEachTransport
    void withoutStrictAFindingIsOnlyAWarning(Rig rig) {
        End end = rig.options(options -> options.check(true)).pair().a();
        end.receive(1);
        end.receive(2);
        assertEquals(List.of(), end.soft().takeBufferReports());
        assertSays(end.soft().warnings().toString(), "receive 1", "receive 2", "overlap");
    }

    @OnEachTransport
    void undefinedFieldsOfAFailedCompletion(Rig rig) {
        open(rig);
        a.receive(4);
        a.moveTo(QueuePairState.ERR);
        WorkCompletion failed = a.receiveFailed(4, CompletionStatus.WR_FLUSH_ERR);
        assertSays(failed.copy().toString(), "request 4");
        assertNoReport();
        assertNotNull(failed.opcode());
        assertReport(
                a, "opcode()", "request 4", "only the id, status and QP number", "undefinedFieldsOfAFailedCompletion");
        assertEquals(0, failed.copy().byteLength());
        assertReport(a, "byteLength()");
        assertEquals(0, failed.immediate());
        assertReport(a, "immediate");
    }

    @OnEachTransport
    void aResetDiscardsRequests(Rig rig) {
        open(rig);
        a.post(a.write(1, b.memory, 8), a.write(2, b.memory, 8), a.write(3, b.memory, 8));
        a.moveTo(QueuePairState.RESET);
        assertEmpty(a.sends);
        assertReport(
                a, a.qp, "RESET", "3 requests", "RDMA_WRITE 1, RDMA_WRITE 2, RDMA_WRITE 3", "aResetDiscardsRequests");
    }

    @OnEachTransport
    void aResetDiscardsReceives(Rig rig) {
        open(rig);
        a.receive(6);
        a.moveTo(QueuePairState.RESET);
        assertReport(a, a.qp, "receive 6");
    }

    @OnEachTransport
    void aCloseDiscardsASendWhoseOutcomeIsUnknown(Rig rig) {
        open(rig);
        a.receive(1, 100, 8);
        a.post(a.write(2, b.memory, 8));
        a.qp.close();
        assertReport(a, "closed", "1 request", "RDMA_WRITE 2");
    }

    @OnEachTransport
    void aCloseLosesASharedReceive(Rig rig) {
        ProtectionDomain pd = rig.options(DeviceOptions::strictCheck).second().allocateProtectionDomain();
        SharedReceiveQueue srq = pd.createSharedReceiveQueue(4, 1);
        a = rig.end(rig.first(), QueuePairType.RC);
        b = rig.end(pd, QueuePairType.RC, config -> config.sharedReceiveQueue(srq));
        rig.connect(a, b);
        srq.postReceive(new ReceiveRequest().id(1).sge(b.memory, 0, 8));
        srq.postReceive(new ReceiveRequest().id(2).sge(b.memory, 8, 8));
        a.run(a.send(3, 8));
        b.qp.close();
        assertReport(b, "1 request", "receive 1");
    }

    @OnEachTransport
    void anOrderlyEndDrawsNothing(Rig rig) {
        open(rig);
        a.receive(1);
        a.moveTo(QueuePairState.ERR);
        a.receiveFailed(1, CompletionStatus.WR_FLUSH_ERR);
        a.moveTo(QueuePairState.RESET);
        b.receive(2);
        b.qp.close();
        assertNoReport();
    }

    @OnEachTransport
    void twoReadsIntoTheSameBytes(Rig rig) {
        open(rig);
        a.post(a.read(1, b.memory, 8), a.read(2, b.memory, 8).fenced());
        a.sent(1);
        a.sent(2);
        assertNoReport();
        a.post(a.read(3, b.memory, 8), a.read(4, b.memory, 8));
        a.sent(3);
        a.sent(4);
        assertReport(a, "RDMA_READ 3", "RDMA_READ 4", "overlap", "twoReadsIntoTheSameBytes");
    }

    @OnEachTransport
    void receivesThatShareAByte(Rig rig) {
        open(rig);
        a.receive(1, 0, 8);
        a.receive(2, 8, 8);
        b.soft().allowOverlap(b.memory);
        b.receive(1);
        b.receive(2);
        assertNoReport();
        a.receive(3, 15, 8);
        assertReport(a, "receive 2", "receive 3", "overlap");
    }

    @OnEachTransport
    void anAtomicIntoAPostedReceive(Rig rig) {
        open(rig);
        a.receive(1);
        a.run(a.fetchAndAdd(2, b.memory, 1));
        assertReport(a, "receive 1", "FETCH_AND_ADD 2", "overlap");
    }

    @OnEachTransport
    void aHeartbeatHidesNoReusedBuffer(Rig rig) {
        open(rig);
        a.receive(1, 100, 8);
        a.post(a.write(2, b.memory, 8).signaled(false));
        b.run(b.send(3, 8));
        a.received(1);
        a.memory.putLong(0, 1);
        a.run(a.write(4, b.memory, 0));
        assertReport(a, "RDMA_WRITE 2", "changed before", "at " + End.class.getName() + ".post");
    }

    @OnInfiniBand
    void readDepthsThatDisagree(Rig rig) {
        QueuePairAttributes deep = new QueuePairAttributes().initiatorDepth(8);
        QueuePairAttributes shallow = new QueuePairAttributes().responderResources(2);
        Pair pair = rig.options(DeviceOptions::strictCheck).pair(deep, shallow);
        assertReport(pair.b(), pair.a().qp, "8 reads", pair.b().qp, "only 2");
        pair = rig.pair(shallow, deep);
        assertReport(pair.b(), pair.a().qp, "8 reads", pair.b().qp, "only 2");
    }

    @OnInfiniBand
    void pathMtusThatDisagree(Rig rig) {
        Pair pair = rig.options(DeviceOptions::strictCheck)
                .pair(new QueuePairAttributes().pathMtu(Mtu.MTU_512), new QueuePairAttributes().pathMtu(Mtu.MTU_1024));
        assertReport(pair.b(), pair.a().qp, pair.b().qp, "512", "1024");
    }
}
