package io.softverbs.provider.roce;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.time.Duration;
import java.util.List;

/** Once a peer has sent a NAK, a loss that draws none does not cost a whole ACK timeout. */
class LossProbeTest {
    private static final int THREE_PACKETS = 3 * 4096;

    @OnSimulation
    void aLostLastPacketWaitsForTheTimeoutWhereNothingWasLostBefore(Rig rig) {
        Pair pair = rig.pair();

        assertTrue(writeLosing(rig, pair, 2).toMillis() > 500);
        assertEquals(0, pair.a().counter("loss_probes"));
    }

    @OnSimulation
    void afterANakItIsResentWithinMilliseconds(Rig rig) {
        Pair pair = rig.pair();
        writeLosing(rig, pair, 1);

        assertTrue(writeLosing(rig, pair, 2).toMillis() < 10);
        assertEquals(
                List.of(1L, 0L),
                List.of(pair.a().counter("loss_probes"), pair.a().counter("ack_timeouts")));
    }

    @OnSimulation
    void aNakIsForgottenAfterSomeSeconds(Rig rig) {
        Pair pair = rig.pair();
        writeLosing(rig, pair, 1);
        rig.simulation().advance(Duration.ofSeconds(6));

        assertTrue(writeLosing(rig, pair, 2).toMillis() > 500);
    }

    @OnSimulation
    void aQueuePairWithFewerRetriesGetsNoProbes(Rig rig) {
        Pair pair = rig.pair(new QueuePairAttributes().retryCount(6), new QueuePairAttributes());
        writeLosing(rig, pair, 1);

        assertTrue(writeLosing(rig, pair, 2).toMillis() > 500);
    }

    @OnSimulation
    void probesNeitherHastenNorDelayGivingUp(Rig rig) {
        Pair pair = rig.pair();
        writeLosing(rig, pair, 1);
        rig.simulation().inject(Fault.drop(packet -> true));
        Duration start = rig.simulation().now();

        pair.a().post(pair.a().write(2, pair.b().memory, THREE_PACKETS));

        pair.a().sendFailed(2, CompletionStatus.RETRY_EXC_ERR, "8 tries");
        assertEquals(Duration.ofNanos(8 * (4096L << 17)), rig.simulation().now().minus(start));
        assertTrue(pair.a().counter("loss_probes") > 0);
    }

    /** Writes three packets, of which one is lost once, and returns how long that took. */
    private static Duration writeLosing(Rig rig, Pair pair, int index) {
        End a = pair.a();
        byte[] data = Expect.pattern(index, THREE_PACKETS);
        a.memory.put(0, data);
        rig.simulation()
                .inject(Fault.drop(packet -> packet.kind() == WirePacket.Kind.WRITE)
                        .skip(index)
                        .times(1));
        Duration start = rig.simulation().now();
        a.run(a.write(1, pair.b().memory, THREE_PACKETS));
        Expect.assertHolds(pair.b().memory, 0, data);
        return rig.simulation().now().minus(start);
    }
}
