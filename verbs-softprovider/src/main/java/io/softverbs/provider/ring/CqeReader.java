package io.softverbs.provider.ring;

import io.softverbs.api.WorkCompletion;
import io.softverbs.api.rules.Checks;
import io.softverbs.provider.engine.SpinLock;
import java.lang.invoke.VarHandle;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The driver's side of a completion queue. It turns CQEs into completions, looks up their ids and frees their slots.
 *
 * <p>The CQEs of a queue that is reset or closed are only marked as removed, and polls skip them. The device may use
 * their room at once, because the ring has spare entries; when those run out, the gaps are closed in one pass. The oldest
 * entry is never a removed one.
 */
public final class CqeReader {
    private final SpinLock lock = new SpinLock();
    private final QueueTable queues = new QueueTable();
    private final PollObserver observer;
    private final boolean ignoresOverrun;
    private volatile CqeRing ring;

    // The rest is guarded by the lock.
    /** The slot and the queue index of each CQE that the present poll has taken. */
    private long[] polled = new long[0];

    private @Nullable UnpolledIndex unpolled;
    private int removed;
    private boolean closed;

    public CqeReader(CqeRing ring, boolean ignoresOverrun, PollObserver observer) {
        this.ring = ring;
        this.ignoresOverrun = ignoresOverrun;
        this.observer = observer;
    }

    public int capacity() {
        return ring.capacity();
    }

    /** Lets a work queue complete here, and returns the index that the device must put in its CQEs. */
    public int attach(WorkRing queue) {
        lock.lock();
        try {
            return queues.add(queue);
        } finally {
            lock.unlock();
        }
    }

    /** Forgets a work queue, whose CQEs have been purged. */
    public void detach(int queueIndex) {
        lock.lock();
        try {
            queues.remove(queueIndex);
        } finally {
            lock.unlock();
        }
    }

    /** Returns whether a poll may find something. It takes no lock. */
    @SuppressWarnings("ReferenceEquality") // rings have identity
    public boolean hasEntry() {
        CqeRing current = ring;
        // After a resize the old ring says nothing.
        return current.hasEntry() || current != ring;
    }

    /** Fills the start of a batch and returns how far. If overruns are ignored, the caller holds the engine's lock. */
    public int poll(WorkCompletion[] batch, int max) {
        lock.lock();
        try {
            int count = closed ? 0 : read(batch, max);
            // The entries go back before the slots: another thread may fill a slot at once, and its CQE needs room.
            if (count > 0) {
                ring.consume(count);
            }
            for (int i = 0; i < count; i++) {
                WorkRing queue = queues.get((int) polled[i]);
                if (!queue.freesWithoutPoll()) {
                    queue.release((int) (polled[i] >>> 32));
                }
            }
            return count;
        } finally {
            lock.unlock();
        }
    }

    private int read(WorkCompletion[] batch, int max) {
        CqeRing from = ring;
        int limit = Math.min(max, from.capacity());
        if (polled.length < limit) {
            polled = new long[limit];
        }
        long position = from.consumer.position;
        int count = 0;
        // A null in the batch ends the poll, since to throw after taking some completions would lose them.
        for (; count < limit && from.isReady(position) && batch[count] != null; count++) {
            long slotAndQueue = from.memory.getLong(CqeRing.offsetOf(position) + Cqe.SLOT_QUEUE);
            WorkRing queue = queues.get((int) slotAndQueue);
            int slot = (int) (slotAndQueue >>> 32);
            decode(from, position, queue, slot, batch[count]);
            if (!batch[count].isSuccess()) {
                from.explanations[CqeRing.indexOf(position)] = null;
            }
            observer.onPolled(queue, slot, batch[count]);
            polled[count] = slotAndQueue;
            position = skipRemoved(from.next(position));
        }
        from.consumer.position = position;
        if (count == 0 && limit > 0 && batch[0] == null) {
            throw Checks.nullInBatch();
        }
        return count;
    }

    private static void decode(CqeRing from, long position, WorkRing queue, int slot, WorkCompletion into) {
        int at = CqeRing.offsetOf(position);
        long id = queue.freesWithoutPoll() ? from.memory.getLong(at + Cqe.ID) : queue.id(slot);
        Cqe.decode(from.memory, at, id, from.explanations, into);
    }

    private long skipRemoved(long start) {
        long position = start;
        for (; removed > 0 && ring.isRemoved(position); removed--) {
            position = ring.next(position);
        }
        return position;
    }

    /**
     * Loses the oldest completion of a queue that ignores overruns. The device calls it with only the engine's lock,
     * which is enough because polls of such a queue take that too.
     */
    public void dropOldest() {
        long position = ring.consumer.position;
        queues.get(ring.queueIndexAt(position)).giveBack(ring.slotAt(position));
        ring.explanations[CqeRing.indexOf(position)] = null;
        ring.consumer.position = skipRemoved(ring.next(position));
        ring.consume(1);
    }

    /** Asks for one event, at the next completion or at the next solicited one. */
    public void arm(boolean solicitedOnly) {
        lock.lock();
        if (!closed) {
            long word = ring.armWord();
            int any = (int) (word >>> 32);
            int solicited = (int) word;
            ring.setArmWord(solicitedOnly ? Wqe.pair(any, solicited + 1) : Wqe.pair(any + 1, solicited));
        }
        lock.unlock();
        // The device writes a CQE, fences and reads the arm word. So it sees this, or the next poll sees the CQE.
        VarHandle.fullFence();
    }

    /** Does the slow part of a coming purge, which needs no engine's lock. */
    public void prepareToPurge() {
        lock.lock();
        try {
            if (!closed && !ignoresOverrun && ring.hasEntry()) {
                unpolled().update();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Removes the unpolled CQEs of a queue pair; the caller holds the engine's lock. */
    public void purgeQueuePair(int number) {
        purge(number);
    }

    /** Removes the unpolled CQEs of the shared receive queue with this index; the caller holds the engine's lock. */
    public void purgeSharedQueue(int queueIndex) {
        purge(UnpolledIndex.keyOfSharedQueue(queueIndex));
    }

    private void purge(int key) {
        lock.lock();
        try {
            if (!ring.hasEntry()) {
                unpolled = null;
                return;
            }
            List<Long> positions = unpolled().take(key);
            for (long position : positions) {
                WorkRing queue = queues.get(ring.queueIndexAt(position));
                observer.onPurged(queue, ring.slotAt(position));
                queue.giveBack(ring.slotAt(position));
                ring.markRemoved(position);
            }
            removed += positions.size();
            ring.consumer.position = skipRemoved(ring.consumer.position);
            if (removed > ring.spareEntries()) {
                closeGaps();
            }
            ring.consume(positions.size());
        } finally {
            lock.unlock();
        }
    }

    private UnpolledIndex unpolled() {
        if (unpolled == null) {
            unpolled = new UnpolledIndex(ring, queues);
        }
        return unpolled;
    }

    /** Moves older CQEs up over the removed ones, so that the place where the device writes next stays the same. */
    private void closeGaps() {
        long target = ring.producer.position;
        for (long position = target; position != ring.consumer.position; ) {
            position = ring.previous(position);
            if (!ring.isRemoved(position)) {
                target = ring.previous(target);
                if (target != position) {
                    ring.move(position, ring, target);
                }
            }
        }
        ring.consumer.position = target;
        removed = 0;
        unpolled = null;
    }

    /**
     * Moves the unpolled CQEs to a new ring and frees the old one, or throws EINVAL if they do not fit. The caller holds
     * the engine's lock, and gives the device the new ring before it releases that.
     */
    public void moveTo(CqeRing target) {
        lock.lock();
        try {
            CqeRing old = ring;
            if (unpolledCount() > target.capacity()) {
                throw Checks.invalid("capacity " + target.capacity() + " is less than the " + unpolledCount()
                        + " unpolled completions");
            }
            for (long position = old.consumer.position; old.isReady(position); position = old.next(position)) {
                if (!old.isRemoved(position)) {
                    old.move(position, target, target.producer.position);
                    target.producer.position = target.next(target.producer.position);
                }
            }
            target.producer.count = old.producer.count;
            target.producer.setFreed((int) old.consumer.count);
            target.consume((int) old.consumer.count);
            target.setArmWord(old.armWord());
            ring = target;
            removed = 0;
            unpolled = null;
            old.free();
        } finally {
            lock.unlock();
        }
    }

    private int unpolledCount() {
        return ring.produced() - (int) ring.consumer.count;
    }

    /** Lists the unpolled CQEs; the caller holds the engine's lock. */
    public String dump() {
        lock.lock();
        try {
            StringBuilder text = new StringBuilder(unpolledCount() + " of " + ring.capacity() + " entries used\n");
            WorkCompletion completion = new WorkCompletion();
            for (long position = ring.consumer.position; ring.isReady(position); position = ring.next(position)) {
                if (!ring.isRemoved(position)) {
                    decode(ring, position, queues.get(ring.queueIndexAt(position)), ring.slotAt(position), completion);
                    text.append("  CQE " + CqeRing.indexOf(position) + ", owner " + CqeRing.ownerBit(position) + ": "
                            + completion + "\n");
                }
            }
            return text.toString();
        } finally {
            lock.unlock();
        }
    }

    /** Gives up the ring, once any poll that has begun is over. Later polls find nothing. */
    public void close() {
        lock.lock();
        closed = true;
        lock.unlock();
        ring.free();
    }
}
