package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairState.SQD;
import static io.softverbs.api.QueuePairState.SQE;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.api.QueuePairType.XRC_SEND;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Errno;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Every move between two states, with each attribute left out and each added. */
class TransitionsTest {
    @OnInfiniBand
    @Row({"QP-4", "ST-1", "ST-2", "ST-3", "ST-4", "ST-5", "ST-6", "ST-7", "ST-14"})
    void theWayToRtsHasExactlyItsMovesAndAttributes(Rig rig) {
        List.of(RC, UC, UD).forEach(type -> walk(rig, type).checkMovesFrom(RESET, INIT, RTR));
    }

    @OnInfiniBand
    @Row({"QP-4", "ST-9", "ST-10", "ST-14"})
    void rtsAndErrHaveExactlyTheirMovesAndAttributes(Rig rig) {
        List.of(RC, UC, UD).forEach(type -> walk(rig, type).checkMovesFrom(RTS, ERR));
    }

    @OnInfiniBand
    @Row({"QP-4", "ST-9", "ST-14"})
    void theWaysOutOfSqdHaveExactlyTheirAttributes(Rig rig) {
        for (QueuePairType type : List.of(RC, UC, UD)) {
            Walk walk = walk(rig, type);
            EnumSet.complementOf(EnumSet.of(SQD)).forEach(to -> walk.checkMove(SQD, to));
        }
    }

    @OnInfiniBand
    @Row("ST-12")
    void aDrainedReliableConnectionTakesExactlyItsAttributes(Rig rig) {
        walk(rig, RC).checkMove(SQD, SQD);
    }

    @OnInfiniBand
    @Row("ST-11")
    void drainedUnreliableServicesTakeExactlyTheirAttributes(Rig rig) {
        List.of(UD, UC).forEach(type -> walk(rig, type).checkMove(SQD, SQD));
    }

    @OnInfiniBand
    @Row({"ST-13", "ST-14"})
    void sqeHasExactlyItsMovesAndAttributes(Rig rig) {
        List.of(UC, UD).forEach(type -> walk(rig, type).checkMovesFrom(SQE));
    }

    private static Walk walk(Rig rig, QueuePairType type) {
        End end = rig.end(rig.first(), type);
        Consumer<QueuePairState> bring = state -> {
            StateRules.bring(end.qp, state == SQE ? RTS : state);
            if (state == SQE) {
                end.post(BadEntry.UNKNOWN_KEY.spoil(end, type == UD ? end.sendTo(end, 1, 8) : end.send(1, 8)));
                end.sendFailed(1, LOC_PROT_ERR);
            }
        };
        return new Walk(rig, end.qp, bring, type == RC ? Set.of(SQE) : Set.of(), Set.of());
    }

    @OnInfiniBand
    @Row({"ST-4", "ST-5", "ST-8", "ST-12"})
    void bothHalvesOfXrcTakeExactlyTheirMovesAndAttributes(Rig rig) {
        for (QueuePair qp : List.of(
                rig.end(rig.first(), XRC_SEND).qp, rig.first().createXrcDomain().createReceiveQueuePair())) {
            new Walk(rig, qp, state -> StateRules.bring(qp, state), Set.of(SQE), Set.of()).checkAllMoves();
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row({"QP-4", "ST-1", "ST-2", "ST-9", "ST-10", "ST-12", "ST-14"})
    void iwarpTakesTheSameMovesApartFromRtrAndAnAddressVector(Rig rig) {
        End end = rig.end(rig.first(), RC);
        End peer = rig.end(rig.second(), RC);
        Consumer<QueuePairState> bring = state -> {
            peer.moveTo(RESET);
            StateRules.bring(end.qp, state == INIT ? INIT : RESET);
            if (state != RESET && state != INIT) {
                rig.connect(end, peer);
                end.moveTo(state);
            }
        };
        new Walk(rig, end.qp, bring, Set.of(SQE, RTR), Set.of(Field.AV)).checkAllMoves();
    }

    /**
     * Tries the moves of one queue pair.
     *
     * @param bring takes it to a state
     * @param absent the states that it is never in
     * @param unsupported the attributes that its transport has no use for
     */
    private record Walk(
            Rig rig, QueuePair qp, Consumer<QueuePairState> bring, Set<QueuePairState> absent, Set<Field> unsupported) {
        void checkAllMoves() {
            checkMovesFrom(QueuePairState.values());
        }

        void checkMovesFrom(QueuePairState... states) {
            for (QueuePairState from : states) {
                if (!absent.contains(from)) {
                    Stream.of(QueuePairState.values()).forEach(to -> checkMove(from, to));
                }
            }
        }

        void checkMove(QueuePairState from, QueuePairState to) {
            returnTo(from);
            StateRules.Rule rule = StateRules.rule(qp.type(), from, to);
            if (rule == null) {
                assertChangesNothing(EINVAL, attributes().state(to), "from " + from + " to " + to);
            } else if (absent.contains(to)) {
                assertChangesNothing(EOPNOTSUPP, StateRules.required(qp, to), to);
            } else {
                EnumSet.complementOf(EnumSet.of(Field.STATE)).forEach(field -> checkField(from, to, rule, field));
                qp.modify(StateRules.required(qp, to));
                assertEquals(to, qp.state());
            }
        }

        /** Tries the move without a field that it needs, or with one that it does not. */
        private void checkField(QueuePairState from, QueuePairState to, StateRules.Rule rule, Field field) {
            Set<Field> fields = new HashSet<>(rule.required());
            if (!fields.remove(field)) {
                fields.add(field);
            }
            QueuePairAttributes changes = StateRules.with(qp, to, fields);
            if (unsupported.contains(field)) {
                assertChangesNothing(EOPNOTSUPP, changes, "connection manager");
            } else if (rule.optional().contains(field)) {
                qp.modify(changes);
                assertEquals(to, qp.state());
                returnTo(from);
            } else {
                assertChangesNothing(EINVAL, changes, field);
            }
        }

        private void returnTo(QueuePairState state) {
            // An adapter takes a moment to drain even an empty queue.
            rig.await("the drain", () -> !qp.isDraining());
            if (qp.state() != state) {
                bring.accept(state);
                rig.await("the drain", () -> !qp.isDraining());
            }
            assertEquals(state, qp.state());
        }

        private void assertChangesNothing(Errno errno, QueuePairAttributes changes, Object phrase) {
            String before = qp.query().toString();
            assertRefused(errno, () -> qp.modify(changes), phrase);
            assertEquals(before, qp.query().toString());
        }
    }
}
