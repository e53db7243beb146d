package io.softverbs.provider.ring;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.engine.Checks;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue's memory. The device writes under the engine's lock: {@link #begin}, then one of the publish
 * methods. The application polls under the ring's own lock.
 */
public final class CompletionRing {
    private static final int CONSUMER_INDEX = 0;

    private final Cursors cursors = new Cursors();
    private final ByteBuffer doorbellRecord = RingMemory.allocate(Wqe.BLOCK);
    private volatile Entries entries;
    private int capacity;

    public CompletionRing(int capacity) {
        this.capacity = capacity;
        entries = new Entries(capacity);
    }

    public int capacity() {
        return capacity;
    }

    /** Returns how many CQEs were ever written. */
    public int produced() {
        return (int) cursors.handled;
    }

    /** Returns how many CQEs were ever polled or removed. */
    public int consumed() {
        int index = doorbellRecord.getInt(CONSUMER_INDEX);
        VarHandle.acquireFence();
        return index;
    }

    private void setConsumed(int index) {
        VarHandle.releaseFence();
        doorbellRecord.putInt(CONSUMER_INDEX, index);
    }

    public boolean isFull() {
        if (produced() - (int) cursors.known < capacity) {
            return false;
        }
        cursors.known = consumed();
        return produced() - (int) cursors.known >= capacity;
    }

    /** Starts a CQE. The owner is null if polling it gives no slot back. */
    @SuppressWarnings("ReferenceEquality") // skipping an equal store skips the collector's barrier
    public void begin(@Nullable SlotOwner owner, int slot, long id, long timestamp) {
        Entries ring = entries;
        int index = produced() & ring.mask;
        if (ring.owners[index] != owner) {
            ring.owners[index] = owner;
        }
        ring.ids[index] = id;
        ring.memory.putInt(index * Cqe.BYTES + Cqe.SLOT, slot);
        ring.memory.putLong(index * Cqe.BYTES + Cqe.TIMESTAMP, timestamp);
    }

    public void publishSend(int queuePair, int firstBlock, WqeOpcode operation, long byteCount) {
        Entries ring = entries;
        int at = (produced() & ring.mask) * Cqe.BYTES;
        ring.memory.put(at + Cqe.OPMOD, (byte) (operation == WqeOpcode.BIND ? 1 : 0));
        ring.memory.putInt(at + Cqe.BYTE_COUNT, (int) byteCount);
        publish(ring, operation.code << 24 | queuePair, firstBlock, Cqe.KIND_REQUESTER << 4);
    }

    /** Sets where the message of the begun receive came from; {@code source} is a QPN and perhaps the GRH bit. */
    public void setSource(int source, int lid, int srqNumber) {
        Entries ring = entries;
        int at = (produced() & ring.mask) * Cqe.BYTES;
        ring.memory.putLong(at + Cqe.SOURCE_LID, (long) lid << 48 | Integer.toUnsignedLong(source) << 16);
        ring.memory.putInt(at + Cqe.SRQ_NUMBER, srqNumber);
    }

    public void publishReceive(int queuePair, int slot, int kind, long byteCount, int immediate, boolean solicited) {
        Entries ring = entries;
        int at = (produced() & ring.mask) * Cqe.BYTES;
        ring.memory.putInt(at + Cqe.IMMEDIATE, immediate);
        ring.memory.putInt(at + Cqe.BYTE_COUNT, (int) byteCount);
        publish(ring, queuePair, slot, kind << 4 | (solicited ? Cqe.SOLICITED : 0));
    }

    public void publishError(int queuePair, int counter, boolean send, CompletionStatus status, String explanation) {
        Entries ring = entries;
        int index = produced() & ring.mask;
        ring.explanations[index] = explanation;
        ring.memory.put(index * Cqe.BYTES + Cqe.SYNDROME, (byte) Cqe.syndrome(status));
        publish(ring, queuePair, counter, (send ? Cqe.KIND_REQUESTER_ERROR : Cqe.KIND_RESPONDER_ERROR) << 4);
    }

    private void publish(Entries ring, int opcodeAndQpn, int counter, int kindAndFlags) {
        int at = (produced() & ring.mask) * Cqe.BYTES;
        VarHandle.releaseFence();
        // One store of the last word, which ends in the owner bit.
        int tail = counter << 16 | kindAndFlags | ring.ownerBit(produced());
        ring.memory.putLong(at + Cqe.OPCODE_QPN, (long) opcodeAndQpn << 32 | Integer.toUnsignedLong(tail));
        cursors.handled++;
    }

    /** Returns whether a poll would find something. Any thread may call it, with no lock. */
    public boolean hasEntry() {
        Entries ring = entries;
        int next = consumed();
        // Waiting on the id too lets its cache miss overlap with that of the CQE.
        cursors.seen = ring.ids[next & ring.mask];
        return ring.isReady(next);
    }

    public int poll(WorkCompletion[] batch, int max) {
        cursors.lock();
        Entries ring = entries;
        int first = consumed();
        int count = 0;
        try {
            while (count < max && ring.isReady(first + count)) {
                if (batch[count] == null) {
                    return stopAtGap(count);
                }
                int index = first + count & ring.mask;
                ring.decode(index, batch[count]);
                count++;
                if (ring.explanations[index] != null) {
                    ring.explanations[index] = null;
                }
                SlotOwner owner = ring.takeOwner(index);
                int slot = ring.slot(index);
                // The entry goes back first: another thread may fill the slot at once, and its completion needs room.
                setConsumed(first + count);
                if (owner != null) {
                    owner.release(slot);
                }
            }
            return count;
        } finally {
            cursors.unlock();
        }
    }

    /** Throwing after some completions were taken would lose them. */
    private static int stopAtGap(int filled) {
        if (filled == 0) {
            throw Checks.invalid("the array to poll into holds null; make it with WorkCompletion.array");
        }
        return filled;
    }

    /** Makes room, if there is none, by losing the oldest completion. */
    public void discardOldestIfFull() {
        if (!isFull()) {
            return;
        }
        cursors.lock();
        if (isFull()) {
            entries.discard((int) cursors.known & entries.mask);
            setConsumed((int) ++cursors.known);
        }
        cursors.unlock();
    }

    /** Removes the unpolled CQEs of a queue pair. */
    public void purge(int queuePair) {
        purge(queuePair, null);
    }

    /** Removes the unpolled CQEs of a shared receive queue. */
    public void purge(SlotOwner owner) {
        purge(-1, owner);
    }

    @SuppressWarnings("ReferenceEquality") // queues have identity
    private void purge(int queuePair, @Nullable SlotOwner owner) {
        cursors.lock();
        Entries ring = entries;
        int first = consumed();
        int removed = 0;
        // Older entries move up over the gaps, so that the count of CQEs produced stays true.
        for (int entry = produced() - 1; entry - first >= 0; entry--) {
            int index = entry & ring.mask;
            if (owner == null
                    ? Cqe.queuePairNumber(ring.memory, index * Cqe.BYTES) == queuePair
                    : ring.owners[index] == owner) {
                ring.discard(index);
                removed++;
            } else if (removed > 0) {
                ring.copy(entry, ring, entry + removed);
            }
        }
        setConsumed(first + removed);
        cursors.unlock();
    }

    /** Moves the unpolled CQEs to a ring of another size, or throws EINVAL if they do not fit. */
    public void resize(int newCapacity) {
        Entries resized = new Entries(newCapacity);
        cursors.lock();
        try {
            int first = consumed();
            if (produced() - first > newCapacity) {
                throw Checks.invalid("capacity " + newCapacity + " is less than the " + (produced() - first)
                        + " unpolled completions");
            }
            for (int entry = first; entry != produced(); entry++) {
                entries.copy(entry, resized, entry);
            }
            entries = resized;
            capacity = newCapacity;
        } finally {
            cursors.unlock();
        }
    }

    /** Lists the unpolled CQEs; the caller holds the engine's lock. */
    public String dump() {
        cursors.lock();
        try {
            Entries ring = entries;
            StringBuilder text = new StringBuilder()
                    .append(produced() - consumed())
                    .append(" of ")
                    .append(capacity)
                    .append(" entries used\n");
            WorkCompletion completion = new WorkCompletion();
            for (int entry = consumed(); entry != produced(); entry++) {
                ring.decode(entry & ring.mask, completion);
                text.append(
                        "  CQE " + (entry & ring.mask) + ", owner " + ring.ownerBit(entry) + ": " + completion + "\n");
            }
            return text.toString();
        } finally {
            cursors.unlock();
        }
    }

    /** The ring and its side arrays, which a resize replaces together. */
    private static final class Entries {
        final ByteBuffer memory;
        final int mask;
        final long[] ids;
        final @Nullable SlotOwner[] owners;
        final @Nullable String[] explanations;

        Entries(int capacity) {
            int count = RingMemory.powerOfTwo(capacity + 1);
            memory = RingMemory.allocate((long) count * Cqe.BYTES);
            mask = count - 1;
            ids = new long[count];
            owners = new SlotOwner[count];
            explanations = new String[count];
            for (int index = 0; index < count; index++) {
                memory.put(index * Cqe.BYTES + Cqe.KIND_OWNER, (byte) (Cqe.KIND_INVALID << 4));
            }
        }

        int ownerBit(int entry) {
            return (entry & mask + 1) == 0 ? 0 : 1;
        }

        boolean isReady(int entry) {
            int last = memory.get((entry & mask) * Cqe.BYTES + Cqe.KIND_OWNER) & 0xFF;
            VarHandle.acquireFence();
            return last >>> 4 != Cqe.KIND_INVALID && (last & 1) == ownerBit(entry);
        }

        int slot(int index) {
            return memory.getInt(index * Cqe.BYTES + Cqe.SLOT);
        }

        void decode(int index, WorkCompletion into) {
            Cqe.decode(memory, index * Cqe.BYTES, ids[index], explanations[index], into);
        }

        /** A spent entry must not keep a shared ring alive. Cursors stay, which spares the next CQE a store. */
        @Nullable
        SlotOwner takeOwner(int index) {
            SlotOwner owner = owners[index];
            if (!(owner instanceof Cursors)) {
                owners[index] = null;
            }
            return owner;
        }

        void discard(int index) {
            SlotOwner owner = takeOwner(index);
            if (owner != null) {
                owner.discard(slot(index));
            }
        }

        void copy(int entry, Entries target, int targetEntry) {
            int from = entry & mask;
            int to = targetEntry & target.mask;
            int last = memory.get(from * Cqe.BYTES + Cqe.KIND_OWNER) & ~1 | target.ownerBit(targetEntry);
            target.memory.put(to * Cqe.BYTES, memory, from * Cqe.BYTES, Cqe.KIND_OWNER);
            target.memory.put(to * Cqe.BYTES + Cqe.KIND_OWNER, (byte) last);
            target.ids[to] = ids[from];
            target.owners[to] = takeOwner(from);
            target.explanations[to] = explanations[from];
        }
    }
}
