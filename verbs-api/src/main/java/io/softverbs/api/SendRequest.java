package io.softverbs.api;

import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Work for a send queue ({@code ibv_send_wr}). It reads as a sentence: id, operation, data, flags.
 *
 * <pre>{@code
 * qp.postSend(new SendRequest().id(7).write(address, rkey).immediate(42).sge(region, 0, 4096).signaled());
 * }</pre>
 *
 * <p>Choosing an operation clears the fields of the previous one (immediate, invalidation, calc and so on), so choose
 * it first. The id, entries, flags, destination and chain stay. A field that does not belong to the operation or to the
 * queue pair's type is refused at post.
 */
public final class SendRequest extends WorkRequest<SendRequest> {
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

        /** Returns this field's bit in {@link SendRequest#fieldMask}. */
        public int bit() {
            return 1 << ordinal();
        }
    }

    /** The queue pair number that addresses every member of a multicast group. */
    public static final int MULTICAST_QUEUE_PAIR = 0xFFFFFF;

    private static final int DESTINATION_FIELDS =
            Field.DATAGRAM_DESTINATION.bit() | Field.DC_TARGET.bit() | Field.REMOTE_SRQ.bit();

    private @Nullable Opcode opcode;
    private int fieldMask;
    private boolean signaled;
    private boolean solicited;
    private boolean fenced;
    private boolean inline;
    private int immediate;
    private int invalidateKey;
    private long remoteAddress;
    private int remoteKey;
    private long compareOrAdd;
    private long swap;
    private @Nullable AddressHandle addressHandle;
    private int remoteQueuePair;
    private long destinationKey;
    private int remoteSrq;
    private @Nullable MemoryWindow window;
    private @Nullable WindowBinding binding;
    private int keyTag;
    private @Nullable ByteBuffer lsoHeader;
    private int mss;
    private @Nullable CompletionQueue waitQueue;
    private @Nullable QueuePair enableQueuePair;
    private int count;
    private @Nullable CalcOperation calcOperation;
    private @Nullable CalcType calcType;

    /** Creates a request with no operation, entries or flags. */
    public SendRequest() {}

    @Override
    SendRequest self() {
        return this;
    }

    private SendRequest choose(Opcode chosen) {
        opcode = chosen;
        fieldMask &= DESTINATION_FIELDS;
        return this;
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

    /** Sends the entries into the peer's next receive ({@code IBV_WR_SEND}). */
    public SendRequest send() {
        return choose(Opcode.SEND);
    }

    /** Writes the entries to the peer's memory ({@code IBV_WR_RDMA_WRITE}). */
    public SendRequest write(long remoteAddress, int remoteKey) {
        return chooseRemote(Opcode.RDMA_WRITE, remoteAddress, remoteKey);
    }

    /** Fills the entries from the peer's memory ({@code IBV_WR_RDMA_READ}). */
    public SendRequest read(long remoteAddress, int remoteKey) {
        return chooseRemote(Opcode.RDMA_READ, remoteAddress, remoteKey);
    }

    /**
     * Stores {@code swap} in an aligned remote word if it holds {@code compare} ({@code IBV_WR_ATOMIC_CMP_AND_SWP}).
     * The old value lands in the one 8-byte entry. Both words are in their machine's <b>native byte order</b>.
     */
    public SendRequest compareAndSwap(long remoteAddress, int remoteKey, long compare, long swap) {
        this.compareOrAdd = compare;
        this.swap = swap;
        return chooseRemote(Opcode.COMPARE_AND_SWAP, remoteAddress, remoteKey);
    }

    /**
     * Adds to an aligned remote word ({@code IBV_WR_ATOMIC_FETCH_AND_ADD}). The old value lands in the one 8-byte
     * entry. Both words are in their machine's <b>native byte order</b>.
     */
    public SendRequest fetchAndAdd(long remoteAddress, int remoteKey, long add) {
        this.compareOrAdd = add;
        return chooseRemote(Opcode.FETCH_AND_ADD, remoteAddress, remoteKey);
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

    /** Adds an immediate to a send or write. It is a plain int here and big-endian on the wire. */
    public SendRequest immediate(int immediate) {
        this.immediate = immediate;
        if (opcode == Opcode.SEND) {
            opcode = Opcode.SEND_WITH_IMM;
        } else if (opcode == Opcode.RDMA_WRITE) {
            opcode = Opcode.RDMA_WRITE_WITH_IMM;
        }
        return with(Field.IMMEDIATE);
    }

    /** Returns the immediate. */
    public int immediate() {
        return immediate;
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

    /** Returns the remote SRQ number. */
    public int remoteSrq() {
        return remoteSrq;
    }

    /** Removes what {@link #to}, {@link #toTarget} and {@link #remoteSrq(int)} set. */
    public SendRequest clearDestination() {
        fieldMask &= ~DESTINATION_FIELDS;
        addressHandle = null;
        return this;
    }

    /** Makes an array the only entry, as inline data: it is copied at post and need not be registered. */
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
     * Sets {@code IBV_SEND_INLINE} for entries added with {@code addSge}. The key of a raw address is then ignored, and
     * the address must lie in exactly one region of the queue pair's domain.
     */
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

    /** Returns the operation, or null if none was chosen. */
    public @Nullable Opcode opcode() {
        return opcode;
    }

    /** Returns the {@link Field#bit bits} of the optional fields that are present. */
    public int fieldMask() {
        return fieldMask;
    }

    /** Returns whether an optional field is present. */
    public boolean has(Field field) {
        return (fieldMask & field.bit()) != 0;
    }

    /** Returns whether success gives a completion. */
    public boolean isSignaled() {
        return signaled;
    }

    /** Returns whether the peer's completion is solicited. */
    public boolean isSolicited() {
        return solicited;
    }

    /** Returns whether the request waits for earlier reads and atomics. */
    public boolean isFenced() {
        return fenced;
    }

    /** Returns whether the data is copied at post. */
    public boolean isInline() {
        return inline || hasInlineEntry;
    }

    /** Returns the remote address of a write, read or atomic. */
    public long remoteAddress() {
        return remoteAddress;
    }

    /** Returns the remote key of a write, read or atomic. */
    public int remoteKey() {
        return remoteKey;
    }

    /** Returns what an atomic compares with or adds ({@code compare_add}). */
    public long compareOrAdd() {
        return compareOrAdd;
    }

    /** Returns what a compare-and-swap stores. */
    public long swap() {
        return swap;
    }

    /** Returns the key to invalidate, here or at the peer. */
    public int invalidateKey() {
        return invalidateKey;
    }

    /** Returns the way to a datagram's destination or a DC target. */
    public @Nullable AddressHandle addressHandle() {
        return addressHandle;
    }

    /** Returns the number of a datagram's destination or a DC target. */
    public int remoteQueuePair() {
        return remoteQueuePair;
    }

    /** Returns the Q_Key of a datagram, or the access key of a DC target. */
    public long destinationKey() {
        return destinationKey;
    }

    /** Returns the window of a bind. */
    public @Nullable MemoryWindow window() {
        return window;
    }

    /** Returns what a bind gives access to. */
    public @Nullable WindowBinding binding() {
        return binding;
    }

    /** Returns the low 8 bits of a bind's key. */
    public int keyTag() {
        return keyTag;
    }

    /** Returns the header of a large send. */
    public @Nullable ByteBuffer lsoHeader() {
        return lsoHeader;
    }

    /** Returns the payload bytes in each segment of a large send. */
    public int mss() {
        return mss;
    }

    /** Returns the queue that a wait watches. */
    public @Nullable CompletionQueue waitQueue() {
        return waitQueue;
    }

    /** Returns the queue pair that an enable releases. */
    public @Nullable QueuePair enableQueuePair() {
        return enableQueuePair;
    }

    /** Returns the count of a wait or enable. */
    public int count() {
        return count;
    }

    /** Returns the calc operation. */
    public @Nullable CalcOperation calcOperation() {
        return calcOperation;
    }

    /** Returns the type of the calc operands. */
    public @Nullable CalcType calcType() {
        return calcType;
    }

    @Override
    public String toString() {
        return (opcode == null ? "request" : opcode.name()) + " " + id();
    }
}
