package io.softverbs.provider.conformance;

import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueueSizes;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;

/** Creating, modifying and querying a queue pair. */
class QueuePairTest {
    @OnEachTransport
    @Row("QP-1")
    void newQueuePairIsInResetWithAtLeastWhatWasAsked(Rig rig) {
        QueuePair qp = rig.end(
                        rig.first(),
                        RC,
                        config -> config.maxSendRequests(5)
                                .maxReceiveRequests(7)
                                .maxSendSges(3)
                                .maxReceiveSges(5)
                                .maxInlineData(33))
                .qp;
        QueueSizes sizes = qp.sizes();
        assertEquals(RESET, qp.state());
        assertEquals(RC, qp.type());
        assertTrue(sizes.maxSendRequests() >= 5 && sizes.maxReceiveRequests() >= 7, sizes::toString);
        assertTrue(
                sizes.maxSendSges() >= 3 && sizes.maxReceiveSges() >= 5 && sizes.maxInlineData() >= 33,
                sizes::toString);
        assertEquals(5, qp.config().maxSendRequests());
    }

    @OnEachTransport
    @Row("QP-2")
    void sizeOverTheLimitOrNegativeIsRefused(Rig rig) {
        End end = rig.end(rig.first(), RC);
        QueueSizes most = end.device.queryQueueLimits(QueuePairConfig.reliable(end.sends));
        assertEquals(end.device.limit(Limit.MAX_QP_WR), most.maxSendRequests());
        assertLimit(end, QueuePairConfig::maxSendRequests, most.maxSendRequests(), "max_send_wr");
        assertLimit(end, QueuePairConfig::maxReceiveRequests, most.maxReceiveRequests(), "max_recv_wr");
        assertLimit(end, QueuePairConfig::maxSendSges, most.maxSendSges(), "max_send_sge");
        assertLimit(end, QueuePairConfig::maxReceiveSges, most.maxReceiveSges(), "max_recv_sge");
        assertLimit(end, QueuePairConfig::maxInlineData, most.maxInlineData(), "max_inline_data");
    }

    private static void assertLimit(
            End end, BiFunction<QueuePairConfig, Integer, QueuePairConfig> setter, int most, String name) {
        end.pd
                .createQueuePair(setter.apply(QueuePairConfig.reliable(end.sends), most))
                .close();
        for (int value : new int[] {most + 1, Integer.MAX_VALUE, -1}) {
            assertRefused(
                    EINVAL,
                    () -> end.pd.createQueuePair(setter.apply(QueuePairConfig.reliable(end.sends), value)),
                    name,
                    value,
                    most);
        }
    }

    @OnEachTransport
    @Row("QP-3")
    void queuePairWithOnlyOneQueueWorks(Rig rig) {
        End sender = rig.end(rig.first(), RC, config -> config.maxReceiveRequests(0));
        End receiver = rig.end(rig.second(), RC, config -> config.maxSendRequests(0));
        rig.connect(sender, receiver);
        assertDelivers(sender, receiver);
        assertRefused(ENOMEM, () -> receiver.post(receiver.send(1, 8)), "0");
        assertRefused(ENOMEM, () -> sender.receive(1), "0");
    }

    @OnInfiniBand
    @Row("QP-5")
    void maskWithoutStateIsAMoveToTheSameState(Rig rig) {
        End end = StateRules.endIn(rig, RC, RTR);
        assertRefused(EINVAL, () -> end.qp.modify(attributes().minRnrTimer(3)), "from RTR to RTR", "without STATE");
        StateRules.step(end, RTS);
        end.qp.modify(attributes().minRnrTimer(3));
        assertEquals(3, end.qp.query().minRnrTimer());
        assertEquals(RTS, end.qp.state());
    }

    @OnInfiniBand
    @Row("QP-6")
    void currentStateMustBeTrueAndOneThatLeadsToRts(Rig rig) {
        End end = StateRules.endIn(rig, RC, INIT);
        assertRefused(EINVAL, () -> end.qp.modify(attributes().state(INIT).currentState(INIT)), "CUR_STATE");
        StateRules.step(end, RTR);
        for (QueuePairState wrong : List.of(RESET, INIT, ERR, RTS)) {
            assertRefused(
                    EINVAL,
                    () -> end.qp.modify(StateRules.required(end.qp, RTS).currentState(wrong)),
                    "CUR_STATE",
                    wrong);
        }
        end.qp.modify(StateRules.required(end.qp, RTS).currentState(RTR));
        assertEquals(RTS, end.qp.state());
    }

    @OnInfiniBand
    @Row({"QP-7", "QP-8"})
    void valueOutOfRangeIsRefusedWithItsLimit(Rig rig) {
        End end = rig.end(rig.first(), RC);
        assertBadValue(end, INIT, attributes().port(0), "PORT is 0");
        assertBadValue(end, INIT, attributes().port(2), "PORT is 2");
        assertBadValue(end, INIT, attributes().partitionKeyIndex(1), "PKEY_INDEX is 1");
        StateRules.step(end, INIT);
        int served = end.device.limit(Limit.MAX_QP_RD_ATOM);

        assertBadValue(end, RTR, attributes().responderResources(served + 1), "MAX_DEST_RD_ATOMIC", served + 1, served);
        assertBadValue(end, RTR, attributes().minRnrTimer(32), "MIN_RNR_TIMER is 32", "31");
        assertBadValue(end, RTR, attributes().remoteQueuePair(1 << 24), "DEST_QPN");
        StateRules.step(end, RTR);
        int outstanding = end.device.limit(Limit.MAX_QP_INIT_RD_ATOM);
        assertBadValue(
                end,
                RTS,
                attributes().initiatorDepth(outstanding + 1),
                "MAX_QP_RD_ATOMIC",
                outstanding + 1,
                outstanding);
        assertBadValue(end, RTS, attributes().timeout(32), "TIMEOUT is 32", "31");
        assertBadValue(end, RTS, attributes().timeout(-1), "TIMEOUT is -1");
        assertBadValue(end, RTS, attributes().retryCount(8), "RETRY_CNT is 8", "7");
        assertBadValue(end, RTS, attributes().rnrRetry(8), "RNR_RETRY is 8", "7");
    }

    @OnInfiniBand
    @Row("QP-7")
    void pathMtuOverThePortsIsRefused(Rig rig) {
        End end = StateRules.endIn(rig.options(options -> options.mtu(Mtu.MTU_1024)), RC, INIT);
        assertBadValue(end, RTR, attributes().pathMtu(Mtu.MTU_2048), "2048", "1024");
    }

    private static void assertBadValue(End end, QueuePairState target, QueuePairAttributes bad, Object... phrases) {
        String before = end.qp.query().toString();
        assertRefused(
                EINVAL, () -> end.qp.modify(StateRules.required(end.qp, target).setAll(bad)), phrases);
        assertEquals(before, end.qp.query().toString());
    }

    @OnInfiniBand
    void refusedConnectChangesNothing(Rig rig) {
        End a = rig.end(rig.first(), RC);
        End b = rig.end(rig.second(), RC);
        assertRefused(EINVAL, () -> a.qp.connect(b.qp.endpoint(), attributes().retryCount(8)), "RETRY_CNT");
        assertEquals(RESET, a.qp.state());
        rig.connect(a, b);
        assertRefused(EINVAL, () -> a.qp.connect(b.qp.endpoint()), "RTS");
        assertDelivers(a, b);
    }

    @OnInfiniBand
    @Row("QP-9")
    void psnKeepsItsLow24Bits(Rig rig) {
        Pair pair = rig.pair(attributes().sendPsn(0xAB123456), attributes().receivePsn(0x7F123456));
        assertEquals(0x123456, pair.a().qp.query().sendPsn());
        assertEquals(0x123456, pair.b().qp.query().receivePsn());
        assertDelivers(pair.a(), pair.b());
    }

    @OnInfiniBand
    @Row("QP-10")
    void queryGivesEveryAttributeAsItWasSet(Rig rig) {
        End end = rig.end(rig.first(), RC);
        QueuePairAttributes set = attributes();
        for (QueuePairState state : List.of(INIT, RTR, RTS)) {
            set.setAll(StateRules.required(end.qp, state));
            StateRules.step(end, state);
            assertEquals(set.toString(), end.qp.query().toString());
        }
        end.qp.query().clear(Field.TIMEOUT);
        assertTrue(end.qp.query().has(Field.TIMEOUT), "a query gives a copy");
    }

    @OnInfiniBand
    @Row({"QP-11", "QP-12"})
    void thereIsNoAlternatePathToSetOrMigrateTo(Rig rig) {
        End end = StateRules.endIn(rig, RC, INIT);
        AddressVector path = end.qp.endpoint().addressVector();
        for (QueuePairState target : List.of(RTR, RTS)) {
            assertBadValue(end, target, attributes().alternatePath(path), "ALT_PATH", "no alternate paths");
            StateRules.step(end, target);
        }
    }

    @OnEachTransport
    @Row("QP-13")
    void resetEmptiesTheQueuesSilentlyAndTheQueuePairWorksAgain(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        End b = pair.b();
        for (int round = 0; round < 3; round++) {
            b.receive(1);
            b.receive(2);
            a.receive(3);
            a.post(a.send(4, 8), a.read(5, b.memory, End.MEMORY_BYTES));
            rig.settle();
            a.post(a.read(6, b.memory, End.MEMORY_BYTES));
            a.moveTo(RESET);
            b.moveTo(RESET);
            a.assertQuietIn(RESET);
            b.assertQuietIn(RESET);
            assertEquals(Set.of(Field.STATE), a.qp.query().mask());
            rig.connect(a, b);
            assertDelivers(a, b);
            assertDelivers(b, a);
        }
    }
}
