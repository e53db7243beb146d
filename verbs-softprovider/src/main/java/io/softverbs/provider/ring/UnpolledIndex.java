package io.softverbs.provider.ring;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Finds the unpolled CQEs of one queue pair or shared receive queue. It is filled only when one is reset or closed, and
 * reads each CQE once, so that closing all the queues of a full ring takes linear time.
 */
final class UnpolledIndex {
    private final CqeRing ring;
    private final QueueTable queues;
    /** Positions by key. Some may have been polled or removed since they were listed. */
    private final Map<Integer, List<Long>> positions = new HashMap<>();

    private long end;
    private int listed;

    UnpolledIndex(CqeRing ring, QueueTable queues) {
        this.ring = ring;
        this.queues = queues;
        end = ring.consumer.position;
    }

    /** Returns the key of the shared receive queue with this index. The key of a queue pair is its number. */
    static int keyOfSharedQueue(int queueIndex) {
        return ~queueIndex;
    }

    /** Lists the CQEs that have arrived since the last call. */
    void update() {
        // Starting again drops what has been polled, which bounds the lists.
        if (end - ring.consumer.position <= 0 || listed > 2 * ring.capacity()) {
            positions.clear();
            listed = 0;
            end = ring.consumer.position;
        }
        for (; ring.isReady(end); end = ring.next(end)) {
            if (!ring.isRemoved(end)) {
                list(Cqe.queuePairNumber(ring.memory, CqeRing.offsetOf(end)));
                if (queues.get(ring.queueIndexAt(end)) instanceof SharedReceiveRing) {
                    list(keyOfSharedQueue(ring.queueIndexAt(end)));
                }
                listed++;
            }
        }
    }

    private void list(int key) {
        positions.putIfAbsent(key, new ArrayList<>());
        Objects.requireNonNull(positions.get(key)).add(end);
    }

    /** Returns the positions of the unpolled CQEs with a key, and forgets them. */
    List<Long> take(int key) {
        update();
        List<Long> unpolled = new ArrayList<>();
        for (long position : Objects.requireNonNullElse(positions.remove(key), List.<Long>of())) {
            if (position - ring.consumer.position >= 0 && !ring.isRemoved(position)) {
                unpolled.add(position);
            }
        }
        return unpolled;
    }
}
