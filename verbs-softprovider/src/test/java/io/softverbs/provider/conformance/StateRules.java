package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.REMOTE_ATOMIC;
import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.Access.REMOTE_WRITE;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.api.QueuePairType.XRC_RECEIVE;
import static io.softverbs.api.QueuePairType.XRC_SEND;
import static io.softverbs.provider.conformance.Outcomes.attributes;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The state machine as the InfiniBand rules give it, written apart from the provider's, and ways to walk it. */
final class StateRules {
    private StateRules() {}

    /** The attributes of one move, apart from STATE. */
    record Rule(Set<Field> required, Set<Field> optional) {}

    /** Returns the rule of a move of any queue pair but DC, or null if there is no such move. */
    static Rule rule(QueuePairType type, QueuePairState from, QueuePairState to) {
        if (to == RESET || (to == ERR && from != RESET)) {
            return rule("", "");
        }
        boolean responds = type == RC || type == XRC_RECEIVE;
        String keys = "PKEY_INDEX PORT " + (type == UD ? "QKEY" : "ACCESS_FLAGS");
        String timeout = type == UD || type == UC ? "" : " TIMEOUT";
        String requester = type == RC || type == XRC_SEND ? " RETRY_CNT RNR_RETRY MAX_QP_RD_ATOMIC" : "";
        String responder = responds ? " MAX_DEST_RD_ATOMIC MIN_RNR_TIMER" : "";
        String inRts = "CUR_STATE " + (type == UD ? "QKEY" : "ACCESS_FLAGS") + (responds ? " MIN_RNR_TIMER" : "");
        String drained = "AV ACCESS_FLAGS PKEY_INDEX" + (type == UC ? "" : " PORT") + timeout + requester + responder;
        return switch (from + ">" + to) {
            case "RESET>INIT" -> rule(keys, "");
            case "INIT>INIT" -> rule("", keys);
            case "INIT>RTR" ->
                type == UD
                        ? rule("", "PKEY_INDEX QKEY")
                        : rule("AV PATH_MTU DEST_QPN RQ_PSN" + responder, "ACCESS_FLAGS PKEY_INDEX");
            case "RTR>RTS" -> rule("SQ_PSN" + timeout + requester, inRts);
            case "RTS>RTS", "SQD>RTS", "SQE>RTS" -> rule("", inRts);
            case "RTS>SQD" -> rule("", "EN_SQD_ASYNC_NOTIFY");
            case "SQD>SQD" -> rule("", type == UD ? "PKEY_INDEX QKEY" : drained);
            default -> null;
        };
    }

    private static Rule rule(String required, String optional) {
        return new Rule(fields(required), fields(optional));
    }

    private static Set<Field> fields(String names) {
        return Stream.of(names.split(" "))
                .filter(name -> !name.isEmpty())
                .map(Field::valueOf)
                .collect(Collectors.toSet());
    }

    /** Returns STATE and these fields, each with a valid value of its own. The path leads back to the queue pair. */
    static QueuePairAttributes with(QueuePair qp, QueuePairState target, Set<Field> fields) {
        AddressVector path = qp.endpoint().addressVector();
        QueuePairAttributes all = attributes()
                .currentState(qp.state())
                .notifyWhenDrained(false)
                .access(Set.of(REMOTE_READ))
                .partitionKeyIndex(0)
                .port(1)
                .queueKey(End.QUEUE_KEY)
                .addressVector(path)
                .alternatePath(path)
                .pathMtu(Mtu.MTU_512)
                .timeout(19)
                .retryCount(6)
                .rnrRetry(5)
                .receivePsn(0x111)
                .sendPsn(0x222)
                .initiatorDepth(3)
                .responderResources(4)
                .minRnrTimer(12)
                .remoteQueuePair(qp.number());
        Stream.of(Field.values()).filter(field -> !fields.contains(field)).forEach(all::clear);
        return all.state(target);
    }

    /** Returns just what the move to a state needs. */
    static QueuePairAttributes required(QueuePair qp, QueuePairState target) {
        return with(qp, target, rule(qp.type(), qp.state(), target).required());
    }

    static void step(End end, QueuePairState target) {
        end.qp.modify(required(end.qp, target));
    }

    static End endIn(Rig rig, QueuePairType type, QueuePairState state) {
        End end = rig.end(rig.first(), type);
        bring(end.qp, state);
        return end;
    }

    /** Takes a queue pair through RESET to any state but SQE. */
    static void bring(QueuePair qp, QueuePairState state) {
        qp.modify(attributes().state(RESET));
        for (QueuePairState next : List.of(INIT, RTR, RTS, state)) {
            if (qp.state() != state) {
                qp.modify(required(qp, next));
            }
        }
    }

    /** Connects an end to a peer, but stops in RTR. */
    static void readyToReceive(End end, End peer) {
        Endpoint remote = peer.qp.endpoint();
        end.qp.modify(required(end.qp, INIT).access(Set.of(REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC)));
        end.qp.modify(required(end.qp, RTR)
                .addressVector(remote.addressVector())
                .remoteQueuePair(remote.queuePairNumber())
                .receivePsn(remote.psn())
                .pathMtu(remote.mtu()));
    }
}
