package io.softverbs.ibverbs;

import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.ibverbs.abi.VerbsHeader.QpAttr;

/** Translates between {@link QueuePairAttributes} and {@code ibv_qp_attr}. */
final class QpAttributeCodec {
    private static final int PSN_MASK = 0xFFFFFF;

    private QpAttributeCodec() {}

    static Mtu mtuOf(int value) {
        return Mtu.values()[Math.clamp(value - 1L, 0, Mtu.values().length - 1)];
    }

    /** Returns the state of a value; IBV_QPS_UNKNOWN counts as ERR. */
    static QueuePairState stateOf(int value) {
        return QueuePairState.values()[Math.min(value, QueuePairState.ERR.value())];
    }

    /** Fills a zeroed struct with the attributes that are set. */
    static void encode(QueuePairAttributes from, AdapterPort port, long to) {
        for (Field field : from.mask()) {
            switch (field) {
                case STATE -> QpAttr.QP_STATE.set(to, from.state().value());
                case CUR_STATE ->
                    QpAttr.CUR_QP_STATE.set(to, from.currentState().value());
                case EN_SQD_ASYNC_NOTIFY -> QpAttr.EN_SQD_ASYNC_NOTIFY.set(to, from.notifyWhenDrained() ? 1 : 0);
                case ACCESS_FLAGS -> QpAttr.QP_ACCESS_FLAGS.set(to, MemoryChecks.flagsOf(from.access()));
                case PKEY_INDEX -> QpAttr.PKEY_INDEX.set(to, from.partitionKeyIndex());
                case PORT -> QpAttr.PORT_NUM.set(to, from.port());
                case QKEY -> QpAttr.QKEY.set(to, from.queueKey());
                case AV -> port.encode(from.addressVector(), QpAttr.AH_ATTR.in(to));
                case PATH_MTU -> QpAttr.PATH_MTU.set(to, from.pathMtu().value());
                case TIMEOUT -> QpAttr.TIMEOUT.set(to, from.timeout());
                case RETRY_CNT -> QpAttr.RETRY_CNT.set(to, from.retryCount());
                case RNR_RETRY -> QpAttr.RNR_RETRY.set(to, from.rnrRetry());
                case RQ_PSN -> QpAttr.RQ_PSN.set(to, from.receivePsn() & PSN_MASK);
                case MAX_QP_RD_ATOMIC -> QpAttr.MAX_RD_ATOMIC.set(to, from.initiatorDepth());
                case MIN_RNR_TIMER -> QpAttr.MIN_RNR_TIMER.set(to, from.minRnrTimer());
                case SQ_PSN -> QpAttr.SQ_PSN.set(to, from.sendPsn() & PSN_MASK);
                case MAX_DEST_RD_ATOMIC -> QpAttr.MAX_DEST_RD_ATOMIC.set(to, from.responderResources());
                case DEST_QPN -> QpAttr.DEST_QP_NUM.set(to, from.remoteQueuePair());
                case ALT_PATH -> throw new AssertionError("the rules refuse an alternate path");
            }
        }
    }

    /** Returns the attributes of a struct that are in a mask. */
    static QueuePairAttributes decode(long from, int mask) {
        QueuePairAttributes all = new QueuePairAttributes()
                .state(stateOf(QpAttr.QP_STATE.getInt(from)))
                .notifyWhenDrained(QpAttr.EN_SQD_ASYNC_NOTIFY.get(from) != 0)
                .access(MemoryChecks.rightsOf(QpAttr.QP_ACCESS_FLAGS.getInt(from)))
                .partitionKeyIndex(QpAttr.PKEY_INDEX.getInt(from))
                .port(QpAttr.PORT_NUM.getInt(from))
                .queueKey(QpAttr.QKEY.getInt(from))
                .addressVector(AdapterPort.decode(QpAttr.AH_ATTR.in(from)))
                .pathMtu(mtuOf(QpAttr.PATH_MTU.getInt(from)))
                .timeout(QpAttr.TIMEOUT.getInt(from))
                .retryCount(QpAttr.RETRY_CNT.getInt(from))
                .rnrRetry(QpAttr.RNR_RETRY.getInt(from))
                .receivePsn(QpAttr.RQ_PSN.getInt(from) & PSN_MASK)
                .initiatorDepth(QpAttr.MAX_RD_ATOMIC.getInt(from))
                .minRnrTimer(QpAttr.MIN_RNR_TIMER.getInt(from))
                .sendPsn(QpAttr.SQ_PSN.getInt(from) & PSN_MASK)
                .responderResources(QpAttr.MAX_DEST_RD_ATOMIC.getInt(from))
                .remoteQueuePair(QpAttr.DEST_QP_NUM.getInt(from));
        for (Field field : Field.values()) {
            if ((mask & field.value()) == 0) {
                all.clear(field);
            }
        }
        return all;
    }
}
