package io.softverbs.provider.extended;

import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** One large send delivers what N sends would, for each rule set on each type of queue pair. */
class LsoEquivalenceTest {
    private static final int MAX_SEGMENTS = 8;
    private static final int SLOT = 8192;
    private static final int CASES = 6;

    private final Random random = new Random(5);

    /** A large send and the messages that it stands for. */
    private record Case(String title, SendRequest request, List<byte[]> messages) {}

    private static Route route(Rig rig, QueuePairType type) {
        return new Route(rig, type, config -> config.maxLsoHeader(LsoFrames.MAX_HEADER));
    }

    private Case draw(Route route, LsoRuleSet ruleSet, int leastSegments) {
        LsoFrames frames = new LsoFrames(ruleSet, random, false);
        int mostMss = Math.min(5000, route.sender.qp.lsoOffers().get(0).maxSegment() - LsoFrames.MAX_HEADER);
        int mss = 1 + random.nextInt(random.nextBoolean() ? 40 : mostMss);
        int segments = leastSegments + random.nextInt(MAX_SEGMENTS - leastSegments + 1);
        int length = segments == 0 ? 0 : segments * mss - (random.nextBoolean() ? 0 : random.nextInt(mss));

        // Entries of any length, with gaps between them, that end anywhere within the segments.
        SendRequest request = new SendRequest()
                .id(1)
                .largeSend(ByteBuffer.wrap(frames.template()), mss)
                .signaled();
        byte[] payload = pattern(random.nextLong(), length);
        for (int entry = 0, from = 0; entry < 4; entry++) {
            int part = entry == 3 ? length - from : random.nextInt(length - from + 1);
            route.sender.memory.put(from + 3L * entry, payload, from, part);
            request.addSge(route.sender.memory, from + 3L * entry, part);
            from += part;
        }
        route.sender.qp.selectLso(ruleSet);
        return new Case(
                ruleSet + " on " + route + ", " + length + " bytes, mss " + mss, request, frames.cut(payload, mss));
    }

    private static void postReceives(Route route, Case sample, int from, int to) {
        for (int i = from; i < to; i++) {
            route.receive((long) i * SLOT, sample.messages.get(i).length);
        }
    }

    private static void assertArrive(Route route, Case sample, int from, int to) {
        for (int i = from; i < to; i++) {
            assertArrayEquals(sample.messages.get(i), route.nextMessage(), sample.title + ", segment " + i);
        }
    }

    private static void assertDelivers(Route route, Case sample) {
        postReceives(route, sample, 0, sample.messages.size());
        route.post(sample.request);
        assertArrive(route, sample, 0, sample.messages.size());
        assertEquals(CompletionOpcode.LARGE_SEND, route.sender.sent(1).opcode());
    }

    private static void postAsSends(Route route, Case sample) {
        for (int i = 0; i < sample.messages.size(); i++) {
            route.sender.memory.put((long) i * SLOT, sample.messages.get(i));
            route.post(new SendRequest()
                    .id(2)
                    .send()
                    .sge(route.sender.memory, (long) i * SLOT, sample.messages.get(i).length)
                    .signaled(i == sample.messages.size() - 1));
        }
    }

    @OnEachTransport
    void aLargeSendDeliversWhatItsSendsDo(Rig rig) {
        for (QueuePairType type : Route.types(rig)) {
            Route route = route(rig, type);
            long segments = 0;
            for (int i = 0; i < CASES * LsoFrames.RULE_SETS.size(); i++) {
                Case sample = draw(route, LsoFrames.RULE_SETS.get(i / CASES), 0);
                assertDelivers(route, sample);
                segments += sample.messages.size();

                postReceives(route, sample, 0, sample.messages.size());
                postAsSends(route, sample);
                assertArrive(route, sample, 0, sample.messages.size());
                route.sender.sent(2);
            }
            rig.settle();
            assertEmpty(route.receives);
            assertEmpty(route.sender.sends);
            assertEquals(segments, route.sender.counter("lso_segments"));
        }
    }

    @OnSimulation
    void itDoesSoUnderLoss(Rig rig) {
        rig.simulation().loss(0.05).duplication(0.05).reordering(0.05);
        for (QueuePairType type : Route.reliableTypes(rig)) {
            Route route = route(rig, type);
            for (int i = 0; i < 3 * CASES * LsoFrames.RULE_SETS.size(); i++) {
                assertDelivers(route, draw(route, LsoFrames.RULE_SETS.get(i % LsoFrames.RULE_SETS.size()), 0));
            }
            assertTrue(route.sender.counter("retransmits") > 0 && route.receiverCounter("duplicate_requests") > 0);
            assertEmpty(route.receives);
        }
    }

    @OnInfiniBand
    void aReliableSenderWaitsWhenReceivesRunOutHalfway(Rig rig) {
        if (rig.kind() == TransportKind.SIMULATED) {
            rig.simulation().loss(0.05);
        }
        for (QueuePairType type : Route.reliableTypes(rig)) {
            Route route = route(rig, type);
            for (LsoRuleSet ruleSet : LsoFrames.RULE_SETS) {
                Case sample = draw(route, ruleSet, 2);
                int half = sample.messages.size() / 2;
                long waits = route.sender.counter("rnr_waits");
                postReceives(route, sample, 0, half);
                route.post(sample.request);
                assertArrive(route, sample, 0, half);
                rig.await("an RNR wait", () -> route.sender.counter("rnr_waits") > waits);
                assertEmpty(route.sender.sends);

                postReceives(route, sample, half, sample.messages.size());
                assertArrive(route, sample, half, sample.messages.size());
                route.sender.sent(1);
            }
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    void onIwarpRunningOutOfReceivesEndsTheConnectionAsItDoesForTheSends(Rig rig) {
        for (LsoRuleSet ruleSet : LsoFrames.RULE_SETS) {
            for (boolean large : List.of(true, false)) {
                Route route = route(rig, RC);
                Case sample = draw(route, ruleSet, 2);
                int half = sample.messages.size() / 2;
                postReceives(route, sample, 0, half);
                if (large) {
                    route.post(sample.request);
                } else {
                    postAsSends(route, sample);
                }
                assertArrive(route, sample, 0, half);
                assertEvent(rig.second(), AsyncEvent.Type.QP_REQ_ERR, route.receiver, "no receive");
                route.sender.awaitState(ERR);
                assertEquals(ERR, route.receiver.state());
                assertEmpty(route.receives);
            }
        }
    }

    @OnInfiniBand
    void anUnreliableSenderLosesTheSegmentsThatFindNoReceive(Rig rig) {
        for (QueuePairType type : List.of(UC, UD)) {
            Route route = route(rig, type);
            Case sample = draw(route, LsoRuleSet.UDP_IPV6, MAX_SEGMENTS);
            postReceives(route, sample, 0, 3);
            route.run(sample.request);
            assertArrive(route, sample, 0, 3);
            assertEquals(MAX_SEGMENTS - 3, route.receiverCounter("drop_no_receive"));
        }
    }

    @OnEachTransport
    void aUdpChecksumOfZeroIsSentAsAllOnes(Rig rig) {
        Route route = route(rig, RC);
        LsoFrames frames = new LsoFrames(LsoRuleSet.UDP_IPV4, random, true);
        // A payload that is the checksum of the frame without it brings the sum to zero.
        byte[] payload = Arrays.copyOfRange(frames.cut(new byte[2], 2).get(0), 40, 42);
        route.sender.memory.put(0, payload);
        route.sender.qp.selectLso(LsoRuleSet.UDP_IPV4);
        route.receive(0, SLOT);
        route.run(route.sender.request(1, 2).largeSend(ByteBuffer.wrap(frames.template()), 2));
        assertEquals(0xFFFF, ByteBuffer.wrap(route.nextMessage()).getChar(40));
    }
}
