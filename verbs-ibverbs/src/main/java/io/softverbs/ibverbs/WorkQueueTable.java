package io.softverbs.ibverbs;

import io.softverbs.api.WorkCompletion;
import io.softverbs.ibverbs.abi.VerbsHeader.Wc;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Finds the work queue of a completion. The adapter is not given the application's {@code wr_id}, but the queue's tag
 * and the request's slot, so that a poll can return the slot and explain a failure. A tag is an index into this table
 * and a serial number, which tells a late completion of a queue that was closed or reset from those of its successor.
 */
final class WorkQueueTable {
    private static final int SLOT_BITS = 24;
    private static final int SERIAL_BITS = 16;

    /** The most requests in one queue. */
    static final int MAX_SLOTS = 1 << SLOT_BITS;

    // Written under the device's lock. A poll finds a queue only after a post to it, which came after the write.
    private volatile @Nullable WorkQueue[] queues = new WorkQueue[16];
    private final Deque<Integer> freeIndices = new ArrayDeque<>();
    private int usedIndices;
    private int serial;

    /** Lists a queue, and returns its tag. */
    long add(WorkQueue queue) {
        int index = freeIndices.isEmpty() ? usedIndices++ : freeIndices.remove();
        @Nullable WorkQueue[] table = index < queues.length ? queues : Arrays.copyOf(queues, 2 * index);
        table[index] = queue;
        queues = table;
        return ((long) index << SERIAL_BITS | ++serial & (1 << SERIAL_BITS) - 1) << SLOT_BITS;
    }

    void remove(long tag) {
        queues[indexOf(tag)] = null;
        freeIndices.add(indexOf(tag));
    }

    private static int indexOf(long tag) {
        return (int) (tag >>> SLOT_BITS + SERIAL_BITS);
    }

    /** Fills a completion from an {@code ibv_wc}, or returns false if the application is no longer to see that. */
    boolean complete(long entry, WorkCompletion completion) {
        long id = Wc.WR_ID.get(entry);
        int slot = (int) id & MAX_SLOTS - 1;
        @Nullable WorkQueue[] table = queues;
        WorkQueue queue = indexOf(id) < table.length ? table[indexOf(id)] : null;
        return queue != null && queue.complete(id - slot, slot, entry, completion);
    }
}
