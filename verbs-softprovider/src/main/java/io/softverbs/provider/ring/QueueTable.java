package io.softverbs.provider.ring;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The work queues that complete on one completion queue, by the index that their CQEs carry. */
final class QueueTable {
    private @Nullable WorkRing[] queues = new WorkRing[2];
    private final Deque<Integer> vacated = new ArrayDeque<>(0);
    private int used;

    int add(WorkRing queue) {
        if (vacated.isEmpty() && used == queues.length) {
            queues = Arrays.copyOf(queues, 2 * used);
        }
        int index = vacated.isEmpty() ? used++ : vacated.removeLast();
        queues[index] = queue;
        return index;
    }

    void remove(int index) {
        queues[index] = null;
        vacated.addLast(index);
    }

    WorkRing get(int index) {
        return Objects.requireNonNull(queues[index]);
    }
}
