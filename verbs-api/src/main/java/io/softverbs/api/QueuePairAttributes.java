package io.softverbs.api;

import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * The attributes of a queue pair ({@code ibv_qp_attr}). Each setter also sets its bit of the attribute mask. Reading an
 * attribute that is not set gives 0, false or no rights, and where there is no such value, EINVAL.
 */
public final class QueuePairAttributes {
    /** The bits of the mask ({@code ibv_qp_attr_mask}). */
    public enum Field {
        /** {@link QueuePairAttributes#state()}. */
        STATE(0),
        /** {@link QueuePairAttributes#currentState()}. */
        CUR_STATE(1),
        /** {@link QueuePairAttributes#notifyWhenDrained()}. */
        EN_SQD_ASYNC_NOTIFY(2),
        /** {@link QueuePairAttributes#access()}. */
        ACCESS_FLAGS(3),
        /** {@link QueuePairAttributes#partitionKeyIndex()}. */
        PKEY_INDEX(4),
        /** {@link QueuePairAttributes#port()}. */
        PORT(5),
        /** {@link QueuePairAttributes#queueKey()}. */
        QKEY(6),
        /** {@link QueuePairAttributes#addressVector()}. */
        AV(7),
        /** {@link QueuePairAttributes#pathMtu()}. */
        PATH_MTU(8),
        /** {@link QueuePairAttributes#timeout()}. */
        TIMEOUT(9),
        /** {@link QueuePairAttributes#retryCount()}. */
        RETRY_CNT(10),
        /** {@link QueuePairAttributes#rnrRetry()}. */
        RNR_RETRY(11),
        /** {@link QueuePairAttributes#receivePsn()}. */
        RQ_PSN(12),
        /** {@link QueuePairAttributes#initiatorDepth()}. */
        MAX_QP_RD_ATOMIC(13),
        /** {@link QueuePairAttributes#alternatePath()}. */
        ALT_PATH(14),
        /** {@link QueuePairAttributes#minRnrTimer()}. */
        MIN_RNR_TIMER(15),
        /** {@link QueuePairAttributes#sendPsn()}. */
        SQ_PSN(16),
        /** {@link QueuePairAttributes#responderResources()}. */
        MAX_DEST_RD_ATOMIC(17),
        /** {@link QueuePairAttributes#remoteQueuePair()}. */
        DEST_QPN(20);

        private final int bit;

        Field(int bit) {
            this.bit = bit;
        }

        /** Returns the value of the C constant. */
        public int value() {
            return 1 << bit;
        }
    }

    private final Map<Field, Object> values = new EnumMap<>(Field.class);

    /** Creates attributes with an empty mask. */
    public QueuePairAttributes() {}

    /** Returns the fields that are set. */
    public Set<Field> mask() {
        return Collections.unmodifiableSet(values.keySet());
    }

    /** Returns whether a field is set. */
    public boolean has(Field field) {
        return values.containsKey(field);
    }

    /** Takes a field out of the mask. */
    public QueuePairAttributes clear(Field field) {
        values.remove(field);
        return this;
    }

    /** Sets every field that is set in {@code other}. */
    public QueuePairAttributes setAll(QueuePairAttributes other) {
        values.putAll(other.values);
        return this;
    }

    /** Sets the state to move to ({@code qp_state}). */
    public QueuePairAttributes state(QueuePairState state) {
        return set(Field.STATE, state);
    }

    /** Returns {@code qp_state}. */
    public QueuePairState state() {
        return (QueuePairState) required(Field.STATE);
    }

    /** Sets the state that the caller takes it to be in ({@code cur_qp_state}). */
    public QueuePairAttributes currentState(QueuePairState currentState) {
        return set(Field.CUR_STATE, currentState);
    }

    /** Returns {@code cur_qp_state}. */
    public QueuePairState currentState() {
        return (QueuePairState) required(Field.CUR_STATE);
    }

    /** Sets whether a move to SQD ends in an SQ_DRAINED event ({@code en_sqd_async_notify}). */
    public QueuePairAttributes notifyWhenDrained(boolean notifyWhenDrained) {
        return set(Field.EN_SQD_ASYNC_NOTIFY, notifyWhenDrained);
    }

    /** Returns {@code en_sqd_async_notify}. */
    public boolean notifyWhenDrained() {
        return (Boolean) values.getOrDefault(Field.EN_SQD_ASYNC_NOTIFY, false);
    }

    /** Sets what peers may do through this queue pair ({@code qp_access_flags}). */
    public QueuePairAttributes access(Set<Access> access) {
        return set(Field.ACCESS_FLAGS, Set.copyOf(access));
    }

    /** Returns what peers may do through this queue pair. */
    @SuppressWarnings("unchecked") // only the setter above stores this field
    public Set<Access> access() {
        return (Set<Access>) values.getOrDefault(Field.ACCESS_FLAGS, Set.of());
    }

    /** Sets the index of the partition key, which is 0 ({@code pkey_index}). */
    public QueuePairAttributes partitionKeyIndex(int partitionKeyIndex) {
        return set(Field.PKEY_INDEX, partitionKeyIndex);
    }

    /** Returns {@code pkey_index}. */
    public int partitionKeyIndex() {
        return (Integer) values.getOrDefault(Field.PKEY_INDEX, 0);
    }

    /** Sets the port number, which is 1 ({@code port_num}). */
    public QueuePairAttributes port(int port) {
        return set(Field.PORT, port);
    }

    /** Returns {@code port_num}. */
    public int port() {
        return (Integer) values.getOrDefault(Field.PORT, 0);
    }

    /** Sets the key that incoming datagrams must carry ({@code qkey}). */
    public QueuePairAttributes queueKey(int queueKey) {
        return set(Field.QKEY, queueKey);
    }

    /** Returns {@code qkey}. */
    public int queueKey() {
        return (Integer) values.getOrDefault(Field.QKEY, 0);
    }

    /** Sets the way to the peer ({@code ah_attr}). */
    public QueuePairAttributes addressVector(AddressVector addressVector) {
        return set(Field.AV, addressVector);
    }

    /** Returns {@code ah_attr}. */
    public AddressVector addressVector() {
        return (AddressVector) required(Field.AV);
    }

    /** Sets the packet size, on which both ends must agree ({@code path_mtu}). */
    public QueuePairAttributes pathMtu(Mtu pathMtu) {
        return set(Field.PATH_MTU, pathMtu);
    }

    /** Returns {@code path_mtu}. */
    public Mtu pathMtu() {
        return (Mtu) required(Field.PATH_MTU);
    }

    /** Sets the wait for an acknowledgement: 4.096 microseconds times 2 to this power, or 0 for ever ({@code timeout}). */
    public QueuePairAttributes timeout(int timeout) {
        return set(Field.TIMEOUT, timeout);
    }

    /**
     * Sets the shortest {@link #timeout(int)} that is at least this long.
     *
     * @throws VerbsException EINVAL unless the wait is positive and at most 8,796 seconds
     */
    public QueuePairAttributes timeout(Duration wait) {
        return timeout(TimerCodes.ofAckTimeout(wait));
    }

    /** Returns {@code timeout}. */
    public int timeout() {
        return (Integer) values.getOrDefault(Field.TIMEOUT, 0);
    }

    /** Sets how often to resend without an answer, 0 to 7 ({@code retry_cnt}). */
    public QueuePairAttributes retryCount(int retryCount) {
        return set(Field.RETRY_CNT, retryCount);
    }

    /** Returns {@code retry_cnt}. */
    public int retryCount() {
        return (Integer) values.getOrDefault(Field.RETRY_CNT, 0);
    }

    /** Sets how often to resend to a peer that has no receive, 0 to 6, or 7 for ever ({@code rnr_retry}). */
    public QueuePairAttributes rnrRetry(int rnrRetry) {
        return set(Field.RNR_RETRY, rnrRetry);
    }

    /** Returns {@code rnr_retry}. */
    public int rnrRetry() {
        return (Integer) values.getOrDefault(Field.RNR_RETRY, 0);
    }

    /** Sets the first packet sequence number to expect ({@code rq_psn}). */
    public QueuePairAttributes receivePsn(int receivePsn) {
        return set(Field.RQ_PSN, receivePsn);
    }

    /** Returns {@code rq_psn}. */
    public int receivePsn() {
        return (Integer) values.getOrDefault(Field.RQ_PSN, 0);
    }

    /** Sets how many reads and atomics may be outstanding ({@code max_rd_atomic}). */
    public QueuePairAttributes initiatorDepth(int initiatorDepth) {
        return set(Field.MAX_QP_RD_ATOMIC, initiatorDepth);
    }

    /** Returns {@code max_rd_atomic}. */
    public int initiatorDepth() {
        return (Integer) values.getOrDefault(Field.MAX_QP_RD_ATOMIC, 0);
    }

    /** Sets a second way to the peer, which RoCE and iWARP refuse ({@code alt_ah_attr}). */
    public QueuePairAttributes alternatePath(AddressVector alternatePath) {
        return set(Field.ALT_PATH, alternatePath);
    }

    /** Returns {@code alt_ah_attr}. */
    public AddressVector alternatePath() {
        return (AddressVector) required(Field.ALT_PATH);
    }

    /** Sets how long peers wait when no receive is posted: 1 (0.01 ms) to 31 (492 ms), or 0 (655 ms) ({@code min_rnr_timer}). */
    public QueuePairAttributes minRnrTimer(int minRnrTimer) {
        return set(Field.MIN_RNR_TIMER, minRnrTimer);
    }

    /**
     * Sets the shortest {@link #minRnrTimer(int)} that is at least this long.
     *
     * @throws VerbsException EINVAL unless the wait is positive and at most 655.36 ms
     */
    public QueuePairAttributes minRnrTimer(Duration wait) {
        return minRnrTimer(TimerCodes.ofRnrWait(wait));
    }

    /** Returns {@code min_rnr_timer}. */
    public int minRnrTimer() {
        return (Integer) values.getOrDefault(Field.MIN_RNR_TIMER, 0);
    }

    /** Sets the first packet sequence number to send ({@code sq_psn}). */
    public QueuePairAttributes sendPsn(int sendPsn) {
        return set(Field.SQ_PSN, sendPsn);
    }

    /** Returns {@code sq_psn}. */
    public int sendPsn() {
        return (Integer) values.getOrDefault(Field.SQ_PSN, 0);
    }

    /** Sets how many of the peer's reads and atomics are served at a time ({@code max_dest_rd_atomic}). */
    public QueuePairAttributes responderResources(int responderResources) {
        return set(Field.MAX_DEST_RD_ATOMIC, responderResources);
    }

    /** Returns {@code max_dest_rd_atomic}. */
    public int responderResources() {
        return (Integer) values.getOrDefault(Field.MAX_DEST_RD_ATOMIC, 0);
    }

    /** Sets the peer's queue pair number ({@code dest_qp_num}). */
    public QueuePairAttributes remoteQueuePair(int remoteQueuePair) {
        return set(Field.DEST_QPN, remoteQueuePair);
    }

    /** Returns {@code dest_qp_num}. */
    public int remoteQueuePair() {
        return (Integer) values.getOrDefault(Field.DEST_QPN, 0);
    }

    private QueuePairAttributes set(Field field, Object value) {
        values.put(field, Objects.requireNonNull(value, field.name()));
        return this;
    }

    private Object required(Field field) {
        Object value = values.get(field);
        if (value == null) {
            throw new VerbsException(Errno.EINVAL, "the attribute " + field + " is not set");
        }
        return value;
    }

    @Override
    public String toString() {
        return values.toString();
    }
}
