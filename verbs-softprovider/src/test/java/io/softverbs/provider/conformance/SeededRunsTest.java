package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Mixed operations over a link that loses, duplicates and reorders: each arrives once, in order and intact. */
class SeededRunsTest {

    private static final int TRIES = 8;
    private static final Pattern UNACKNOWLEDGED = Pattern.compile("did not acknowledge PSN 0x(\\p{XDigit}+)");

    private final Map<String, Long> totals = new HashMap<>();

    /** Each connection has that many operations, split between its two directions, of up to {@code longest} bytes. */
    private record Load(int connections, int operations, int longest, double loss) {}

    @Test
    void thousandRunsUnderTenPercentLossDeliverEverything() {
        int gaveUp = runSeeds(1000, new Load(1, 200, 1536, 0.10));
        assertTrue(gaveUp < 10, gaveUp + " runs gave up");
        for (String path : List.of(
                "retransmits",
                "ack_timeouts",
                "sequence_naks_received",
                "implied_naks",
                "rnr_waits",
                "duplicate_requests",
                "read_replays",
                "atomic_replays",
                "psn_wraps")) {
            assertTrue(totals.get(path) >= 100, () -> "too few " + path + " in " + totals);
        }
    }

    @Test
    void readsThatAreAskedForInPiecesAndWritesWiderThanTheWindowSurviveLoss() {
        assertEquals(0, runSeeds(30, new Load(1, 20, 60_000, 0.03)));
    }

    @Test
    void connectionsThatShareOneWindowAllFinish() {
        assertEquals(0, runSeeds(10, new Load(20, 30, 5_000, 0.03)));
    }

    @Test
    void underHeavyLossARunGivesUpOnlyAfterEightLostTries() {
        int gaveUp = runSeeds(100, new Load(1, 200, 1536, 0.35));
        assertTrue(gaveUp > 20, gaveUp + " runs gave up, too few to check why");
    }

    /** Returns how many runs ended in a RETRY_EXC_ERR that the link had earned. */
    private int runSeeds(int runs, Load load) {
        int gaveUp = 0;
        for (long seed = 1; seed <= runs; seed++) {
            try (Rig rig = new Rig(TransportKind.SIMULATED, seed)) {
                if (run(rig, seed, load) != null) {
                    gaveUp++;
                    replayAndJudge(seed, load);
                }
                rig.first().counters().forEach((name, value) -> totals.merge(name, value, Long::sum));
                rig.second().counters().forEach((name, value) -> totals.merge(name, value, Long::sum));
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
            }
        }
        return gaveUp;
    }

    /** Recording is slow, so only a run that gave up is recorded; its seed repeats it exactly. */
    private static void replayAndJudge(long seed, Load load) {
        try (Rig rig = new Rig(TransportKind.SIMULATED, seed)) {
            List<WirePacket> wire = new ArrayList<>();
            rig.simulation().onPacket(wire::add);
            MixedTraffic failed = run(rig, seed, load);
            assertEveryTryWasLost(wire, failed.from, failed.failure());
        }
    }

    /** Returns the flow that got an error completion, or null if all was delivered. */
    private static MixedTraffic run(Rig rig, long seed, Load load) {
        SplittableRandom random = new SplittableRandom(seed);
        List<MixedTraffic> flows = new ArrayList<>();
        for (int i = 0; i < load.connections; i++) {
            Pair pair = connect(rig, random);
            int backwards = random.nextBoolean() ? 0 : random.nextInt(load.operations / 2);
            flows.add(new MixedTraffic(pair.a(), pair.b(), load.operations - backwards, load.longest, random));
            flows.add(new MixedTraffic(pair.b(), pair.a(), backwards, load.longest, random));
        }
        rig.simulation().loss(load.loss).duplication(0.05).reordering(0.05);
        for (int step = 0; !flows.stream().allMatch(MixedTraffic::isDone); step++) {
            for (MixedTraffic flow : flows) {
                flow.step();
                if (flow.failure() != null) {
                    return flow;
                }
            }
            rig.simulation().advance(Duration.ofNanos(20_000));
            assertTrue(step < 20_000, "the run makes no progress");
        }
        rig.settle();
        flows.forEach(MixedTraffic::assertNothingElseHappened);
        return null;
    }

    private static Pair connect(Rig rig, SplittableRandom random) {
        int psn = random.nextBoolean() ? 0xFFFFFF - random.nextInt(300) : random.nextInt(0xFFFFFF);
        int readDepth = 1 + random.nextInt(16);
        QueuePairAttributes both = attributes()
                .pathMtu(Mtu.MTU_256)
                .timeout(6)
                .sendPsn(psn)
                .receivePsn(psn)
                .initiatorDepth(readDepth)
                .responderResources(readDepth);
        return rig.pair(both, both);
    }

    /** Asserts that for each of the last eight sendings of the PSN, the link dropped the request or its answer. */
    private static void assertEveryTryWasLost(List<WirePacket> wire, End requester, WorkCompletion failure) {
        assertEquals(RETRY_EXC_ERR, failure.status(), failure::toString);
        Matcher matcher = UNACKNOWLEDGED.matcher(failure.explanation());
        assertTrue(matcher.find(), failure::toString);
        int psn = Integer.parseInt(matcher.group(1), 16);
        int tries = 0;
        boolean answerLost = false;
        for (int i = wire.size() - 1; i >= 0 && tries < TRIES; i--) {
            WirePacket packet = wire.get(i);
            boolean own = packet.source().equals(requester.device.gid());
            int ahead = packet.psn() - psn << 8 >> 8;
            if (own && isRequest(packet) && ahead <= 0 && -ahead < psnsOf(packet)) {
                tries++;
                assertTrue(
                        answerLost || !packet.fate().arrives(),
                        "try " + (TRIES + 1 - tries) + " and its answer got through: " + failure);
                answerLost = false;
            } else if (!own && !isRequest(packet) && ahead >= 0) {
                answerLost |= !packet.fate().arrives();
            }
        }
        assertEquals(TRIES, tries, failure::toString);
    }

    private static boolean isRequest(WirePacket packet) {
        return switch (packet.kind()) {
            case SEND, WRITE, READ_REQUEST, ATOMIC_REQUEST -> true;
            default -> false;
        };
    }

    /** A read takes one PSN for each packet of its response; its length ends the RETH. */
    private static int psnsOf(WirePacket request) {
        return request.kind() == WirePacket.Kind.READ_REQUEST
                ? Math.max(1, (request.bytes().getInt(24) + 255) / 256)
                : 1;
    }
}
