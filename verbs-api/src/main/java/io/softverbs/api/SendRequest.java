package io.softverbs.api;

import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Work for a send queue ({@code ibv_send_wr}). It reads as a sentence: id, operation, data, flags.
 *
 * <pre>{@code
 * qp.postSend(new SendRequest().id(7).write(address, rkey).immediate(42).sge(region, 0, 4096).signaled());
 * }</pre>
 *
 * <p>Choosing an operation clears the fields of the previous one (immediate, invalidation, calc and so on), so choose
 * it first; only a new request keeps those that its first operation can take. The id, entries, flags, destination and
 * chain stay. A field that does not belong to the operation or to the queue pair's type is refused at post.
 *
 * <p>Success gives a completion only if the request is {@link #signaled()}. Requests of one queue complete in order, so
 * that completion stands for the earlier ones too. On a reliable connection a read or atomic sees the writes that were
 * posted before it, but a later request may run before a read or atomic has finished, unless it is {@link #fenced()}.
 */
public final class SendRequest extends SendFields {
    /** The optional fields. */
    public enum Field {
        /** Set by {@link SendRequest#immediate(int)}. */
        IMMEDIATE,
        /** Set by {@link SendRequest#invalidate}. */
        INVALIDATE,
        /** Set by {@link SendRequest#calc}. */
        CALC,
        /** Set by {@link SendRequest#advanceBase}. */
        ADVANCE_BASE,
        /** Set by {@link SendRequest#to}. */
        DATAGRAM_DESTINATION,
        /** Set by {@link SendRequest#toTarget}. */
        DC_TARGET,
        /** Set by {@link SendRequest#remoteSrq(int)}. */
        REMOTE_SRQ;

        /** Returns this field's bit in {@link SendFields#fieldMask}. */
        public int bit() {
            return 1 << ordinal();
        }
    }

    /** The queue pair number that addresses every member of a multicast group. */
    public static final int MULTICAST_QUEUE_PAIR = 0xFFFFFF;

    private static final int DESTINATION_FIELDS =
            Field.DATAGRAM_DESTINATION.bit() | Field.DC_TARGET.bit() | Field.REMOTE_SRQ.bit();

    /** Creates a request with no operation, entries or flags. */
    public SendRequest() {}

    @Override
    SendRequest self() {
        return this;
    }

    private SendRequest choose(Opcode chosen) {
        int early = opcode == null ? fieldMask & fieldsOf(chosen) : 0;
        opcode = chosen;
        fieldMask = (fieldMask & DESTINATION_FIELDS) | early;
        // These two turn the operation into its variant.
        if ((early & Field.IMMEDIATE.bit()) != 0) {
            immediate(immediate);
        }
        return (early & Field.INVALIDATE.bit()) != 0 ? invalidate(invalidateKey) : this;
    }

    private static int fieldsOf(Opcode operation) {
        return switch (operation) {
            case SEND -> Field.IMMEDIATE.bit() | Field.CALC.bit() | Field.INVALIDATE.bit();
            case RDMA_WRITE -> Field.IMMEDIATE.bit() | Field.CALC.bit();
            case CQE_WAIT, SEND_ENABLE, RECEIVE_ENABLE -> Field.ADVANCE_BASE.bit();
            default -> 0;
        };
    }

    private SendRequest chooseRemote(Opcode chosen, long address, int key) {
        remoteAddress = address;
        remoteKey = key;
        return choose(chosen);
    }

    private SendRequest with(Field field) {
        fieldMask |= field.bit();
        return this;
    }

    /**
     * Sends the entries, if any, into the peer's next receive ({@code IBV_WR_SEND}). The peer should post that first;
     * see {@link Capability#RNR_RETRY}.
     */
    public SendRequest send() {
        return choose(Opcode.SEND);
    }

    /**
     * Writes the entries to the peer's memory ({@code IBV_WR_RDMA_WRITE}). The peer is told nothing, unless there is an
     * {@link #immediate(int) immediate}.
     *
     * @param remoteAddress the {@link MemoryRegion#address address} of the peer's region, plus an offset
     * @param remoteKey the {@link MemoryRegion#remoteKey key} of that region, which needs {@link Access#REMOTE_WRITE}
     */
    public SendRequest write(long remoteAddress, int remoteKey) {
        return chooseRemote(Opcode.RDMA_WRITE, remoteAddress, remoteKey);
    }

    /** As {@link #write(long, int)}, to an offset in a remote buffer. */
    public SendRequest write(RemoteBuffer remote, long offset) {
        return write(remote.address() + offset, remote.key());
    }

    /**
     * Fills the entries from the peer's memory, which is named as for {@link #write} ({@code IBV_WR_RDMA_READ}). The
     * peer's region needs {@link Access#REMOTE_READ}, and the entries {@link Access#LOCAL_WRITE}. A read that races
     * with a write can bring some old bytes and some new.
     */
    public SendRequest read(long remoteAddress, int remoteKey) {
        return chooseRemote(Opcode.RDMA_READ, remoteAddress, remoteKey);
    }

    /** As {@link #read(long, int)}, from an offset in a remote buffer. */
    public SendRequest read(RemoteBuffer remote, long offset) {
        return read(remote.address() + offset, remote.key());
    }

    /**
     * Stores {@code swap} in a remote word if it holds {@code compare} ({@code IBV_WR_ATOMIC_CMP_AND_SWP}). The request
     * succeeds either way: it swapped if the old value equals {@code compare}. The rest is as for {@link #fetchAndAdd}.
     */
    public SendRequest compareAndSwap(long remoteAddress, int remoteKey, long compare, long swap) {
        this.compareOrAdd = compare;
        this.swap = swap;
        return chooseRemote(Opcode.COMPARE_AND_SWAP, remoteAddress, remoteKey);
    }

    /** As {@link #compareAndSwap(long, int, long, long)}, at an offset in a remote buffer. */
    public SendRequest compareAndSwap(RemoteBuffer remote, long offset, long compare, long swap) {
        return compareAndSwap(remote.address() + offset, remote.key(), compare, swap);
    }

    /**
     * Adds to a remote 64-bit word ({@code IBV_WR_ATOMIC_FETCH_AND_ADD}). Its address is a multiple of 8, in a region
     * with {@link Access#REMOTE_ATOMIC}. The old value lands in the request's one entry, of 8 bytes with
     * {@link Access#LOCAL_WRITE}. Both words are in their machine's <b>native byte order</b>, which
     * {@link MemoryRegion#getLong} reads. It needs {@link Capability#ATOMICS}. It is atomic only among the atomics of
     * the peer's device, and can complete before the peer's processor sees the new value.
     */
    public SendRequest fetchAndAdd(long remoteAddress, int remoteKey, long add) {
        this.compareOrAdd = add;
        return chooseRemote(Opcode.FETCH_AND_ADD, remoteAddress, remoteKey);
    }

    /** As {@link #fetchAndAdd(long, int, long)}, at an offset in a remote buffer. */
    public SendRequest fetchAndAdd(RemoteBuffer remote, long offset, long add) {
        return fetchAndAdd(remote.address() + offset, remote.key(), add);
    }

    /** Unbinds the local type 2 window that has this key ({@code IBV_WR_LOCAL_INV}). */
    public SendRequest localInvalidate(int key) {
        invalidateKey = key;
        return choose(Opcode.LOCAL_INVALIDATE);
    }

    /** Binds a type 2 window, whose key gets {@code keyTag} as its low 8 bits ({@code IBV_WR_BIND_MW}). */
    public SendRequest bindWindow(MemoryWindow window, int keyTag, WindowBinding binding) {
        this.window = window;
        this.keyTag = keyTag;
        this.binding = binding;
        return choose(Opcode.BIND_WINDOW);
    }

    /**
     * Cuts the entries into sends of {@code mss} bytes, each behind a copy of the header that the selected
     * {@link LsoRuleSet} edits ({@code IBV_WR_TSO}). The header, position to limit, is copied at post.
     */
    public SendRequest largeSend(ByteBuffer header, int mss) {
        this.lsoHeader = header;
        this.mss = mss;
        return choose(Opcode.LARGE_SEND);
    }

    /**
     * Holds later requests until a queue has produced {@code count} completions beyond its base, polled or not
     * ({@code IBV_EXP_WR_CQE_WAIT}). The base starts at 0; see {@link #advanceBase}.
     */
    public SendRequest waitFor(CompletionQueue queue, int count) {
        this.waitQueue = queue;
        this.count = count;
        return choose(Opcode.CQE_WAIT);
    }

    /**
     * Releases a managed send queue up to {@code count} requests beyond its base; 0 means all that are posted by now
     * ({@code IBV_EXP_WR_SEND_ENABLE}).
     */
    public SendRequest enableSends(QueuePair queuePair, int count) {
        this.enableQueuePair = queuePair;
        this.count = count;
        return choose(Opcode.SEND_ENABLE);
    }

    /** As {@link #enableSends}, for a managed receive queue ({@code IBV_EXP_WR_RECV_ENABLE}). */
    public SendRequest enableReceives(QueuePair queuePair, int count) {
        this.enableQueuePair = queuePair;
        this.count = count;
        return choose(Opcode.RECEIVE_ENABLE);
    }

    /**
     * Makes this wait or enable the last of a round: the named queue's base then grows by the largest count posted
     * against it in the round ({@code IBV_EXP_SEND_WAIT_EN_LAST}).
     */
    public SendRequest advanceBase() {
        return with(Field.ADVANCE_BASE);
    }

    /**
     * Adds 32 bits for the peer's {@link WorkCompletion#immediate completion} to a send or write. The write then <b>uses
     * up one of the peer's receives</b>, which completes once the data is in place. The value is a plain int here and
     * big-endian on the wire. It needs {@link Capability#SEND_WITH_IMM} or {@link Capability#WRITE_WITH_IMM}.
     */
    public SendRequest immediate(int immediate) {
        this.immediate = immediate;
        if (opcode == Opcode.SEND) {
            opcode = Opcode.SEND_WITH_IMM;
        } else if (opcode == Opcode.RDMA_WRITE) {
            opcode = Opcode.RDMA_WRITE_WITH_IMM;
        }
        return with(Field.IMMEDIATE);
    }

    /** Makes a send unbind the peer's type 2 window that has this key ({@code IBV_WR_SEND_WITH_INV}). */
    public SendRequest invalidate(int remoteKey) {
        invalidateKey = remoteKey;
        if (opcode == Opcode.SEND) {
            opcode = Opcode.SEND_WITH_INVALIDATE;
        }
        return with(Field.INVALIDATE);
    }

    /**
     * Makes a send or write carry the fold of its entries instead of the entries ({@code IBV_EXP_SEND_WITH_CALC}). Each
     * operand, and the result, is 16 bytes at a 16-byte aligned address: a <b>big-endian</b> 64-bit value, then the
     * location for MAXLOC (zero in other results).
     */
    public SendRequest calc(CalcOperation operation, CalcType type) {
        calcOperation = operation;
        calcType = type;
        return with(Field.CALC);
    }

    /** Sets the destination of a datagram ({@code wr.ud}). A Q_Key with its top bit set means the sender's own. */
    public SendRequest to(AddressHandle handle, int queuePairNumber, int queueKey) {
        destination(handle, queuePairNumber, queueKey);
        return with(Field.DATAGRAM_DESTINATION);
    }

    /** Sets the target of a DC request ({@code mlx5dv_wr_set_dc_addr}). */
    public SendRequest toTarget(AddressHandle handle, int targetNumber, long accessKey) {
        destination(handle, targetNumber, accessKey);
        return with(Field.DC_TARGET);
    }

    private void destination(AddressHandle handle, int number, long key) {
        addressHandle = handle;
        remoteQueuePair = number;
        destinationKey = key;
        fieldMask &= ~(Field.DATAGRAM_DESTINATION.bit() | Field.DC_TARGET.bit());
    }

    /** Names the shared receive queue that an XRC request goes to ({@code remote_srqn}). */
    public SendRequest remoteSrq(int number) {
        remoteSrq = number;
        return with(Field.REMOTE_SRQ);
    }

    /**
     * Makes an array the only entry of a send or write, as inline data: it is copied at post and need not be registered.
     * The queue pair needs room for it; see {@link QueuePairConfig#maxInlineData(int)}.
     */
    public SendRequest inline(byte[] data) {
        return clearSges().addInline(data, 0, data.length);
    }

    /** Makes a buffer, from its present position to its present limit, the only entry, as inline data. */
    public SendRequest inline(ByteBuffer data) {
        return clearSges().addInline(data);
    }

    /** Makes part of a region the only entry, as inline data. */
    public SendRequest inline(MemoryRegion region, long offset, long length) {
        sge(region, offset, length);
        hasInlineEntry = true;
        return this;
    }

    /**
     * Sets the flag {@code IBV_SEND_INLINE}, so that the entries added with {@code addSge} are copied at post. The key of
     * a raw address is then ignored, and the address must lie in exactly one region of the queue pair's domain.
     */
    public SendRequest inlined() {
        return inline(true);
    }

    /** Sets or clears {@link #inlined()}. */
    public SendRequest inline(boolean inline) {
        this.inline = inline;
        return this;
    }

    /** Appends part of an array, and makes the whole request inline. */
    public SendRequest addInline(byte[] data, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, data.length);
        hasInlineEntry = true;
        return append(data, offset, length, 0);
    }

    /** Appends a buffer, from its present position to its present limit, and makes the whole request inline. */
    public SendRequest addInline(ByteBuffer data) {
        hasInlineEntry = true;
        return append(data, data.position(), data.remaining(), 0);
    }

    /** Asks for a completion on success; a failure always has one ({@code IBV_SEND_SIGNALED}). */
    public SendRequest signaled() {
        return signaled(true);
    }

    /** Sets or clears {@link #signaled()}. */
    public SendRequest signaled(boolean signaled) {
        this.signaled = signaled;
        return this;
    }

    /** Wakes a peer that waits for solicited completions only ({@code IBV_SEND_SOLICITED}). */
    public SendRequest solicited() {
        return solicited(true);
    }

    /** Sets or clears {@link #solicited()}. */
    public SendRequest solicited(boolean solicited) {
        this.solicited = solicited;
        return this;
    }

    /** Starts this request only after earlier reads and atomics have finished ({@code IBV_SEND_FENCE}). */
    public SendRequest fenced() {
        return fenced(true);
    }

    /** Sets or clears {@link #fenced()}. */
    public SendRequest fenced(boolean fenced) {
        this.fenced = fenced;
        return this;
    }

    @Override
    public String toString() {
        return (opcode == null ? "request" : opcode.name()) + " " + id();
    }
}
