package io.softverbs.api;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link SendRequest} holds, as a provider reads it. Applications seldom need these methods. A value means
 * something only if the {@link #opcode} uses it, or if the request {@link #has} its field.
 */
public abstract sealed class SendFields extends WorkRequest<SendRequest> permits SendRequest {
    @Nullable
    Opcode opcode;

    int fieldMask;
    boolean signaled;
    boolean solicited;
    boolean fenced;
    boolean inline;
    int immediate;
    int invalidateKey;
    long remoteAddress;
    int remoteKey;
    long compareOrAdd;
    long swap;

    @Nullable
    AddressHandle addressHandle;

    int remoteQueuePair;
    long destinationKey;
    int remoteSrq;

    @Nullable
    MemoryWindow window;

    @Nullable
    WindowBinding binding;

    int keyTag;

    @Nullable
    ByteBuffer lsoHeader;

    int mss;

    @Nullable
    CompletionQueue waitQueue;

    @Nullable
    QueuePair enableQueuePair;

    int count;

    @Nullable
    CalcOperation calcOperation;

    @Nullable
    CalcType calcType;

    SendFields() {}

    /** Returns the operation, or null if none was chosen. */
    public final @Nullable Opcode opcode() {
        return opcode;
    }

    /** Returns the {@link SendRequest.Field#bit bits} of the optional fields that are present. */
    public final int fieldMask() {
        return fieldMask;
    }

    /** Returns whether an optional field is present. */
    public final boolean has(SendRequest.Field field) {
        return (fieldMask & field.bit()) != 0;
    }

    /** Returns whether success gives a completion. */
    public final boolean isSignaled() {
        return signaled;
    }

    /** Returns whether the peer's completion is solicited. */
    public final boolean isSolicited() {
        return solicited;
    }

    /** Returns whether the request waits for earlier reads and atomics. */
    public final boolean isFenced() {
        return fenced;
    }

    /** Returns whether the data is copied at post. */
    public final boolean isInline() {
        return inline || hasInlineEntry;
    }

    /** Returns the immediate. */
    public final int immediate() {
        return immediate;
    }

    /** Returns the remote SRQ number. */
    public final int remoteSrq() {
        return remoteSrq;
    }

    /** Returns the remote address of a write, read or atomic. */
    public final long remoteAddress() {
        return remoteAddress;
    }

    /** Returns the remote key of a write, read or atomic. */
    public final int remoteKey() {
        return remoteKey;
    }

    /** Returns what an atomic compares with or adds ({@code compare_add}). */
    public final long compareOrAdd() {
        return compareOrAdd;
    }

    /** Returns what a compare-and-swap stores. */
    public final long swap() {
        return swap;
    }

    /** Returns the key to invalidate, here or at the peer. */
    public final int invalidateKey() {
        return invalidateKey;
    }

    /** Returns the way to a datagram's destination or a DC target. */
    public final @Nullable AddressHandle addressHandle() {
        return addressHandle;
    }

    /** Returns the number of a datagram's destination or a DC target. */
    public final int remoteQueuePair() {
        return remoteQueuePair;
    }

    /** Returns the Q_Key of a datagram, or the access key of a DC target. */
    public final long destinationKey() {
        return destinationKey;
    }

    /** Returns the window of a bind. */
    public final @Nullable MemoryWindow window() {
        return window;
    }

    /** Returns what a bind gives access to. */
    public final @Nullable WindowBinding binding() {
        return binding;
    }

    /** Returns the low 8 bits of a bind's key. */
    public final int keyTag() {
        return keyTag;
    }

    /** Returns the header of a large send. */
    public final @Nullable ByteBuffer lsoHeader() {
        return lsoHeader;
    }

    /** Returns the payload bytes in each segment of a large send. */
    public final int mss() {
        return mss;
    }

    /** Returns the queue that a wait watches. */
    public final @Nullable CompletionQueue waitQueue() {
        return waitQueue;
    }

    /** Returns the queue pair that an enable releases. */
    public final @Nullable QueuePair enableQueuePair() {
        return enableQueuePair;
    }

    /** Returns the count of a wait or enable. */
    public final int count() {
        return count;
    }

    /** Returns the calc operation. */
    public final @Nullable CalcOperation calcOperation() {
        return calcOperation;
    }

    /** Returns the type of the calc operands. */
    public final @Nullable CalcType calcType() {
        return calcType;
    }
}
