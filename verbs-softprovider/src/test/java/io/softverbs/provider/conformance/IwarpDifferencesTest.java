package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.AsyncEvent.Type.QP_FATAL;
import static io.softverbs.api.AsyncEvent.Type.QP_LAST_WQE_REACHED;
import static io.softverbs.api.AsyncEvent.Type.QP_REQ_ERR;
import static io.softverbs.api.AsyncEvent.Type.SQ_DRAINED;
import static io.softverbs.api.CompletionStatus.MW_BIND_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EISCONN;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairState.SQD;
import static io.softverbs.api.QueuePairType.DC_INITIATOR;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.api.QueuePairType.XRC_SEND;
import static io.softverbs.provider.conformance.Outcomes.assertAccessError;
import static io.softverbs.provider.conformance.Outcomes.assertDelivers;
import static io.softverbs.provider.conformance.Outcomes.assertInvalidRequest;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.TransportType;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** What iWARP does instead of each behaviour that it cannot share with InfiniBand. */
class IwarpDifferencesTest {
    /** Changes attributes that only a drained queue pair takes. */
    private static void change(End end, QueuePairAttributes changes) {
        end.moveTo(SQD);
        end.qp.modify(changes);
        end.moveTo(RTS);
    }

    private static void assertLacks(Device device, Capability capability, Runnable use) {
        assertFalse(device.supports(capability));
        assertRefused(
                EOPNOTSUPP,
                use::run,
                "capability " + capability,
                "iWARP",
                "device.supports(Capability." + capability + ")");
    }

    @OnEachTransport(TransportKind.IWARP)
    @NotOnIwarp({
        "UC",
        "UD",
        "MC",
        "XRC",
        "OBJ-6",
        "POST-10",
        "SRQ-4",
        "EV-8",
        "ST-3",
        "ST-4",
        "ST-6",
        "ST-8",
        "ST-11",
        "ST-13",
        "MISTAKE-11"
    })
    void everyServiceButRcIsRefused(Rig rig) {
        End end = rig.end(rig.first(), RC);
        Device device = end.device;
        assertEquals(TransportType.IWARP, device.transport());
        assertLacks(device, Capability.UC, () -> rig.end(device, UC));
        assertLacks(device, Capability.UD, () -> rig.end(device, UD));
        assertLacks(device, Capability.UD, () -> end.handleTo(end));
        assertLacks(device, Capability.MULTICAST, () -> end.qp.attachMulticast(Gid.parse("239.77.0.6")));
        assertLacks(device, Capability.XRC, () -> rig.end(device, XRC_SEND));
        assertLacks(device, Capability.XRC, device::createXrcDomain);
        assertLacks(device, Capability.DC, () -> rig.end(device, DC_INITIATOR));
    }

    @OnEachTransport(TransportKind.IWARP)
    @NotOnIwarp("RC-3")
    void sendWithImmediateIsRefusedEvenWithRfc7306(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(2);
        assertLacks(rig.first(), Capability.SEND_WITH_IMM, () -> pair.a().post(Verb.SEND_IMM.between(pair)));
        pair.b().assertQuietIn(RTS);
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row("MISTAKE-14")
    void writeWithImmediateAndAtomicsAreRefusedWithoutRfc7306(Rig rig) {
        Pair pair = rig.options(options -> options.rfc7306(false)).pair();
        pair.a().fill(0, 8);
        for (Verb verb : List.of(Verb.WRITE_IMM, Verb.CMP_SWAP, Verb.FETCH_ADD)) {
            Runnable post = () -> pair.a().post(verb.between(pair));
            assertLacks(rig.first(), verb.isAtomic() ? Capability.ATOMICS : Capability.WRITE_WITH_IMM, post);
            assertRefused(EOPNOTSUPP, post::run, "rfc7306=true");
        }
        pair.b().assertQuietIn(RTS);
        assertEquals(0, pair.b().memory.getLong(0));
        assertDelivers(pair.a(), pair.b());
    }

    @OnEachTransport(TransportKind.IWARP)
    @NotOnIwarp({"ST-5", "ST-7", "QP-9", "RC-10", "RC-16", "EV-2", "MISTAKE-10", "MISTAKE-16"})
    void onlyTheManagerConnectsSoThereIsNoRtrAndNoPsnOrNumberToGetWrong(Rig rig) {
        End a = StateRules.endIn(rig, RC, INIT);
        End b = rig.end(rig.second(), RC);
        assertRefused(EOPNOTSUPP, () -> StateRules.step(a, RTR), "connection manager");
        assertRefused(EOPNOTSUPP, () -> a.qp.connect(b.qp.endpoint()), "connection manager");
        assertRefused(EINVAL, () -> a.post(a.send(1, 8)), "INIT");
        rig.connect(a, b);
        assertDelivers(a, b);
        b.assertQuietIn(RTS);
        assertFalse(a.qp.query().has(QueuePairAttributes.Field.SQ_PSN));
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row({"QP-5", "QP-6", "QP-7", "QP-8", "QP-10", "QP-11", "QP-12"})
    void attributesComeFromTheHandshakeAndAreCheckedAsElsewhere(Rig rig) {
        End a = rig.pair(
                        attributes().initiatorDepth(8).responderResources(4),
                        attributes().responderResources(2))
                .a();
        assertEquals(2, a.qp.query().initiatorDepth());
        assertEquals(4, a.qp.query().responderResources());
        a.qp.modify(attributes().access(Set.of(REMOTE_READ)));
        assertEquals(Set.of(REMOTE_READ), a.qp.query().access());
        a.moveTo(SQD);
        assertRefused(EINVAL, () -> a.qp.modify(attributes().state(RTS).currentState(INIT)), "CUR_STATE");
        assertRefused(EINVAL, () -> a.qp.modify(attributes().port(2)), "PORT");
        assertRefused(EINVAL, () -> a.qp.modify(attributes().initiatorDepth(1000)), "MAX_QP_RD_ATOMIC");
        assertRefused(EINVAL, () -> a.qp.modify(attributes().retryCount(8)), "RETRY_CNT");
        assertRefused(
                EINVAL,
                () -> a.qp.modify(attributes().alternatePath(a.qp.endpoint().addressVector())),
                "ALT_PATH");
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row({"RETRY-1", "SRQ-7", "MISTAKE-3"})
    @NotOnIwarp({"RETRY-2", "RETRY-3", "RETRY-4", "RETRY-7", "CM-14", "MISTAKE-4"})
    void messageThatFindsNoReceiveEndsTheConnection(Rig rig) {
        assertFalse(rig.first().supports(Capability.RNR_RETRY));
        SharedReceiveQueue srq = rig.second().allocateProtectionDomain().createSharedReceiveQueue(1, 1);
        for (Verb verb : Verb.on(rig, Verb::needsReceive)) {
            Pair own = rig.pair();
            Pair shared = rig.connect(
                    rig.end(rig.first(), RC), rig.end(rig.second(), RC, config -> config.sharedReceiveQueue(srq)));
            for (Pair pair : List.of(own, shared)) {
                Object[] phrases = {"QP " + hex(pair.b().qp.number()) + " had no receive posted", "no RNR retry"};
                pair.a().post(verb.between(pair));
                pair.a().sent(1);
                pair.a().raised(QP_FATAL, phrases);
                pair.b().raised(QP_REQ_ERR, phrases);
                assertEquals(
                        List.of(ERR, ERR),
                        List.of(pair.a().qp.state(), pair.b().qp.state()));
            }
            shared.b().raised(QP_LAST_WQE_REACHED);
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    @NotOnIwarp({"RC-13", "RC-14", "RC-17", "RETRY-5", "RETRY-6", "READ-6", "ATOM-7", "MISTAKE-7"})
    void tcpDoesTheResendingSoAStallRepeatsNothingAndUsesNoRetry(Rig rig) throws Exception {
        Pair pair = rig.pair();
        End a = pair.a();
        change(a, attributes().timeout(1).retryCount(0));
        pair.b().soft().setPortActive(false);
        a.post(Verb.FETCH_ADD.between(pair), a.read(2, pair.b().memory, 0).sge(a.memory, 8, 8));
        assertEquals(0, a.sends.poll(WorkCompletion.array(1), Duration.ofMillis(20)));
        pair.b().soft().setPortActive(true);
        a.sent(1);
        a.sent(2);
        assertEquals(7, a.memory.getLong(8));
        a.assertCounted(2, "packets_sent");
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row("RC-12")
    @NotOnIwarp("RC-18")
    void framesOweNothingToTheMtu(Rig rig) {
        End a = rig.end(rig.options(options -> options.mtu(Mtu.MTU_256)).first(), RC);
        End b = rig.end(rig.options(options -> options.mtu(Mtu.MTU_1024)).second(), RC);
        rig.connect(a, b);
        byte[] data = a.fill(0, 10_000);
        a.run(a.write(1, b.memory, 10_000));
        assertHolds(b.memory, 0, data);
        a.assertCounted(1, "packets_sent");
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row({"RC-11", "FLUSH-4"})
    void peerThatFailsResetsOrClosesFlushesThisEndAtOnce(Rig rig) {
        List<Consumer<End>> endings = List.of(end -> end.moveTo(ERR), end -> end.moveTo(RESET), end -> end.qp.close());
        for (Consumer<End> ending : endings) {
            Pair pair = rig.pair();
            pair.a().receive(1);
            ending.accept(pair.b());
            pair.a()
                    .receiveFailed(
                            1,
                            WR_FLUSH_ERR,
                            "closed the connection",
                            hex(pair.b().qp.number()));
            pair.a().assertQuietIn(ERR);
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row("MR-12")
    void operationThatTheQueuePairForbidsIsAnAccessError(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isRemote)) {
            Pair pair = rig.pair();
            pair.b().qp.modify(attributes().access(Set.of()));
            assertAccessError(pair, verb.between(pair), "access flags", verb.right);
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row("RC-15")
    void writeIsCheckedAndPlacedBeforeItsImmediateLooksForAReceive(Rig rig) {
        Pair pair = rig.pair();
        assertAccessError(pair, Verb.WRITE_IMM.at(pair.a(), 0, 0), "rkey");
        pair = rig.pair();
        byte[] data = pair.a().fill(0, 8);
        pair.a().post(Verb.WRITE_IMM.between(pair));
        pair.b().raised(QP_REQ_ERR, "no receive");
        assertHolds(pair.b().memory, 0, data);
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row({"READ-4", "READ-5"})
    void handshakeLowersTheReadDepthAndOnlyRaisingItLaterIsInvalid(Rig rig) {
        Pair pair = rig.pair(attributes().initiatorDepth(8), attributes().responderResources(0));
        assertEquals(0, pair.a().qp.query().initiatorDepth());
        change(pair.a(), attributes().initiatorDepth(1));
        assertInvalidRequest(pair, Verb.READ.between(pair), "max_dest_rd_atomic of 0");
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row("MW-23")
    void sendThatInvalidatesAnUnknownKeyIsAnsweredWithATerminate(Rig rig) {
        Pair pair = rig.pair();
        pair.b().receive(2);
        pair.a().post(pair.a().send(1, 8).invalidate(0x77));
        pair.b().receiveFailed(2, MW_BIND_ERR, "0x77");
        pair.a().sent(1);
        pair.a().raised(QP_FATAL, "terminated", "0x77");
    }

    @OnEachTransport(TransportKind.IWARP)
    @NotOnIwarp("CM-16")
    void dataCannotOvertakeTheHandshakeSoThereIsNothingToNotify(Rig rig) {
        CmPeer.Ids ids = new CmPeer(rig.first()).connectTo(new CmPeer(rig.second()));
        assertRefused(EISCONN, ids.passive()::notifyEstablished, "established already");
    }

    @OnEachTransport(TransportKind.IWARP)
    @Row("EV-7")
    void drainWaitsForTheAnswersToReads(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        pair.b().soft().setPortActive(false);
        a.post(Verb.READ.between(pair));
        rig.await("the read to start", () -> a.counter("packets_sent") > 0);
        a.qp.modify(attributes().state(SQD).notifyWhenDrained(true));
        assertRefused(EINVAL, () -> a.moveTo(RTS), "draining");
        pair.b().soft().setPortActive(true);
        a.raised(SQ_DRAINED);
        a.sent(1);
        a.moveTo(RTS);
    }
}
