package io.softverbs.api.rules;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.Access;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes a queue pair through INIT and RTR to RTS with the default attributes, or refuses before the first move. */
public final class BringUp {
    private static final int TIMEOUT = 17;
    private static final int RETRIES = 7;
    private static final int RNR_TIMER = 7;
    private static final int READ_DEPTH = 16;
    private static final int QUEUE_KEY = 0x11111111;
    private static final Set<Access> ALL_REMOTE = Set.of(Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC);
    private static final QueuePairState[] STEPS = {QueuePairState.INIT, QueuePairState.RTR, QueuePairState.RTS};

    private BringUp() {}

    /** Connects to {@code remote} or, given null, activates. {@code own} gives the port and the first PSN. */
    public static void run(Movable qp, Endpoint own, @Nullable Endpoint remote, QueuePairAttributes overrides) {
        String verb = remote == null ? "activate()" : "connect()";
        boolean connected = qp.type() != QueuePairType.UD
                && qp.type() != QueuePairType.DC_INITIATOR
                && qp.type() != QueuePairType.DC_TARGET;
        if (connected == (remote == null)) {
            throw invalid(qp + " is of type " + qp.type() + ", so it takes " + (connected ? "connect()" : "activate()")
                    + ", not " + verb);
        }
        if (qp.state().compareTo(QueuePairState.INIT) > 0) {
            throw invalid(qp + " is in " + qp.state() + ", but " + verb
                    + " starts from RESET or INIT; move it to RESET first");
        }
        qp.checkMove(QueuePairState.RTR);
        int[] masks = masksOf(qp);
        int extra = Transitions.maskOf(overrides) & ~(masks[0] | masks[1] | masks[2]);
        if (extra != 0) {
            throw invalid(verb + " of a " + qp.type() + " queue pair does not take " + Transitions.names(extra));
        }
        // What the application gave a queue pair that is already in INIT stays.
        QueuePairAttributes all =
                defaults(qp, own, remote).setAll(qp.attributes()).setAll(overrides);
        Transitions.checkValues(qp, all);
        for (int step = 0; step < STEPS.length && masks[step] != 0; step++) {
            QueuePairAttributes move = new QueuePairAttributes().setAll(all);
            for (QueuePairAttributes.Field field : all.mask()) {
                if ((masks[step] & field.value()) == 0) {
                    move.clear(field);
                }
            }
            qp.modify(move.state(STEPS[step]));
        }
    }

    /** Returns the attributes that each step takes, or 0 for a step that the type lacks. */
    private static int[] masksOf(Movable qp) {
        int[] masks = new int[STEPS.length];
        for (int step = 0; step < STEPS.length; step++) {
            Transitions.Rule rule = Transitions.rule(qp.type(), step == 0 ? qp.state() : STEPS[step - 1], STEPS[step]);
            masks[step] = rule == null
                    ? 0
                    : (rule.required() | rule.optional()) & ~QueuePairAttributes.Field.CUR_STATE.value();
        }
        return masks;
    }

    private static QueuePairAttributes defaults(Movable qp, Endpoint own, @Nullable Endpoint remote) {

        QueuePairAttributes defaults = new QueuePairAttributes()
                .port(qp.portNumber())
                .partitionKeyIndex(0)
                .queueKey(QUEUE_KEY)
                .access(ALL_REMOTE)
                .pathMtu(remote == null || own.mtu().compareTo(remote.mtu()) < 0 ? own.mtu() : remote.mtu())
                .addressVector(remote == null ? own.addressVector() : remote.addressVector())
                .responderResources(Math.min(READ_DEPTH, qp.limit(Limit.MAX_QP_RD_ATOM)))
                .initiatorDepth(Math.min(READ_DEPTH, qp.limit(Limit.MAX_QP_INIT_RD_ATOM)))
                .minRnrTimer(RNR_TIMER)
                .sendPsn(own.psn())
                .timeout(TIMEOUT)
                .retryCount(RETRIES)
                .rnrRetry(RETRIES);
        return remote == null
                ? defaults
                : defaults.remoteQueuePair(remote.queuePairNumber()).receivePsn(remote.psn());
    }
}
