package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.Access.REMOTE_WRITE;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.SplittableRandom;

/**
 * A seeded stream of mixed operations from one end to the other, which checks each completion and each byte. Operation
 * n has slot n of a buffer on both ends; the atomics all work on the first word of the responder's memory.
 */
final class MixedTraffic {
    private static final byte[] DATA = pattern(7, 100_000);

    final End from;

    private final End to;
    private final SplittableRandom random;
    private final int slot;
    private final int depth;
    private final Verb[] verbs;
    private final int[] lengths;
    private final int[] dataOffsets;
    private final byte[] local;
    private final byte[] remote;
    private final MemoryRegion localRegion;
    private final MemoryRegion remoteRegion;
    private final Deque<Integer> expectedReceives = new ArrayDeque<>();
    private final WorkCompletion[] batch = WorkCompletion.array(1);
    private int posted;
    private int offered;
    private int completed;
    private long atomicsPosted;
    private long atomicsCompleted;
    private WorkCompletion failure;

    MixedTraffic(End from, End to, int operations, int longest, SplittableRandom random) {
        this.from = from;
        this.to = to;
        this.random = random;
        slot = longest;
        depth = 1 + random.nextInt(32);
        verbs = new Verb[operations];
        lengths = new int[operations];
        dataOffsets = random.ints(operations, 0, DATA.length - slot).toArray();
        local = new byte[operations * slot];
        remote = new byte[operations * slot];
        localRegion = from.pd.register(ByteBuffer.wrap(local), LOCAL_WRITE);
        remoteRegion = to.pd.register(ByteBuffer.wrap(remote), LOCAL_WRITE, REMOTE_READ, REMOTE_WRITE);
        for (int n = 0; n < operations; n++) {
            verbs[n] = Verb.values()[random.nextInt(Verb.values().length)];
            lengths[n] = verbs[n].isAtomic() ? 8 : random.nextInt(random.nextInt(4) == 0 ? 64 : slot + 1);
            if (!verbs[n].isAtomic()) {
                System.arraycopy(DATA, dataOffsets[n], verbs[n].fetches() ? remote : local, n * slot, lengths[n]);
            }
        }
    }

    /** Returns the first error completion, or null. */
    WorkCompletion failure() {
        return failure;
    }

    boolean isDone() {
        return completed == verbs.length && expectedReceives.isEmpty();
    }

    /** Posts what fits and checks what has completed. Receives come late now and then, so that sends must wait. */
    void step() {
        while (posted < verbs.length && posted - completed < depth) {
            from.post(request(posted++));
        }
        for (; offered < posted && random.nextInt(16) > 0; offered++) {
            if (verbs[offered].needsReceive()) {
                to.qp.postReceive(new ReceiveRequest().id(offered).sge(remoteRegion, (long) offered * slot, slot));
                expectedReceives.add(offered);
            }
        }
        while (to.receives.poll(batch) > 0 && batch[0].status() != WR_FLUSH_ERR) {
            checkReceive(batch[0]);
        }
        while (failure == null && from.sends.poll(batch) > 0) {
            checkSend(batch[0]);
        }
    }

    private SendRequest request(int n) {
        Verb verb = verbs[n];
        SendRequest request = verb.at(from, remoteRegion.address() + (long) n * slot, remoteRegion.remoteKey());
        if (verb == Verb.FETCH_ADD) {
            request.fetchAndAdd(to.memory.address(), to.memory.remoteKey(), 1);
        } else if (verb == Verb.CMP_SWAP) {
            request.compareAndSwap(to.memory.address(), to.memory.remoteKey(), atomicsPosted, atomicsPosted + 1);
        } else if (request.has(SendRequest.Field.IMMEDIATE)) {
            request.immediate(n);
        }
        atomicsPosted += verb.isAtomic() ? 1 : 0;
        return request.id(n)
                .sge(localRegion, (long) n * slot, lengths[n])
                .inline(verb.pushes() && lengths[n] < 32)
                .fenced(random.nextInt(16) == 0);
    }

    private void checkReceive(WorkCompletion completion) {
        assertTrue(completion.isSuccess(), completion::toString);
        int n = expectedReceives.remove();
        assertEquals(n, completion.id());
        assertEquals(lengths[n], completion.byteLength());
        assertEquals(verbs[n] == Verb.SEND ? 0 : n, completion.immediate());
        takeData(remote, n);
    }

    private void checkSend(WorkCompletion completion) {
        int n = completed;
        assertEquals(n, completion.id());
        if (!completion.isSuccess()) {
            failure = completion.copy();
            return;
        }
        completed++;
        if (verbs[n].isAtomic()) {
            assertEquals(atomicsCompleted++, localRegion.getLong((long) n * slot));
        } else if (!verbs[n].needsReceive()) {
            takeData(verbs[n].fetches() ? local : remote, n);
        }
    }

    /** Checks the bytes of an operation and wipes them, so that a second delivery would show. */
    private void takeData(byte[] buffer, int n) {
        assertEquals(
                -1,
                Arrays.mismatch(
                        buffer, n * slot, n * slot + lengths[n], DATA, dataOffsets[n], dataOffsets[n] + lengths[n]));
        Arrays.fill(buffer, n * slot, n * slot + lengths[n], (byte) 0);
    }

    /** Asserts, once all is done and the link is empty, that nothing ran twice or wrote beyond its length. */
    void assertNothingElseHappened() {
        byte[] zeros = new byte[slot];
        for (int n = 0; n < verbs.length; n++) {
            if (!verbs[n].isAtomic()) {
                assertEquals(
                        -1,
                        Arrays.mismatch(verbs[n].fetches() ? local : remote, n * slot, (n + 1) * slot, zeros, 0, slot));
            }
        }
        assertEquals(atomicsPosted, to.memory.getLong(0));
        assertEmpty(from.sends);
        assertEmpty(to.receives);
    }
}
