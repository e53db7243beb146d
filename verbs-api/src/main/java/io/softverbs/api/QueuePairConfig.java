package io.softverbs.api;

import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How to create a queue pair ({@code ibv_qp_init_attr_ex}). It is read once, at creation. By default each queue holds
 * 128 requests of one entry, and no inline data is asked for.
 */
public final class QueuePairConfig {
    /** Ways in which a queue pair can differ from the usual ({@code sq_sig_all}, {@code ibv_exp_qp_create_flags}). */
    public enum Flag {
        /** Every send request gives a completion, signaled or not. */
        SIGNAL_ALL,
        /** Waits, enables and calc can be posted. */
        CROSS_CHANNEL,
        /** Posted sends stay inactive until enabled. */
        MANAGED_SEND,
        /** Posted receives count as absent until enabled. */
        MANAGED_RECEIVE,
        /** A send slot returns with no poll, once the device is done with it ({@link Capability#IGNORE_OVERFLOW}). */
        IGNORE_SEND_OVERFLOW,
        /** A receive slot returns with no poll, once the device is done with it ({@link Capability#IGNORE_OVERFLOW}). */
        IGNORE_RECEIVE_OVERFLOW
    }

    private final QueuePairType type;
    private @Nullable CompletionQueue sendCq;
    private @Nullable CompletionQueue receiveCq;
    private @Nullable SharedReceiveQueue sharedReceiveQueue;
    private int maxSendRequests = 128;
    private int maxReceiveRequests = 128;
    private int maxSendSges = 1;
    private int maxReceiveSges = 1;
    private int maxInlineData;
    private int maxLsoHeader;
    private long accessKey;
    private Set<Opcode> operations = Set.of();
    private final Set<Flag> flags = EnumSet.noneOf(Flag.class);

    private QueuePairConfig(QueuePairType type) {
        this.type = type;
    }

    /** Starts a config that has no completion queues yet. */
    public static QueuePairConfig of(QueuePairType type) {
        return new QueuePairConfig(type);
    }

    /** Starts a config for RC, with one completion queue for both directions. */
    public static QueuePairConfig reliable(CompletionQueue cq) {
        return of(QueuePairType.RC).sendCq(cq).receiveCq(cq);
    }

    /** Starts a config for UC, with one completion queue for both directions. */
    public static QueuePairConfig unreliable(CompletionQueue cq) {
        return of(QueuePairType.UC).sendCq(cq).receiveCq(cq);
    }

    /** Starts a config for UD, with one completion queue for both directions. */
    public static QueuePairConfig datagram(CompletionQueue cq) {
        return of(QueuePairType.UD).sendCq(cq).receiveCq(cq);
    }

    /** Starts a config for the sending half of XRC. */
    public static QueuePairConfig xrcSend(CompletionQueue cq) {
        return of(QueuePairType.XRC_SEND).sendCq(cq);
    }

    /** Starts a config for a DC initiator. */
    public static QueuePairConfig dcInitiator(CompletionQueue cq) {
        return of(QueuePairType.DC_INITIATOR).sendCq(cq);
    }

    /** Starts a config for a DC target, which serves the initiators that give this key. */
    public static QueuePairConfig dcTarget(CompletionQueue cq, SharedReceiveQueue srq, long accessKey) {
        return of(QueuePairType.DC_TARGET).receiveCq(cq).sharedReceiveQueue(srq).accessKey(accessKey);
    }

    /** Returns the type. */
    public QueuePairType type() {
        return type;
    }

    /** Sets where sends complete. */
    public QueuePairConfig sendCq(CompletionQueue sendCq) {
        this.sendCq = sendCq;
        return this;
    }

    /** Returns where sends complete. */
    public @Nullable CompletionQueue sendCq() {
        return sendCq;
    }

    /** Sets where receives complete. */
    public QueuePairConfig receiveCq(CompletionQueue receiveCq) {
        this.receiveCq = receiveCq;
        return this;
    }

    /** Returns where receives complete. */
    public @Nullable CompletionQueue receiveCq() {
        return receiveCq;
    }

    /** Takes receives from a shared queue; the receive sizes are then ignored. */
    public QueuePairConfig sharedReceiveQueue(SharedReceiveQueue sharedReceiveQueue) {
        this.sharedReceiveQueue = sharedReceiveQueue;
        return this;
    }

    /** Returns the shared receive queue. */
    public @Nullable SharedReceiveQueue sharedReceiveQueue() {
        return sharedReceiveQueue;
    }

    /** Sets how many requests the send queue holds ({@code max_send_wr}). */
    public QueuePairConfig maxSendRequests(int maxSendRequests) {
        this.maxSendRequests = maxSendRequests;
        return this;
    }

    /** Returns the send requests asked for. */
    public int maxSendRequests() {
        return maxSendRequests;
    }

    /** Sets how many requests the receive queue holds ({@code max_recv_wr}). */
    public QueuePairConfig maxReceiveRequests(int maxReceiveRequests) {
        this.maxReceiveRequests = maxReceiveRequests;
        return this;
    }

    /** Returns the receive requests asked for. */
    public int maxReceiveRequests() {
        return maxReceiveRequests;
    }

    /** Sets how many entries a send request may have ({@code max_send_sge}). */
    public QueuePairConfig maxSendSges(int maxSendSges) {
        this.maxSendSges = maxSendSges;
        return this;
    }

    /** Returns the send entries asked for. */
    public int maxSendSges() {
        return maxSendSges;
    }

    /** Sets how many entries a receive may have ({@code max_recv_sge}). */
    public QueuePairConfig maxReceiveSges(int maxReceiveSges) {
        this.maxReceiveSges = maxReceiveSges;
        return this;
    }

    /** Returns the receive entries asked for. */
    public int maxReceiveSges() {
        return maxReceiveSges;
    }

    /** Sets how many bytes a request may carry inline ({@code max_inline_data}), up to {@link Limit#MAX_INLINE_DATA}. */
    public QueuePairConfig maxInlineData(int maxInlineData) {
        this.maxInlineData = maxInlineData;
        return this;
    }

    /** Returns the inline bytes asked for. */
    public int maxInlineData() {
        return maxInlineData;
    }

    /** Makes room for large sends with a header of that many bytes ({@code max_tso_header}). */
    public QueuePairConfig maxLsoHeader(int maxLsoHeader) {
        this.maxLsoHeader = maxLsoHeader;
        return this;
    }

    /** Returns the header bytes asked for. */
    public int maxLsoHeader() {
        return maxLsoHeader;
    }

    /** Sets the key of a DC target ({@code dct_access_key}). */
    public QueuePairConfig accessKey(long accessKey) {
        this.accessKey = accessKey;
        return this;
    }

    /** Returns the key of a DC target. */
    public long accessKey() {
        return accessKey;
    }

    /** Names the only operations that will be posted, which can make room for more data ({@code send_ops_flags}). */
    public QueuePairConfig operations(Opcode first, Opcode... rest) {
        operations = Collections.unmodifiableSet(EnumSet.of(first, rest));
        return this;
    }

    /** Returns the operations that were named; none means all. */
    public Set<Opcode> operations() {
        return operations;
    }

    /** Adds flags. */
    public QueuePairConfig with(Flag... added) {
        Collections.addAll(flags, added);
        return this;
    }

    /** Returns whether a flag is set. */
    public boolean has(Flag flag) {
        return flags.contains(flag);
    }

    /** Returns an independent copy. */
    public QueuePairConfig copy() {
        QueuePairConfig copy = new QueuePairConfig(type);
        copy.sendCq = sendCq;
        copy.receiveCq = receiveCq;
        copy.sharedReceiveQueue = sharedReceiveQueue;
        copy.maxSendRequests = maxSendRequests;
        copy.maxReceiveRequests = maxReceiveRequests;
        copy.maxSendSges = maxSendSges;
        copy.maxReceiveSges = maxReceiveSges;
        copy.maxInlineData = maxInlineData;
        copy.maxLsoHeader = maxLsoHeader;
        copy.accessKey = accessKey;
        copy.operations = operations;
        copy.flags.addAll(flags);
        return copy;
    }
}
