package io.softverbs.provider.conformance;

import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.QueuePairState.SQE;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Rig;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Set;

/** Every move between two states, with each attribute left out and each added. */
class TransitionsTest {
    @OnInfiniBand
    @Row({"QP-4", "ST-1", "ST-2", "ST-5", "ST-7", "ST-9", "ST-10", "ST-12", "ST-14"})
    void reliableConnectionTakesExactlyItsMovesAndAttributes(Rig rig) {
        checkAllMoves(rig.end(rig.first(), RC));
    }

    @OnInfiniBand
    @Row({"QP-4", "ST-1", "ST-2", "ST-4", "ST-6", "ST-9", "ST-10", "ST-11", "ST-13", "ST-14"})
    void unreliableConnectionTakesExactlyItsMovesAndAttributes(Rig rig) {
        checkAllMoves(rig.end(rig.first(), UC));
    }

    @OnInfiniBand
    @Row({"QP-4", "ST-1", "ST-2", "ST-3", "ST-6", "ST-9", "ST-10", "ST-11", "ST-13", "ST-14"})
    void datagramQueuePairTakesExactlyItsMovesAndAttributes(Rig rig) {
        checkAllMoves(rig.end(rig.first(), UD));
    }

    private static void checkAllMoves(End end) {
        for (QueuePairState from : QueuePairState.values()) {
            if (from == SQE && end.qp.type() == RC) {
                continue;
            }
            for (QueuePairState to : QueuePairState.values()) {
                Moves.bring(end, from);
                Moves.Rule rule = Moves.rule(end.qp.type(), from, to);
                if (rule == null) {
                    assertChangesNothing(end, attributes().state(to), "from " + from + " to " + to);
                } else {
                    checkMove(end, to, rule);
                }
            }
        }
    }

    private static void checkMove(End end, QueuePairState to, Moves.Rule rule) {
        QueuePairState from = end.qp.state();
        for (Field field : EnumSet.complementOf(EnumSet.of(Field.STATE))) {
            Set<Field> fields = new HashSet<>(rule.required());
            if (!fields.remove(field)) {
                fields.add(field);
            }
            if (rule.optional().contains(field)) {
                end.qp.modify(Moves.with(end, to, fields));
                assertEquals(to, end.qp.state());
                Moves.bring(end, from);
            } else {
                assertChangesNothing(end, Moves.with(end, to, fields), field);
            }
        }
        Moves.step(end, to);
        assertEquals(to, end.qp.state());
    }

    private static void assertChangesNothing(End end, QueuePairAttributes changes, Object phrase) {
        String before = end.qp.query().toString();
        assertRefused(EINVAL, () -> end.qp.modify(changes), phrase);
        assertEquals(before, end.qp.query().toString());
    }
}
