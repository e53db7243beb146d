package io.softverbs.api.rules;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Which moves a queue pair can make, which attributes each needs and allows, and which values those can have. */
public final class Transitions {
    private static final int ACCESS = Field.ACCESS_FLAGS.value();
    private static final int PKEY = Field.PKEY_INDEX.value();
    private static final int PORT = Field.PORT.value();
    private static final int QKEY = Field.QKEY.value();
    private static final int AV = Field.AV.value();
    private static final int MTU = Field.PATH_MTU.value();
    private static final int CURRENT = Field.CUR_STATE.value();
    private static final int TIMEOUT = Field.TIMEOUT.value();
    private static final int RNR_TIMER = Field.MIN_RNR_TIMER.value();
    private static final int SQ_PSN = Field.SQ_PSN.value();
    private static final int PATH = AV | MTU | Field.DEST_QPN.value() | Field.RQ_PSN.value();
    private static final int REQUESTER =
            Field.RETRY_CNT.value() | Field.RNR_RETRY.value() | Field.MAX_QP_RD_ATOMIC.value();
    private static final int RESPONDER = Field.MAX_DEST_RD_ATOMIC.value() | RNR_TIMER;

    /** The attribute masks of one move, apart from STATE. */
    public record Rule(int required, int optional) {}

    private Transitions() {}

    /** Returns the rule of a move, or null if there is no such move. */
    public static @Nullable Rule rule(QueuePairType type, QueuePairState from, QueuePairState to) {
        if (to == QueuePairState.RESET || (to == QueuePairState.ERR && from != QueuePairState.RESET)) {
            return new Rule(0, 0);
        }
        if (to == QueuePairState.INIT && from.compareTo(QueuePairState.INIT) <= 0) {
            int fields =
                    PKEY | PORT | (type == QueuePairType.UD ? QKEY : type == QueuePairType.DC_INITIATOR ? 0 : ACCESS);
            return from == QueuePairState.RESET ? new Rule(fields, 0) : new Rule(0, fields);
        }
        if (to == QueuePairState.RTR && from == QueuePairState.INIT) {
            return toReadyToReceive(type);
        }
        if (type == QueuePairType.DC_TARGET) {
            return null;
        }
        if (to == QueuePairState.RTS && from.compareTo(QueuePairState.RTR) >= 0 && from != QueuePairState.ERR) {
            Rule first = toReadyToSend(type);
            return from == QueuePairState.RTR ? first : new Rule(0, first.optional);
        }
        if (to == QueuePairState.SQD && from == QueuePairState.RTS) {
            return new Rule(0, Field.EN_SQD_ASYNC_NOTIFY.value());
        }
        return to == QueuePairState.SQD && from == QueuePairState.SQD ? new Rule(0, whileDrained(type)) : null;
    }

    private static Rule toReadyToReceive(QueuePairType type) {
        return switch (type) {
            case UD -> new Rule(0, PKEY | QKEY);
            case UC, XRC_SEND -> new Rule(PATH, ACCESS | PKEY);
            case RC, XRC_RECEIVE -> new Rule(PATH | RESPONDER, ACCESS | PKEY);
            case DC_INITIATOR -> new Rule(MTU, AV);
            case DC_TARGET -> new Rule(MTU | AV | RNR_TIMER, 0);
        };
    }

    private static Rule toReadyToSend(QueuePairType type) {
        return switch (type) {
            case UD -> new Rule(SQ_PSN, CURRENT | QKEY);
            case UC -> new Rule(SQ_PSN, CURRENT | ACCESS);
            case RC -> new Rule(SQ_PSN | TIMEOUT | REQUESTER, CURRENT | ACCESS | RNR_TIMER);
            case XRC_SEND -> new Rule(SQ_PSN | TIMEOUT | REQUESTER, CURRENT | ACCESS);
            case XRC_RECEIVE -> new Rule(SQ_PSN | TIMEOUT, CURRENT | ACCESS | RNR_TIMER);
            case DC_INITIATOR, DC_TARGET -> new Rule(SQ_PSN | TIMEOUT | REQUESTER, CURRENT);
        };
    }

    private static int whileDrained(QueuePairType type) {
        int connected = AV | ACCESS | PKEY;
        return switch (type) {
            case UD -> PKEY | QKEY;
            case UC -> connected;
            case RC -> connected | PORT | TIMEOUT | REQUESTER | RESPONDER;
            case XRC_SEND -> connected | PORT | TIMEOUT | REQUESTER;
            case XRC_RECEIVE -> connected | PORT | TIMEOUT | RESPONDER;
            case DC_INITIATOR, DC_TARGET -> TIMEOUT | REQUESTER;
        };
    }

    /** Returns the state that a modify leads to, or throws. */
    public static QueuePairState check(Movable qp, QueuePairAttributes changes) {
        QueuePairState from = qp.state();
        QueuePairState to = changes.has(Field.STATE) ? changes.state() : from;
        Rule rule = rule(qp.type(), from, to);
        if (rule == null) {
            throw invalid(qp.type() + " " + qp + " cannot move from " + from + " to " + to
                    + (changes.has(Field.STATE) ? "" : ", which is what a mask without STATE asks for"));
        }
        qp.checkMove(to);
        checkValues(qp, changes);
        int given = maskOf(changes) & ~Field.STATE.value();
        int missing = rule.required & ~given;
        int extra = given & ~rule.required & ~rule.optional;
        if (missing != 0 || extra != 0) {
            throw invalid("the move of " + qp.type() + " " + qp + " from " + from + " to " + to
                    + (missing != 0 ? " needs " + names(missing) : "")
                    + (missing != 0 && extra != 0 ? " and" : "")
                    + (extra != 0 ? " does not take " + names(extra) : ""));
        }
        if (qp.isDraining() && to != QueuePairState.ERR && to != QueuePairState.RESET) {
            throw invalid(qp + " is still draining; until it has finished it can move only to ERR or RESET");
        }
        return to;
    }

    /** Throws EINVAL if any attribute that is set has a value that the device does not take. */
    public static void checkValues(Movable qp, QueuePairAttributes changes) {
        if (changes.has(Field.ALT_PATH)) {
            throw invalid("ALT_PATH cannot be set: the device has no alternate paths");
        }
        if (changes.has(Field.CUR_STATE) && changes.currentState() != qp.state()) {
            throw invalid("CUR_STATE is " + changes.currentState() + ", but " + qp + " is in " + qp.state());
        }
        if (changes.has(Field.PORT)) {
            Checks.range("PORT", changes.port(), qp.portNumber(), qp.portNumber());
        }
        Checks.range("PKEY_INDEX", changes.partitionKeyIndex(), 0, qp.partitionKeys() - 1L);
        Checks.range("TIMEOUT", changes.timeout(), 0, 31);
        Checks.range("MIN_RNR_TIMER", changes.minRnrTimer(), 0, 31);
        Checks.range("RETRY_CNT", changes.retryCount(), 0, 7);
        Checks.range("RNR_RETRY", changes.rnrRetry(), 0, 7);
        Checks.range("DEST_QPN", changes.remoteQueuePair(), 0, 0xFFFFFF);
        Checks.range("MAX_QP_RD_ATOMIC", changes.initiatorDepth(), 0, qp.limit(Limit.MAX_QP_INIT_RD_ATOM));
        Checks.range("MAX_DEST_RD_ATOMIC", changes.responderResources(), 0, qp.limit(Limit.MAX_QP_RD_ATOM));
        if (changes.has(Field.PATH_MTU) && changes.pathMtu().compareTo(qp.activeMtu()) > 0) {
            throw invalid("PATH_MTU " + changes.pathMtu().bytes() + " is over the port's active MTU of "
                    + qp.activeMtu().bytes());
        }
        if (changes.has(Field.AV) && qp.leadsToGroup(changes.addressVector())) {
            throw invalid("the GID " + changes.addressVector().gid()
                    + " of AV is a multicast group, which only UD can reach");
        }
    }

    /** Throws EINVAL if a number of an address vector does not fit its field. */
    public static void checkVector(AddressVector vector) {
        Checks.range("the address vector's LID", vector.lid(), 0, 0xFFFF);
        Checks.range("the address vector's hop limit", vector.hopLimit(), 0, 0xFF);
        Checks.range("the address vector's traffic class", vector.trafficClass(), 0, 0xFF);
    }

    /** Returns the GID of a vector, or throws EINVAL, since Ethernet has no other way to name a port. */
    public static Gid requireGid(AddressVector vector) {
        Gid gid = vector.gid();
        if (gid == null) {
            throw invalid("the address vector (AV) has no GID; RoCE needs one (is_global)");
        }
        return gid;
    }

    public static int maskOf(QueuePairAttributes attributes) {
        int mask = 0;
        for (Field field : attributes.mask()) {
            mask |= field.value();
        }
        return mask;
    }

    public static String names(int mask) {
        StringJoiner names = new StringJoiner(", ");
        for (Field field : Field.values()) {
            if ((mask & field.value()) != 0) {
                names.add(field.name());
            }
        }
        return names.toString();
    }
}
