package io.softverbs.provider.extended;

import static io.softverbs.api.CompletionStatus.LOC_LEN_ERR;
import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.LOC_QP_OP_ERR;
import static io.softverbs.api.CompletionStatus.REM_INV_REQ_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EEXIST;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.QueuePairConfig.Flag.CROSS_CHANNEL;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.Capability;
import io.softverbs.api.Limit;
import io.softverbs.api.LsoOffer;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.Profile;
import io.softverbs.provider.SegmentEditor;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Negotiating rule sets, what a large send refuses, and rule sets of the user's own. */
class LsoTest {
    private static final LsoRuleSet CUSTOM = new LsoRuleSet("custom", 3);

    private static Route route(Rig rig, QueuePairType type, LsoRuleSet ruleSet) {
        Route route = new Route(rig, type, config -> config.maxLsoHeader(128).with(CROSS_CHANNEL));
        route.sender.qp.selectLso(ruleSet);
        return route;
    }

    private static SendRequest large(Route route, byte[] header, int mss, long length) {
        return route.sender.request(1, length).largeSend(ByteBuffer.wrap(header), mss);
    }

    private static byte[] template(LsoRuleSet ruleSet) {
        return new LsoFrames(ruleSet, new Random(1), true).template();
    }

    @OnEachTransport
    void everyTypeOffersTheBuiltInRuleSetsWithItsLimits(Rig rig) {
        for (QueuePairType type : Route.types(rig)) {
            Route route = new Route(rig, type, config -> config.maxLsoHeader(100));
            List<LsoOffer> offers =
                    route.way == null ? route.sender.qp.lsoOffers() : route.sender.qp.lsoOffers(route.way);
            int payload = rig.first().limit(Limit.MAX_TSO);
            int segment = type == UD ? rig.first().queryPort().activeMtu().bytes() : 100 + 0xFFFF;
            assertEquals(
                    LsoFrames.RULE_SETS.stream()
                            .map(ruleSet -> new LsoOffer(ruleSet, 100, payload, segment))
                            .toList(),
                    offers);
        }
    }

    @OnEachTransport
    void aLargeSendNeedsASelectedRuleSet(Rig rig) {
        Route plain = new Route(rig, RC);
        assertEquals(List.of(), plain.sender.qp.lsoOffers());
        assertRefused(EINVAL, () -> plain.sender.qp.selectLso(LsoRuleSet.REPLICATE), "maxLsoHeader");
        assertRefused(EINVAL, () -> plain.post(large(plain, new byte[0], 8, 8)), "no LSO rule set");

        Route route = new Route(rig, RC, config -> config.maxLsoHeader(64));
        assertRefused(
                EINVAL, () -> route.sender.qp.selectLso(new LsoRuleSet("tcp-ipv4", 2)), "tcp-ipv4 v2", "tcp-ipv4 v1");
        assertRefused(EINVAL, () -> route.post(large(route, new byte[4], 8, 8)), "selectLso");
    }

    @OnEachTransport
    void aDeviceWithoutLsoRefusesIt(Rig rig) {
        rig.options(options -> options.profile(Profile.DEFAULT.withCapability(Capability.LSO, false)));
        assertFalse(rig.first().supports(Capability.LSO));
        assertRefused(EOPNOTSUPP, () -> rig.end(rig.first(), RC, config -> config.maxLsoHeader(14)), "LSO");
        Route route = new Route(rig, RC);
        assertRefused(EOPNOTSUPP, () -> route.post(large(route, new byte[4], 8, 8)), "LSO");
    }

    @OnEachTransport
    void aHeaderThatDoesNotSuitTheRuleSetIsRefused(Rig rig) {
        Route route = route(rig, RC, LsoRuleSet.TCP_IPV4);
        byte[] tcp4 = template(LsoRuleSet.TCP_IPV4);
        assertUnsuited(route, template(LsoRuleSet.TCP_IPV6), "not IPv4");
        assertUnsuited(route, template(LsoRuleSet.UDP_IPV4), "protocol 17");
        assertUnsuited(route, Arrays.copyOf(tcp4, 55), "ends at byte 54");
        for (int length = 0; length < tcp4.length; length++) {
            assertUnsuited(route, Arrays.copyOf(tcp4, length), "needs");
        }
        assertUnsuited(route, with(tcp4, 14, 0x44), "header length is 16");
        assertUnsuited(route, with(tcp4, 46, 0x40), "ends at byte 50");
        assertUnsuited(route, with(tcp4, 20, 0x20), "fragment");
        assertUnsuited(route, with(tcp4, 21, 1), "fragment");
        for (int flag : new int[] {0x02, 0x04, 0x20}) {
            assertUnsuited(route, with(tcp4, 47, flag), "SYN, RST or URG");
        }
        route.sender.qp.selectLso(LsoRuleSet.UDP_IPV6);
        assertUnsuited(route, with(template(LsoRuleSet.UDP_IPV6), 20, 44), "fragment");
        assertUnsuited(route, with(template(LsoRuleSet.UDP_IPV6), 20, 60), "header");
        route.sender.assertQuietIn(RTS);
    }

    private static byte[] with(byte[] header, int index, int value) {
        byte[] changed = header.clone();
        changed[index] = (byte) value;
        return changed;
    }

    private static void assertUnsuited(Route route, byte[] header, String phrase) {
        assertRefused(EINVAL, () -> route.post(large(route, header, 100, 300)), "rule set", phrase);
    }

    @OnEachTransport
    void anIpLengthStopsAt65535(Rig rig) {
        Route route = route(rig, RC, LsoRuleSet.UDP_IPV4);
        byte[] header = template(LsoRuleSet.UDP_IPV4);
        int most = 0xFFFF - 28;
        assertRefused(EINVAL, () -> route.post(large(route, header, most + 1, most + 1)), 65536, 65535);

        MemoryRegion inbox = route.pd.register(ByteBuffer.allocate(70_000), Access.LOCAL_WRITE);
        route.receiver.postReceive(new ReceiveRequest().sge(inbox, 0, inbox.length()));
        route.run(large(route, header, most, most));
        assertEquals(14 + 0xFFFF, assertSuccess(route.receives, 0).byteLength());
        assertHolds(inbox, 16, new byte[] {-1, -1});
    }

    @OnEachTransport
    void whatDoesNotBelongToALargeSendIsRefusedByName(Rig rig) {
        Route route = route(rig, RC, LsoRuleSet.REPLICATE);
        byte[] header = new byte[4];
        assertRefused(EINVAL, () -> route.post(large(route, header, 0, 16)), "mss is 0");
        assertRefused(EINVAL, () -> route.post(large(route, header, 0x10000, 16)), "mss is 65536");
        assertRefused(EINVAL, () -> route.post(large(route, header, 8, 16).inline(true)), "INLINE");
        assertRefused(EINVAL, () -> route.post(large(route, header, 8, 16).immediate(1)), "IMMEDIATE");
        assertRefused(EINVAL, () -> route.post(large(route, header, 8, 16).invalidate(1)), "INVALIDATE");
        assertRefused(EINVAL, () -> route.post(large(route, header, 8, 16).remoteSrq(1)), "REMOTE_SRQ");
        assertRefused(EINVAL, () -> route.post(large(route, header, 8, 16).advanceBase()), "ADVANCE_BASE");
        assertRefused(
                EINVAL, () -> route.post(large(route, header, 8, 16).calc(CalcOperation.ADD, CalcType.INT)), "CALC");
    }

    @OnInfiniBand
    void aDatagramSegmentMustFitTheMtu(Rig rig) {
        Route route = route(rig, UD, LsoRuleSet.REPLICATE);
        int mtu = rig.first().queryPort().activeMtu().bytes();
        assertRefused(EINVAL, () -> route.post(large(route, new byte[10], mtu - 9, 1)), "MTU", mtu);
        route.receive(0, mtu);
        route.run(large(route, new byte[10], mtu - 10, mtu - 10));
        assertEquals(mtu, route.nextMessage().length);
    }

    @OnEachTransport
    void thePayloadStopsAtMaxTso(Rig rig) {
        rig.options(options -> options.profile(Profile.DEFAULT.withLimit(Limit.MAX_TSO, 2000)));
        Route route = route(rig, RC, LsoRuleSet.REPLICATE);
        assertRefused(EINVAL, () -> route.post(large(route, new byte[0], 2000, 2001)), "max_tso", 2001);
        route.receive(0, 2000);
        route.run(large(route, new byte[0], 2000, 2000));
        assertEquals(2000, route.nextMessage().length);
    }

    @OnEachTransport
    void theHeaderAndTheRuleSetAreThoseAtPost(Rig rig) {
        Route route = route(rig, RC, LsoRuleSet.REPLICATE);
        End sender = route.sender;
        byte[] header = template(LsoRuleSet.UDP_IPV4);
        ByteBuffer posted =
                ByteBuffer.wrap(LsoFrames.join(new byte[5], header)).position(5).order(ByteOrder.LITTLE_ENDIAN);
        Pair gate = rig.connect(rig.end(rig.first(), RC), rig.end(rig.second(), RC));
        route.receive(0, 100);
        sender.post(
                new SendRequest().waitFor(gate.a().sends, 1),
                sender.request(1, 0).largeSend(posted, 8));
        assertEquals(5, posted.position());

        Arrays.fill(posted.array(), (byte) 0);
        sender.qp.selectLso(LsoRuleSet.UDP_IPV4);
        gate.a().run(gate.a().write(1, gate.b().memory, 0));
        assertArrayEquals(header, route.nextMessage());
    }

    @OnEachTransport
    void aBadEntryFailsTheRequestBeforeAnySegment(Rig rig) {
        Route route = route(rig, RC, LsoRuleSet.REPLICATE);
        route.receive(0, 100);
        route.post(large(route, new byte[4], 8, 16).addSge(route.sender.memory, End.MEMORY_BYTES - 1, 2));
        route.sender.sendFailed(1, LOC_PROT_ERR, "entry 2 of 2");
        assertEquals(0, route.sender.counter("lso_segments"));
    }

    @OnInfiniBand
    void aSegmentThatFailsFailsTheRequestOnce(Rig rig) {
        Route route = route(rig, RC, LsoRuleSet.REPLICATE);
        route.receive(0, 12);
        route.receive(100, 11);
        route.sender.post(large(route, new byte[4], 8, 32), route.sender.send(2, 0));
        assertEquals(12, route.nextMessage().length);
        assertFailure(route.receives, 100, LOC_LEN_ERR);
        route.sender.sendFailed(1, REM_INV_REQ_ERR);
        route.sender.sendFailed(2, WR_FLUSH_ERR);
        route.sender.assertQuietIn(ERR);
    }

    @OnEachTransport
    void aRuleSetOfOnesOwnSeesEachSegmentOnEveryType(Rig rig) {
        SoftDevice.of(rig.first()).registerLsoRuleSet(CUSTOM, (header, segment) -> {
            byte[] last = new byte[1];
            segment.readPayload(segment.length() - 1, last, 0, 1);
            header.put((byte) segment.index())
                    .put((byte) segment.count())
                    .put((byte) segment.offset())
                    .put(last);
        });
        for (QueuePairType type : Route.types(rig)) {
            Route route = route(rig, type, CUSTOM);
            assertTrue(route.sender.qp.lsoOffers().stream()
                    .anyMatch(offer -> offer.ruleSet().equals(CUSTOM)));
            route.sender.memory.put(0, new byte[] {11, 12, 13});
            route.receive(0, 10);
            route.receive(100, 10);
            route.run(large(route, new byte[] {0, 0, 0, 0, 9}, 2, 3));
            assertArrayEquals(new byte[] {0, 2, 0, 12, 9, 11, 12}, route.nextMessage());
            assertArrayEquals(new byte[] {1, 2, 2, 13, 9, 13}, route.nextMessage());
        }
        assertRefused(
                EEXIST, () -> SoftDevice.of(rig.first()).registerLsoRuleSet(CUSTOM, (header, segment) -> {}), CUSTOM);
        End elsewhere = rig.end(rig.second(), RC, config -> config.maxLsoHeader(8));
        assertRefused(EINVAL, () -> elsewhere.qp.selectLso(CUSTOM), "does not offer");
    }

    @OnEachTransport
    void aRuleSetThatThrowsFailsOnlyItsOwnQueuePair(Rig rig) {
        SoftDevice.of(rig.first()).registerLsoRuleSet(CUSTOM, new SegmentEditor() {
            @Override
            public void check(ByteBuffer header, int mss, long payloadLength) {
                if (header.limit() == 0) {
                    throw new IllegalArgumentException("it has no room for the index");
                }
            }

            @Override
            public void edit(ByteBuffer header, Segment segment) {
                header.put(segment.index(), (byte) 1);
            }
        });
        Route route = route(rig, RC, CUSTOM);
        assertRefused(EINVAL, () -> route.post(large(route, new byte[0], 8, 24)), CUSTOM, "no room for the index");
        route.receive(0, 100);
        route.post(large(route, new byte[1], 8, 24));
        route.sender.sendFailed(1, LOC_QP_OP_ERR, CUSTOM, "IndexOutOfBoundsException", "segment 1");

        Pair other = rig.pair();
        other.a().run(other.a().read(2, other.b().memory, 8));
    }
}
