package io.softverbs.provider.ring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.WorkCompletion;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class CompletionRingTest {
    /** A queue with as many entries as its send queue has slots must not overrun while one thread polls and one posts. */
    @Test
    void whoeverSeesASlotFreedFindsRoomForItsCompletion() {
        CompletionRing ring = new CompletionRing(2);
        List<Boolean> fullAtRelease = new ArrayList<>();
        SlotOwner owner = new SlotOwner() {
            @Override
            public void release(int slot) {
                fullAtRelease.add(ring.isFull());
            }

            @Override
            public void discard(int slot) {
                throw new AssertionError("nothing is discarded");
            }
        };
        for (int slot = 0; slot < 2; slot++) {
            ring.begin(owner, slot, slot, 0);
            ring.publishSend(7, slot, WqeOpcode.SEND, 0);
        }
        assertTrue(ring.isFull());

        assertEquals(2, ring.poll(WorkCompletion.array(2), 2));

        assertEquals(List.of(false, false), fullAtRelease);
    }
}
