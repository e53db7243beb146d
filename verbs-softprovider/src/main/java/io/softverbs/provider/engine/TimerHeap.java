package io.softverbs.provider.engine;

import java.util.Arrays;

/** The armed timers of an engine, earliest first. */
final class TimerHeap {
    private Timer[] heap = new Timer[16];
    private int size;
    private long armings;

    void arm(Timer timer, long deadline) {
        timer.deadline = deadline;
        if (timer.heapIndex >= 0 && timer.heapKey <= deadline) {
            return;
        }
        if (timer.heapIndex < 0) {
            if (size == heap.length) {
                heap = Arrays.copyOf(heap, 2 * size);
            }
            timer.heapIndex = size++;
        }
        timer.heapKey = deadline;
        timer.order = armings++;
        settle(timer, timer.heapIndex);
    }

    void remove(Timer timer) {
        timer.deadline = Timer.NEVER;
        int index = timer.heapIndex;
        if (index < 0) {
            return;
        }
        timer.heapIndex = -1;
        Timer last = heap[--size];
        Arrays.fill(heap, size, size + 1, null);
        if (last != timer) {
            settle(last, index);
        }
    }

    /** Returns a time before which nothing fires. */
    long earliest() {
        return size == 0 ? Timer.NEVER : heap[0].heapKey;
    }

    /** Returns exactly when the next timer fires. */
    long nextDeadline() {
        while (size > 0 && heap[0].heapKey != heap[0].deadline) {
            refile(heap[0]);
        }
        return earliest();
    }

    /** Fires up to {@code limit} timers and returns how many. */
    int fire(long now, int limit) {
        int fired = 0;
        while (fired < limit && earliest() <= now) {
            Timer timer = heap[0];
            if (timer.heapKey == timer.deadline) {
                remove(timer);
                fired++;
                timer.expire();
            } else {
                refile(timer);
            }
        }
        return fired;
    }

    private void refile(Timer timer) {
        long deadline = timer.deadline;
        remove(timer);
        if (deadline != Timer.NEVER) {
            arm(timer, deadline);
        }
    }

    private void settle(Timer timer, int start) {
        int index = start;
        while (index > 0 && precedes(timer, heap[(index - 1) / 2])) {
            place(heap[(index - 1) / 2], index);
            index = (index - 1) / 2;
        }
        for (int child = 2 * index + 1; child < size; child = 2 * index + 1) {
            if (child + 1 < size && precedes(heap[child + 1], heap[child])) {
                child++;
            }
            if (!precedes(heap[child], timer)) {
                break;
            }
            place(heap[child], index);
            index = child;
        }
        place(timer, index);
    }

    private void place(Timer timer, int index) {
        heap[index] = timer;
        timer.heapIndex = index;
    }

    private static boolean precedes(Timer a, Timer b) {
        return a.heapKey != b.heapKey ? a.heapKey < b.heapKey : a.order < b.order;
    }
}
