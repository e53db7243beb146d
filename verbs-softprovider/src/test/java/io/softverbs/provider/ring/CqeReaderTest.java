package io.softverbs.provider.ring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.Expect;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class CqeReaderTest {
    /** A queue with as many entries as its work queue has slots must not overrun while one thread polls and one posts. */
    @Test
    void whoeverSeesASlotFreedFindsRoomForItsCompletion() throws Exception {
        CqeRing ring = new CqeRing(2);
        CqeReader reader = new CqeReader(ring, false, new PollObserver() {});
        SharedReceiveRing receives = new SharedReceiveRing(2, 1);
        int queueIndex = reader.attach(receives);
        for (int id = 0; id < 2; id++) {
            int slot = receives.append(new ReceiveRequest().id(id));
            ring.begin(queueIndex, slot, 0);
            ring.publishReceive(7, slot, Cqe.KIND_SEND, 0, 0, false);
        }
        assertTrue(ring.isFull());

        // While this lock is held, the poll can free no slot.
        receives.lock.lock();
        CompletableFuture<Integer> poll = CompletableFuture.supplyAsync(() -> reader.poll(WorkCompletion.array(2), 2));
        try {
            long deadline = System.nanoTime() + Expect.PATIENCE.toNanos();
            while (ring.isFull() && System.nanoTime() - deadline < 0) {
                Thread.sleep(1);
            }
            assertFalse(ring.isFull());
            assertEquals(0, receives.room());
        } finally {
            receives.lock.unlock();
        }

        assertEquals(2, poll.get());
        assertEquals(2, receives.room());
    }
}
