package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.Access.REMOTE_WRITE;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.CompletionStatus.REM_OP_ERR;
import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.RNR_RETRY_EXC_ERR;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.provider.conformance.Outcomes.assertFlushed;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.WirePacket.Kind;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** How a reliable connection recovers from one chosen fault, and how long it waits, in virtual time. */
class LossTest {
    private static final Duration ROUND_TRIP = Duration.ofNanos(10_000);

    private static Predicate<WirePacket> any(Kind kind) {
        return packet -> packet.kind() == kind;
    }

    /** Returns the packets of a kind that are sent from now on. */
    private static List<WirePacket> watch(Rig rig, Kind kind) {
        List<WirePacket> seen = new ArrayList<>();
        rig.simulation().onPacket(packet -> {
            if (packet.kind() == kind) {
                seen.add(packet);
            }
        });
        return seen;
    }

    @OnSimulation
    @Row("RC-13")
    void gapGetsOneNakAndTheSenderGoesBackToIt(Rig rig) {
        Pair pair = rig.pair(attributes().sendPsn(0), attributes().receivePsn(0));
        List<WirePacket> writes = watch(rig, Kind.WRITE);
        List<WirePacket> naks = watch(rig, Kind.NAK);
        rig.simulation().inject(Fault.drop(any(Kind.WRITE)).skip(1).times(1));
        byte[] data = pair.a().fill(0, 20_000);
        pair.a().run(pair.a().write(1, pair.b().memory, 20_000));
        assertHolds(pair.b().memory, 0, data);
        assertEquals(List.of(1), naks.stream().map(WirePacket::psn).toList());
        assertEquals(
                List.of(0, 1, 2, 3, 4, 1, 2, 3, 4),
                writes.stream().map(WirePacket::psn).toList());
        assertEquals(0, pair.a().counter("ack_timeouts"));
    }

    @OnSimulation
    @Row("RC-13")
    void resendAfterANakUsesARetry(Rig rig) {
        Pair pair = rig.pair(attributes().retryCount(0), attributes());
        rig.simulation().inject(Fault.drop(any(Kind.WRITE)).times(1));
        assertLocalFailure(pair, pair.a().write(1, pair.b().memory, 20_000), RETRY_EXC_ERR, "1 try");
        assertEquals(0, pair.a().counter("ack_timeouts"));
    }

    @OnSimulation
    @Row("RC-14")
    void duplicateIsAcknowledgedAndNotRedone(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::pushes)) {
            Pair pair = rig.pair();
            End b = pair.b();
            b.receive(2);
            b.receive(3);
            byte[] data = pair.a().fill(0, 8);
            rig.simulation().inject(Fault.drop(any(Kind.ACK)).times(1));
            pair.a().post(verb.between(pair));
            rig.settle();
            assertHolds(b.memory, 0, data);
            b.memory.putLong(0, 0);
            pair.a().sent(1);
            if (verb.needsReceive()) {
                b.received(2);
            }
            b.assertQuietIn(RTS);
            assertEquals(1, b.counter("duplicate_requests"));
            assertEquals(0, b.memory.getLong(0));
        }
    }

    @OnSimulation
    @Row("RC-17")
    void laterAckCompletesSendsAndWritesWhoseOwnWasLost(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        pair.b().receive(9);
        rig.simulation().inject(Fault.drop(any(Kind.ACK)).times(2));
        for (SendRequest request : List.of(a.send(1, 8), a.write(2, pair.b().memory, 8))) {
            a.post(request);
            a.assertQuietIn(RTS);
        }
        a.post(a.write(3, pair.b().memory, 8));
        IntStream.rangeClosed(1, 3).forEach(a::sent);
        assertEquals(0, a.counter("retransmits"));
    }

    @OnSimulation
    @Row("RC-17")
    void laterAckMakesAnUnansweredReadOrAtomicBeResentAtOnce(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::fetches)) {
            Pair pair = rig.pair();
            End a = pair.a();
            byte[] data = pair.b().fill(0, 8);
            rig.simulation()
                    .inject(Fault.drop(any(verb.isAtomic() ? Kind.ATOMIC_RESPONSE : Kind.READ_RESPONSE))
                            .times(1));
            a.post(verb.between(pair), a.write(2, pair.b().register(8), 8));
            a.sent(1);
            a.sent(2);
            assertHolds(a.memory, 0, data);
            assertEquals(1, a.counter("implied_naks"));
            assertEquals(0, a.counter("ack_timeouts"));
        }
    }

    @OnSimulation
    void acknowledgementsAreCoalesced(Rig rig) {
        Pair pair = rig.pair(attributes().pathMtu(Mtu.MTU_256), attributes().pathMtu(Mtu.MTU_256));
        pair.a().run(pair.a().write(1, pair.b().memory, 64 * 256));
        assertEquals(64, pair.a().counter("packets_sent"));
        assertTrue(pair.b().counter("acks_sent") <= 8, pair.b().qp.counters()::toString);
    }

    @OnSimulation
    @Row({"RETRY-1", "RETRY-4"})
    void senderWaitsAsLongAsThePeersRnrTimerSays(Rig rig) {
        List<WirePacket> sends = watch(rig, Kind.SEND);
        for (int code = 0; code < 32; code++) {
            double millis = code == 0
                    ? 655.36
                    : code == 1 ? 0.01 : (code % 2 == 0 ? 0.01 : 0.015) * Math.pow(2, Math.floor(code / 2.0));
            Pair pair = rig.pair(
                    attributes().rnrRetry(1).minRnrTimer(20), attributes().minRnrTimer(code));
            sends.clear();
            assertLocalFailure(pair, pair.a().send(1, 8), RNR_RETRY_EXC_ERR);
            assertEquals(
                    Math.round(millis * 1e6) + ROUND_TRIP.toNanos(),
                    sends.get(1).timeNanos() - sends.get(0).timeNanos());
        }
    }

    @OnSimulation
    @Row("RETRY-5")
    void eachTryWaitsFourMicrosecondsTimesTwoToTheTimeout(Rig rig) {
        List<WirePacket> sends = watch(rig, Kind.SEND);
        rig.simulation().loss(1);
        for (int timeout : new int[] {1, 14, 31}) {
            End a = rig.pair(attributes().timeout(timeout).retryCount(2), attributes())
                    .a();
            sends.clear();
            long start = rig.simulation().now().toNanos();
            long wait = 4096L << timeout;
            a.post(a.send(1, 8));
            assertTrue(rig.simulation().runUntil(() -> a.qp.state() == ERR, Duration.ofDays(1)));
            assertEquals(start + 3 * wait, rig.simulation().now().toNanos());
            assertEquals(
                    List.of(start, start + wait, start + 2 * wait),
                    sends.stream().map(WirePacket::timeNanos).toList());
            a.sendFailed(1, RETRY_EXC_ERR);
        }
    }

    @OnSimulation
    @Row("RETRY-5")
    void timeoutZeroWaitsForEver(Rig rig) {
        End a = rig.pair(attributes().timeout(0), attributes()).a();
        rig.simulation().loss(1);
        a.post(a.send(1, 8));
        rig.simulation().advance(Duration.ofDays(365));
        a.assertQuietIn(RTS);
        assertEquals(1, a.counter("packets_sent"));
    }

    @OnSimulation
    @Row("RETRY-7")
    void acknowledgementReloadsBothCounters(Rig rig) {
        Pair pair = rig.pair(attributes().retryCount(2).rnrRetry(2), attributes());
        End a = pair.a();
        for (int round = 1; round <= 4; round++) {
            int waits = 2 * round;
            rig.simulation().inject(Fault.drop(any(Kind.SEND)).times(2));
            a.post(a.send(round, 8));
            assertTrue(rig.simulation().runUntil(() -> a.counter("rnr_waits") == waits, Expect.PATIENCE));
            pair.b().receive(round);
            a.sent(round);
        }
        assertEquals(8, a.counter("ack_timeouts"));
    }

    @OnSimulation
    @Row("RETRY-7")
    void rnrWaitsNeverUseTheRetryCount(Rig rig) {
        Pair pair = rig.pair(attributes().timeout(5).retryCount(0), attributes().minRnrTimer(20));
        pair.a().post(pair.a().send(1, 8), pair.a().send(2, 8));
        rig.simulation().advance(Duration.ofSeconds(1));
        pair.b().receive(1);
        pair.b().receive(2);
        pair.a().sent(1);
        pair.a().sent(2);
        assertTrue(pair.a().counter("rnr_waits") > 90);
    }

    @OnSimulation
    @Row("READ-5")
    void responderRefusesTheFirstReadBeyondItsDepth(Rig rig) {
        Pair pair = rig.pair(attributes().initiatorDepth(4), attributes().responderResources(2));
        End a = pair.a();
        a.post(IntStream.rangeClosed(1, 4)
                .mapToObj(id -> a.read(id, pair.b().memory, 8))
                .toArray(SendRequest[]::new));
        a.sent(1);
        a.sent(2);
        a.sendFailed(3, REM_INV_REQ_ERR, "max_dest_rd_atomic of 2");
        assertFlushed(a.sends, 4, 4);
    }

    @OnSimulation
    @Row("READ-6")
    void duplicateReadReadsMemoryAgain(Rig rig) {
        Pair pair = rig.pair();
        rig.simulation().inject(Fault.drop(any(Kind.READ_RESPONSE)).times(1));
        pair.b().memory.putLong(0, 1);
        pair.a().post(Verb.READ.between(pair));
        rig.settle();
        pair.b().memory.putLong(0, 2);
        pair.a().sent(1);
        assertEquals(2, pair.a().memory.getLong(0));
        assertEquals(1, pair.b().counter("read_replays"));
    }

    @OnSimulation
    void lateDuplicateOfAReadDoesNoHarmOnceItsRegionHasClosed(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion source = pair.b().register(8);
        rig.simulation()
                .inject(Fault.delay(Duration.ofSeconds(1), any(Kind.READ_REQUEST))
                        .times(1));
        pair.a().run(pair.a().read(1, source, 8));
        source.close();
        rig.simulation().advance(Duration.ofSeconds(1));
        assertEquals(1, pair.b().counter("duplicate_requests"));
        pair.b().assertQuietIn(QueuePairState.RTS);
        pair.a().run(Verb.READ.between(pair));
    }

    @OnSimulation
    @Row({"ATOM-7", "MISTAKE-7"})
    void atomicWhoseAnswerIsLostRunsOnceAndReturnsTheOldValue(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isAtomic)) {
            Pair pair = rig.pair();
            pair.a().memory.putLong(0, -1);
            rig.simulation().inject(Fault.drop(any(Kind.ATOMIC_RESPONSE)).times(3));
            pair.a().run(verb.between(pair));
            assertEquals(0, pair.a().memory.getLong(0));
            assertEquals(7, pair.b().memory.getLong(0));
            assertEquals(3, pair.b().counter("atomic_replays"));
        }
    }

    @OnSimulation
    void lostNakStillEndsInAnErrorThatGivesThePeersReason(Rig rig) {
        Pair pair = rig.pair();
        rig.simulation().inject(Fault.drop(any(Kind.NAK)));
        pair.a().post(Verb.WRITE.at(pair.a(), 0, 0));
        pair.a().sendFailed(1, RETRY_EXC_ERR, "8 tries", "belongs to no region");
    }

    @OnSimulation
    void lateAcknowledgementsAreNotBlamedWhenAConnectionThatHasWorkedDies(Rig rig) {
        QueuePairAttributes fromZero = attributes().sendPsn(0).receivePsn(0);
        Pair dying = rig.pair(fromZero, fromZero);
        Pair other = rig.pair(attributes().sendPsn(3), attributes().receivePsn(3));
        for (Pair pair : List.of(other, dying)) {
            rig.simulation()
                    .inject(Fault.delay(Duration.ofMillis(10), any(Kind.ACK)).times(1));
            pair.a().post(Verb.WRITE.between(pair));
            rig.settle();
            pair.a().post(pair.a().write(2, pair.b().memory, 8192));
            rig.settle();
        }
        List.of(other, dying).forEach(pair -> IntStream.of(1, 2).forEach(pair.a()::sent));
        rig.simulation().loss(1);
        dying.a().post(Verb.WRITE.between(dying));
        dying.a().sendFailed(1, RETRY_EXC_ERR, "may be gone");
    }

    @OnSimulation
    void sourceThatClosesBeforeAResendFailsTheRequest(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        MemoryRegion source = a.register(8);
        rig.simulation().inject(Fault.drop(any(Kind.WRITE)).times(3));
        a.post(
                Verb.WRITE.between(pair),
                Verb.WRITE.between(pair).id(2).sge(source, 0, 8),
                Verb.WRITE.between(pair).id(3));
        source.close();
        a.sent(1);
        a.sendFailed(2, LOC_PROT_ERR, "deregistered");
        assertFlushed(a.sends, 3, 3);
    }

    @OnSimulation
    void targetThatClosesInTheMiddleOfAMessageIsNeverTouchedAgain(Rig rig) {
        for (Verb verb : List.of(Verb.SEND, Verb.WRITE, Verb.READ)) {
            Pair pair = rig.pair();
            ByteBuffer buffer = ByteBuffer.allocate(20_000);
            MemoryRegion target = pair.b().pd.register(buffer, LOCAL_WRITE, REMOTE_WRITE, REMOTE_READ);
            pair.b().qp.postReceive(new ReceiveRequest().sge(target, 0, 20_000));
            pair.a().fill(0, 20_000);
            Fault tail = rig.simulation()
                    .inject(Fault.drop(packet -> packet.payloadLength() > 0).skip(2));
            pair.a().post(verb.at(pair.a(), target).sge(pair.a().memory, 0, 20_000));
            rig.settle();
            target.close();
            Arrays.fill(buffer.array(), (byte) 0);
            tail.cancel();
            pair.a().sendFailed(1, verb == Verb.SEND ? REM_OP_ERR : REM_ACCESS_ERR, "belongs to no region");
            assertArrayEquals(new byte[20_000], buffer.array());
        }
    }
}
