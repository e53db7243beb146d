package io.softverbs.api;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of one request ({@code ibv_wc}). Polling overwrites it. After a failure only the id, status, queue pair
 * number, explanation and vendor error mean anything.
 */
public final class WorkCompletion {
    /** {@code IBV_WC_GRH}, in {@link #flags}. */
    public static final int FLAG_GRH = 1;
    /** {@code IBV_WC_WITH_IMM}, in {@link #flags}. */
    public static final int FLAG_IMMEDIATE = 2;
    /** {@code IBV_WC_WITH_INV}, in {@link #flags}. */
    public static final int FLAG_INVALIDATED = 8;

    private static final String EMPTY = "this completion is empty: no poll has filled it";
    private static final CompletionStatus[] STATUSES = CompletionStatus.values();
    private static final CompletionOpcode[] OPCODES = CompletionOpcode.values();

    private long id;
    private int queuePairNumber;
    // Ordinals, because storing a reference costs a garbage collector barrier on every poll.
    private int status = CompletionStatus.GENERAL_ERR.ordinal();
    private int opcode;
    private @Nullable String explanation = EMPTY;
    private long byteLength;
    private int flags;
    private int immediateOrKey;
    private int sourceQueuePair;
    private int sourceLid;
    private long timestampNanos;
    private int vendorError;

    // It is set and used only after a failure.
    private @Nullable Consumer<String> undefinedFieldObserver;

    /** Creates an empty completion to poll into. Until a poll fills it, it is a GENERAL_ERR that says so. */
    public WorkCompletion() {}

    /** Returns an array of that many empty completions. */
    public static WorkCompletion[] array(int length) {
        WorkCompletion[] batch = new WorkCompletion[length];
        for (int i = 0; i < length; i++) {
            batch[i] = new WorkCompletion();
        }
        return batch;
    }

    /** Returns the request's id ({@code wr_id}). */
    public long id() {
        return id;
    }

    /** Returns how the request ended. */
    public CompletionStatus status() {
        return STATUSES[status];
    }

    /** Returns whether the status is SUCCESS. */
    public boolean isSuccess() {
        return status == 0;
    }

    /** Returns this completion if it is a success, and otherwise throws {@link RequestFailedException}. */
    public WorkCompletion orThrow() {
        if (!isSuccess()) {
            throw new RequestFailedException(this);
        }
        return this;
    }

    /** Returns why the request failed, as a sentence; empty after success. */
    public String explanation() {
        return explanation == null ? "" : explanation;
    }

    /** Returns a real adapter's own code for a failure, which its vendor can look up; else 0 ({@code vendor_err}). */
    public int vendorError() {
        return vendorError;
    }

    /** Returns the number of the local queue pair ({@code qp_num}). */
    public int queuePairNumber() {
        return queuePairNumber;
    }

    /** Returns what was done. */
    public CompletionOpcode opcode() {
        noteRead("opcode()");
        return OPCODES[opcode];
    }

    /**
     * Returns the bytes received, read or fetched; a datagram counts 40 more. The receive of a write with an immediate
     * reports the length of that write. At the sender, sends and writes report 0.
     */
    public long byteLength() {
        noteRead("byteLength()");
        return byteLength;
    }

    /** Returns the {@code FLAG_} bits ({@code wc_flags}). */
    public int flags() {
        noteRead("flags()");
        return flags;
    }

    /** Returns whether the message had an immediate. */
    public boolean hasImmediate() {
        noteRead("the immediate");
        return (flags & FLAG_IMMEDIATE) != 0;
    }

    /** Returns the immediate that was received, as the sender gave it, or 0 if there was none. */
    public int immediate() {
        return hasImmediate() ? immediateOrKey : 0;
    }

    /** Returns whether the message invalidated a local window. */
    public boolean hasInvalidatedKey() {
        noteRead("the invalidated key");
        return (flags & FLAG_INVALIDATED) != 0;
    }

    /** Returns the key that the message invalidated ({@code invalidated_rkey}). */
    public int invalidatedKey() {
        return hasInvalidatedKey() ? immediateOrKey : 0;
    }

    /** Returns whether the buffer starts with a 40-byte routing header. */
    public boolean hasGrh() {
        noteRead("the GRH flag");
        return (flags & FLAG_GRH) != 0;
    }

    /** Returns the sender's queue pair on UD and DC, and the number of the receiving SRQ on XRC ({@code src_qp}). */
    public int sourceQueuePair() {
        noteRead("sourceQueuePair()");
        return sourceQueuePair;
    }

    /** Returns the LID of a datagram's sender ({@code slid}). */
    public int sourceLid() {
        noteRead("sourceLid()");
        return sourceLid;
    }

    /** Returns {@link Device#clockNanos} at completion if the queue was created with timestamps, else 0. */
    public long timestampNanos() {
        noteRead("timestampNanos()");
        return timestampNanos;
    }

    /** Returns a copy that the next poll leaves alone. */
    public WorkCompletion copy() {
        WorkCompletion copy = new WorkCompletion();
        copy.setOutcome(id, queuePairNumber, status(), explanation, timestampNanos);
        copy.setDetails(OPCODES[opcode], byteLength, flags, immediateOrKey, sourceQueuePair, sourceLid);
        copy.vendorError = vendorError;
        copy.undefinedFieldObserver = undefinedFieldObserver;
        return copy;
    }

    /** For providers: sets what every completion has. */
    public void setOutcome(
            long id, int queuePairNumber, CompletionStatus status, @Nullable String explanation, long timestampNanos) {
        this.id = id;
        this.queuePairNumber = queuePairNumber;
        this.status = status.ordinal();
        this.explanation = explanation;
        this.timestampNanos = timestampNanos;
        vendorError = 0;
        if (status != CompletionStatus.SUCCESS) {
            undefinedFieldObserver = null;
        }
    }

    /** For providers: after {@link #setOutcome} of a failure, has each read of a field that means nothing told by name. */
    public void setUndefinedFieldObserver(Consumer<String> observer) {
        undefinedFieldObserver = observer;
    }

    private void noteRead(String field) {
        if (status != 0 && undefinedFieldObserver != null) {
            undefinedFieldObserver.accept(field);
        }
    }

    /** For providers: sets {@link #vendorError}, after {@link #setOutcome}. */
    public void setVendorError(int vendorError) {
        this.vendorError = vendorError;
    }

    /** For providers: sets what a successful completion has. */
    public void setDetails(
            CompletionOpcode opcode,
            long byteLength,
            int flags,
            int immediateOrKey,
            int sourceQueuePair,
            int sourceLid) {
        this.opcode = opcode.ordinal();
        this.byteLength = byteLength;
        this.flags = flags;
        this.immediateOrKey = immediateOrKey;
        this.sourceQueuePair = sourceQueuePair;
        this.sourceLid = sourceLid;
    }

    @Override
    public String toString() {
        if (EMPTY.equals(explanation)) {
            return EMPTY;
        }
        String request = "request " + id + " on QP 0x" + Integer.toHexString(queuePairNumber) + ": ";
        if (!isSuccess()) {
            return request + status() + ": " + explanation;
        }
        return request
                + opcode()
                + (byteLength > 0 ? ", " + byteLength + " bytes" : "")
                + (hasImmediate() ? ", immediate 0x" + Integer.toHexString(immediateOrKey) : "");
    }
}
