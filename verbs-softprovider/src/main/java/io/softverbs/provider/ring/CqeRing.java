package io.softverbs.provider.ring;

import io.softverbs.api.CompletionStatus;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The ring of a completion queue. The device writes a CQE under the engine's lock: {@link #begin}, then one of the publish
 * methods. A {@link CqeReader} takes it.
 *
 * <p>A position has the lap in its high half and the index of an entry in its low half, so the number of entries need
 * not be a power of two. An entry is ready when its owner bit is the low bit of the lap. Laps start at 1, which makes
 * zeroed memory an empty ring.
 */
public final class CqeRing {
    // The doorbell record: the count of CQEs consumed, then the arm word.
    private static final int CONSUMED = 0;
    private static final int ARM = 8;
    private static final long LAP = 1L << 32;

    final ByteBuffer memory;
    final ProducerIndex producer = new ProducerIndex();
    final ConsumerIndex consumer = new ConsumerIndex();
    /** The sentence that goes with each error CQE. It is all of a completion that is not in the CQE's bytes. */
    final @Nullable String[] explanations;

    private final RingAllocation allocation;
    private final ByteBuffer doorbellRecord;
    private final int capacity;
    private final int entries;

    /** Allocates a ring, or throws ENOMEM. That can take a second, so hold no lock. */
    public CqeRing(int capacity) {
        this.capacity = capacity;
        entries = capacity + capacity / 8;
        try {
            explanations = new String[entries];
        } catch (OutOfMemoryError e) {
            throw RingAllocation.refusal("heap for a completion queue of " + capacity + " entries", e);
        }
        allocation = new RingAllocation(entries * Cqe.BYTES);
        memory = allocation.ring;
        doorbellRecord = allocation.doorbellRecord;
        producer.position = LAP;
        consumer.position = LAP;
    }

    public int capacity() {
        return capacity;
    }

    /** Returns how many entries it has beyond its capacity. Removed CQEs may stay in it up to that number. */
    int spareEntries() {
        return entries - capacity;
    }

    /** Gives up the memory, which nobody may write again. */
    public void free() {
        allocation.recycle();
    }

    static int indexOf(long position) {
        return (int) position;
    }

    static int offsetOf(long position) {
        return indexOf(position) * Cqe.BYTES;
    }

    static int ownerBit(long position) {
        return (int) (position >>> 32) & 1;
    }

    long next(long position) {
        return indexOf(position) + 1 < entries ? position + 1 : position - indexOf(position) + LAP;
    }

    long previous(long position) {
        return indexOf(position) > 0 ? position - 1 : position - LAP + entries - 1;
    }

    /** Returns how many CQEs were ever written. */
    public int produced() {
        return (int) producer.count;
    }

    /** Returns how many CQEs the application has taken, as the doorbell record says. */
    public int consumed() {
        return doorbellRecord.getInt(CONSUMED);
    }

    /** Returns whether it holds as many CQEs as its capacity. It reads the doorbell record only when that may be so. */
    public boolean isFull() {
        if (producer.used() < capacity) {
            return false;
        }
        int consumed = doorbellRecord.getInt(CONSUMED);
        VarHandle.acquireFence();
        producer.setFreed(consumed);
        return producer.used() >= capacity;
    }

    /** Starts the CQE of the request in a slot of the queue that has this index. */
    public void begin(int queueIndex, int slot, long timestamp) {
        int at = offsetOf(producer.position);
        memory.putLong(at + Cqe.SLOT_QUEUE, Wqe.pair(slot, queueIndex));
        memory.putLong(at + Cqe.TIMESTAMP, timestamp);
    }

    /** Copies the request's id into the begun CQE, for a queue that will have reused the slot by the time of the poll. */
    public void setId(long id) {
        memory.putLong(offsetOf(producer.position) + Cqe.ID, id);
    }

    /** Sets where the message of the begun receive came from; {@code source} is a QPN and perhaps the GRH bit. */
    public void setSource(int source, int lid, int srqNumber) {
        int at = offsetOf(producer.position);
        memory.putLong(at + Cqe.SOURCE_LID, ((long) lid << 48) | (Integer.toUnsignedLong(source) << 16));
        memory.putInt(at + Cqe.SRQ_NUMBER, srqNumber);
    }

    public void publishSend(int queuePair, int slot, WqeOpcode operation, long byteCount) {
        int at = offsetOf(producer.position);
        memory.put(at + Cqe.OPMOD, (byte) (operation == WqeOpcode.BIND ? 1 : 0));
        memory.putInt(at + Cqe.BYTE_COUNT, (int) byteCount);
        publish((operation.code << 24) | queuePair, slot, Cqe.KIND_REQUESTER, 0);
    }

    public void publishReceive(int queuePair, int slot, int kind, long byteCount, int immediate, boolean solicited) {
        int at = offsetOf(producer.position);
        memory.putInt(at + Cqe.IMMEDIATE, immediate);
        memory.putInt(at + Cqe.BYTE_COUNT, (int) byteCount);
        publish(queuePair, slot, kind, solicited ? Cqe.SOLICITED : 0);
    }

    public void publishError(int queuePair, int slot, boolean send, CompletionStatus status, String explanation) {
        explanations[indexOf(producer.position)] = explanation;
        memory.put(offsetOf(producer.position) + Cqe.SYNDROME, (byte) Cqe.syndrome(status));
        publish(queuePair, slot, send ? Cqe.KIND_REQUESTER_ERROR : Cqe.KIND_RESPONDER_ERROR, 0);
    }

    private void publish(int opcodeAndQpn, int slot, int kind, int flags) {
        long position = producer.position;
        int last = (slot << 16) | (kind << 4) | flags | ownerBit(position);
        // The last word ends in the owner bit, so it goes last and in one store.
        VarHandle.releaseFence();
        memory.putLong(offsetOf(position) + Cqe.OPCODE_QPN, Wqe.pair(opcodeAndQpn, last));
        producer.position = next(position);
        producer.count++;
    }

    /**
     * Returns the arm word. Its high half counts the requests for an event at any completion, and its low half those for
     * one at a solicited completion. Only the application writes it; the device remembers the value that it last served.
     */
    public long armWord() {
        return doorbellRecord.getLong(ARM);
    }

    void setArmWord(long word) {
        doorbellRecord.putLong(ARM, word);
    }

    /** Returns whether a poll would find something. Any thread may call it, with no lock. */
    public boolean hasEntry() {
        return isReady(consumer.position);
    }

    boolean isReady(long position) {
        byte last = memory.get(offsetOf(position) + Cqe.KIND_OWNER);
        VarHandle.acquireFence();
        return (last & 1) == ownerBit(position);
    }

    /** Tells the device that it has room for that many more CQEs. */
    void consume(int count) {
        consumer.count += count;
        VarHandle.releaseFence();
        doorbellRecord.putInt(CONSUMED, (int) consumer.count);
    }

    int slotAt(long position) {
        return memory.getInt(offsetOf(position) + Cqe.SLOT_QUEUE);
    }

    int queueIndexAt(long position) {
        return memory.getInt(offsetOf(position) + Cqe.SLOT_QUEUE + Integer.BYTES);
    }

    boolean isRemoved(long position) {
        return Cqe.kindOf(memory.get(offsetOf(position) + Cqe.KIND_OWNER)) == Cqe.KIND_REMOVED;
    }

    void markRemoved(long position) {
        memory.put(offsetOf(position) + Cqe.KIND_OWNER, (byte) ((Cqe.KIND_REMOVED << 4) | ownerBit(position)));
        explanations[indexOf(position)] = null;
    }

    /** Moves a CQE to another position, of this ring or another. */
    void move(long position, CqeRing target, long targetPosition) {
        int from = offsetOf(position);
        int to = offsetOf(targetPosition);
        int last = (memory.get(from + Cqe.KIND_OWNER) & ~1) | ownerBit(targetPosition);
        target.memory.put(to, memory, from, Cqe.KIND_OWNER);
        target.memory.put(to + Cqe.KIND_OWNER, (byte) last);
        target.explanations[indexOf(targetPosition)] = explanations[indexOf(position)];
        explanations[indexOf(position)] = null;
    }
}
