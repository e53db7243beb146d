package io.softverbs.provider.conformance;

import static io.softverbs.api.AsyncEvent.Type.QP_ACCESS_ERR;
import static io.softverbs.api.AsyncEvent.Type.QP_FATAL;
import static io.softverbs.api.AsyncEvent.Type.QP_REQ_ERR;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairState.SQE;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.bytesOf;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import java.util.List;
import java.util.Set;

/** The failures that many behaviours share. Each posts a request from A and asserts what both ends see. */
final class Outcomes {
    private Outcomes() {}

    static QueuePairAttributes attributes() {
        return new QueuePairAttributes();
    }

    /** Returns attributes with which a requester gives up on a silent peer after two tries of about a millisecond. */
    static QueuePairAttributes impatient() {
        return attributes().timeout(8).retryCount(1);
    }

    /** A fails by itself and enters ERR, or on UC and UD SQE. B is not affected, but on iWARP loses its connection. */
    static void assertLocalFailure(Pair pair, SendRequest request, CompletionStatus status, Object... phrases) {
        pair.a().post(request);
        pair.a().sendFailed(request.id(), status, phrases);
        if (isIwarp(pair.a())) {
            pair.b().awaitState(ERR);
            if (fetches(request) && status == LOC_PROT_ERR) {
                // A response that cannot be placed is answered with a Terminate.
                pair.b().raisedRefusal(QP_FATAL, phrases);
            }
        }
        pair.a().assertQuietIn(pair.a().qp.type() == RC ? ERR : SQE);
        pair.b().assertQuietIn(isIwarp(pair.a()) ? ERR : RTS);
    }

    private static boolean isIwarp(End end) {
        return end.device.transport() == TransportType.IWARP;
    }

    private static boolean fetches(SendRequest request) {
        return Set.of(Opcode.RDMA_READ, Opcode.COMPARE_AND_SWAP, Opcode.FETCH_AND_ADD)
                .contains(request.opcode());
    }

    /** B refuses access to its memory, which stays as it was; both ends enter ERR. */
    static void assertAccessError(Pair pair, SendRequest request, Object... phrases) {
        assertRefusedByPeer(pair, request, REM_ACCESS_ERR, QP_ACCESS_ERR, phrases);
    }

    /** B finds the request invalid, and no memory changes; both ends enter ERR. */
    static void assertInvalidRequest(Pair pair, SendRequest request, Object... phrases) {
        assertRefusedByPeer(pair, request, REM_INV_REQ_ERR, QP_REQ_ERR, phrases);
    }

    private static void assertRefusedByPeer(
            Pair pair, SendRequest request, CompletionStatus status, AsyncEvent.Type event, Object... phrases) {
        byte[] local = pair.a().fill(0, 4096);
        byte[] remote = bytesOf(pair.b().memory, 0, End.MEMORY_BYTES);
        pair.a().post(request);
        assertRemoteFailure(pair.a(), request, status, phrases);
        pair.b().raisedRefusal(event, phrases);
        assertEquals(ERR, pair.b().qp.state());
        assertHolds(pair.a().memory, 0, local);
        assertHolds(pair.b().memory, 0, remote);
    }

    /**
     * The peer refuses a posted request, and its queue pair enters ERR. On iWARP a send or write has succeeded by then,
     * so an event tells instead.
     */
    static void assertRemoteFailure(End end, SendRequest request, CompletionStatus status, Object... phrases) {
        if (isIwarp(end) && !fetches(request)) {
            end.sent(request.id());
            end.raisedRefusal(QP_FATAL, phrases);
        } else {
            end.sendFailed(request.id(), status, phrases);
        }
        assertEquals(ERR, end.qp.state());
    }

    /** A succeeds; B counts a drop, completes nothing and keeps its state. */
    static void assertDropped(Pair pair, SendRequest request, String counter) {
        QueuePairState state = pair.b().qp.state();
        long before = Adapter.isInUse() ? 0 : pair.b().device.counters().get(counter);
        pair.a().run(request);
        pair.b().assertQuietIn(state);
        if (!Adapter.isInUse()) {
            assertEquals(before + 1, pair.b().device.counters().get(counter), counter);
        }
    }

    /** A SEND from A reaches B intact. */
    static void assertDelivers(End from, End to) {
        boolean datagram = from.qp.type() == UD;
        byte[] data = from.fill(0, 100);
        to.memory.put(0, new byte[140]);
        to.receive(1001);
        from.run(datagram ? from.sendTo(to, 1002, 100) : from.send(1002, 100));
        to.received(1001);
        assertHolds(to.memory, datagram ? 40 : 0, data);
    }

    /** The completions from {@code first} to {@code last} come next, flushed. */
    static void assertFlushed(CompletionQueue cq, long first, long last, Object... phrases) {
        for (long id = first; id <= last; id++) {
            assertFailure(cq, id, WR_FLUSH_ERR, phrases);
        }
    }

    /** The device has logged exactly one warning, which has all the phrases. An adapter logs none. */
    static void assertOneWarning(End end, Object... phrases) {
        if (Adapter.isInUse()) {
            return;
        }
        List<String> warnings = end.soft().warnings();
        assertEquals(1, warnings.size(), warnings::toString);
        assertSays(warnings.get(0), phrases);
    }

    /** The device's warnings have all the phrases between them. An adapter logs none. */
    static void assertWarned(Device device, Object... phrases) {
        if (!Adapter.isInUse()) {
            assertSays(SoftDevice.of(device).warnings().toString(), phrases);
        }
    }
}
