package io.softverbs.provider.conformance;

import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.lang.management.ManagementFactory;

/** Nothing is allocated per message, on the caller's thread or on the device's. */
class AllocationTest {
    private static final int ROUNDS = 2_000;

    private final WorkCompletion[] batch = WorkCompletion.array(16);
    private final ReceiveRequest receive = new ReceiveRequest();

    @OnEachTransport(TransportKind.LOOP)
    void reliableOperationsAllocateNothing(Rig rig) {
        Pair pair = rig.pair();
        for (Verb verb : Verb.values()) {
            SendRequest request = verb.between(pair);
            assertAllocatesNothing(pair, request, verb.needsReceive());
            if (verb.pushes()) {
                assertAllocatesNothing(pair, request.inline(new byte[32]), verb.needsReceive());
            }
            if (!verb.isAtomic()) {
                assertAllocatesNothing(
                        pair,
                        request.sge(pair.a().memory, 0, 5_000).addSge(pair.a().memory, 9, 5_000),
                        verb.needsReceive());
            }
        }
    }

    @OnEachTransport(TransportKind.LOOP)
    void unreliableSendsAllocateNothing(Rig rig) {
        Pair connected = rig.pair(UC);
        assertAllocatesNothing(connected, connected.a().send(1, 10_000), true);
        Pair datagrams = rig.pair(UD);
        assertAllocatesNothing(datagrams, datagrams.a().sendTo(datagrams.b(), 1, 100), true);
    }

    private void assertAllocatesNothing(Pair pair, SendRequest request, boolean needsReceive) {
        long[] threads = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("softverbs") || thread.equals(Thread.currentThread()))
                .mapToLong(Thread::getId)
                .toArray();
        // Loading classes and compiling allocate now and then; an allocation per message would show in every batch.
        long least = Long.MAX_VALUE;
        for (int attempt = 0; attempt < 10 && least >= ROUNDS; attempt++) {
            long before = allocatedBy(threads);
            for (int round = 0; round < ROUNDS; round++) {
                exchange(pair, request, needsReceive);
            }
            least = Math.min(least, allocatedBy(threads) - before);
        }
        assertTrue(least < ROUNDS, ROUNDS + " times " + request + " allocated " + least + " bytes");
    }

    private static long allocatedBy(long[] threads) {
        long total = 0;
        for (long bytes : ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean())
                .getThreadAllocatedBytes(threads)) {
            total += Math.max(0, bytes);
        }
        return total;
    }

    private void exchange(Pair pair, SendRequest request, boolean needsReceive) {
        if (needsReceive) {
            pair.b().qp.postReceive(receive.sge(pair.b().memory, 0, End.MEMORY_BYTES));
        }
        pair.a().qp.postSend(request);
        take(pair.a().sends);
        if (needsReceive) {
            take(pair.b().receives);
        }
    }

    private void take(CompletionQueue cq) {
        while (cq.poll(batch) == 0) {
            assertFalse(Thread.currentThread().isInterrupted());
        }
        assertTrue(batch[0].isSuccess());
    }
}
