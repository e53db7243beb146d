package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.RNR_RETRY_EXC_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.QueuePairState.INIT;
import static io.softverbs.api.QueuePairState.RTR;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertAccessError;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.assertOneWarning;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Common mistakes: each gets the status that hardware gives, and says why. Other classes have those that they share. */
class MistakesTest {
    @OnEachTransport
    @Row("MISTAKE-1")
    void writeOneBytePastTheEndNamesTheRangeAndTheRegion(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion target = pair.b().register(100);
        assertAccessError(
                pair,
                pair.a().request(1, 100).write(target.address() + 1, target.remoteKey()),
                "100 bytes at " + hex(target.address() + 1),
                "region of 100 bytes at " + hex(target.address()),
                "1 byte past the end");
        assertHolds(target, 0, new byte[100]);
    }

    @OnEachTransport
    @Row("MISTAKE-2")
    void localKeyUsedAsRemoteKeyIsRecognised(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion target = pair.b().memory;
        assertAccessError(
                pair,
                Verb.WRITE.at(pair.a(), target.address(), target.localKey()),
                hex(target.localKey()),
                "is the lkey of",
                "remoteKey()");
    }

    @OnEachTransport
    @Row("MISTAKE-2")
    void localKeyWorksAsRemoteKeyWhereTheProfileMakesThemEqual(Rig rig) {
        Pair pair = rig.options(options -> options.profile(Profile.DEFAULT.withEqualKeys(true)))
                .pair();
        byte[] data = pair.a().fill(0, 8);
        pair.a()
                .run(Verb.WRITE.at(
                        pair.a(), pair.b().memory.address(), pair.b().memory.localKey()));
        assertHolds(pair.b().memory, 0, data);
    }

    @OnInfiniBand
    @Row("MISTAKE-3")
    void sendToAnEmptyReceiveQueueNamesThatQueuePair(Rig rig) {
        Pair pair = rig.pair(attributes().rnrRetry(0), attributes());
        assertLocalFailure(
                pair,
                pair.a().send(1, 8),
                RNR_RETRY_EXC_ERR,
                "QP " + hex(pair.b().qp.number()),
                "no receive posted");
    }

    @OnSimulation
    @Row("MISTAKE-4")
    void rnrTimerZeroStallsTheLongestAndWarnsOnce(Rig rig) {
        Pair pair = rig.pair(attributes().rnrRetry(7), attributes().minRnrTimer(0));
        for (int id = 1; id <= 2; id++) {
            Duration start = rig.simulation().now();
            pair.a().post(pair.a().send(id, 8));
            rig.settle();
            pair.b().receive(id);
            pair.a().sent(id);
            assertEquals(655.36, rig.simulation().now().minus(start).toNanos() / 1e6, 0.03);
        }
        assertOneWarning(pair.a(), "stalls for 655.36 ms", "min_rnr_timer is 0", "longest");
    }

    @OnEachTransport
    @Row("MISTAKE-8")
    void theThreeCausesOfEnomemAreToldApart(Rig rig) {
        Pair pair = rig.pair(RC, config -> config.maxSendRequests(4));
        End a = pair.a();
        QueueSizes sizes = a.qp.sizes();
        Supplier<SendRequest> good = () -> Verb.WRITE.between(pair);
        SendRequest wide = PostingTest.withEntries(good.get(), a, sizes.maxSendSges() + 1);
        assertRefused(
                ENOMEM,
                () -> a.post(good.get(), wide),
                "request 2 of 2",
                sizes.maxSendSges() + 1 + " SGEs",
                "limit of " + sizes.maxSendSges());
        SendRequest fat = good.get().inline(new byte[sizes.maxInlineData() + 1]);
        assertRefused(
                ENOMEM,
                () -> a.post(fat, good.get()),
                "request 1 of 2",
                sizes.maxInlineData() + 1 + " bytes of inline data",
                "limit of " + sizes.maxInlineData());
        int depth = sizes.maxSendRequests();
        SendRequest[] chain = Stream.generate(good).limit(depth).toArray(SendRequest[]::new);
        assertRefused(
                ENOMEM,
                () -> a.post(chain),
                "request " + depth + " of " + depth,
                "full with its " + depth + " requests");
    }

    @OnInfiniBand
    @Row("MISTAKE-10")
    void moveToRtrNamesWhatIsMissing(Rig rig) {
        End end = StateRules.endIn(rig, RC, INIT);
        QueuePairAttributes incomplete =
                StateRules.required(end.qp, RTR).clear(QueuePairAttributes.Field.MIN_RNR_TIMER);
        assertRefused(EINVAL, () -> end.qp.modify(incomplete), "needs MIN_RNR_TIMER");
        QueuePairAttributes withoutGid =
                StateRules.required(end.qp, RTR).addressVector(new AddressVector(null, 1, 64, 0));
        assertRefused(EINVAL, () -> end.qp.modify(withoutGid), "AV", "no GID");
        assertEquals(INIT, end.qp.state());
    }

    @OnEachTransport
    @Row("MISTAKE-13")
    void waitOnAnArmedQueueThatHoldsCompletionsWarnsOnce(Rig rig) throws Exception {
        CompletionChannel channel = rig.first().createCompletionChannel();
        CompletionQueue cq = rig.first().createCompletionQueue(4, channel);
        Pair pair = rig.connect(rig.end(rig.first(), RC, config -> config.sendCq(cq)), rig.end(rig.second(), RC));
        for (boolean pollsAfterArming : new boolean[] {true, false, false}) {
            pair.a().post(Verb.WRITE.between(pair));
            rig.settle();
            // The arming of the round before has fired.
            channel.awaitEvent(Duration.ZERO);
            cq.requestNotification();
            if (pollsAfterArming) {
                pair.a().sent(1);
            }
            assertNull(channel.awaitEvent(Duration.ofMillis(1)));
            assertEquals(pollsAfterArming ? 0 : 1, pair.a().soft().warnings().size());
        }
        assertOneWarning(pair.a(), "armed", "already holds completions");
    }

    @OnInfiniBand
    @Row("MISTAKE-14")
    void operationThatTheProfileLacksIsRefusedWithTheWayToQueryIt(Rig rig) {
        Profile lacking = Profile.DEFAULT.withName("lacking").withCapability(Capability.ATOMICS, false);
        Pair pair = rig.options(options -> options.profile(lacking)).pair();
        assertRefused(
                EOPNOTSUPP,
                () -> pair.a().post(Verb.FETCH_ADD.between(pair)),
                "profile is lacking",
                "device.supports(Capability.ATOMICS)");
    }

    @OnRealTransports
    @Row("MISTAKE-15")
    void registeredBufferOutlivesEveryReferenceToIt(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        MemoryRegion region = pair.b().register(4096);
        SendRequest write = a.write(1, region, 4096);
        SendRequest read = a.read(2, region, 0).sge(a.memory, 4096, 4096);
        region = null;
        WeakReference<Object> witness = new WeakReference<>(new Object());
        rig.await("a collection", () -> {
            System.gc();
            return witness.get() == null;
        });
        byte[] data = a.fill(0, 4096);
        a.run(write);
        a.run(read);
        assertHolds(a.memory, 4096, data);
    }

    @OnInfiniBand
    @Row("MISTAKE-16")
    void wrongFirstPsnIsNamedWhetherAheadOrBehind(Rig rig) {
        for (int expected : new int[] {0x100, 0x300}) {
            Pair pair = rig.pair(roomy().sendPsn(0x200), attributes().receivePsn(expected));
            pair.a().post(Verb.WRITE.between(pair));
            pair.a()
                    .sendFailed(
                            1,
                            RETRY_EXC_ERR,
                            "7 tries over ",
                            " ms",
                            "expects PSN " + hex(expected),
                            "dropped PSN 0x200",
                            "RQ_PSN");
        }
    }

    @OnInfiniBand
    @Row("MISTAKE-16")
    void wrongQueuePairNumberIsNamed(Rig rig) {
        End a = rig.end(rig.first(), RC);
        End b = rig.end(rig.second(), RC);
        int wrong = b.qp.number() ^ 0x800000;
        rig.connect(a, b, roomy().remoteQueuePair(wrong), attributes());
        a.post(a.write(1, b.memory, 8));
        a.sendFailed(1, RETRY_EXC_ERR, "7 tries over ", " ms", "dropped", "there is no QP " + hex(wrong));
    }

    @OnInfiniBand
    @Row("MISTAKE-16")
    void answersThatGoToTheWrongQueuePairAreNamed(Rig rig) {
        End a = rig.end(rig.first(), RC);
        End b = rig.end(rig.second(), RC);
        int wrong = a.qp.number() ^ 0x800000;
        rig.connect(a, b, roomy(), attributes().remoteQueuePair(wrong));
        a.post(a.write(1, b.memory, 8));
        a.sendFailed(1, RETRY_EXC_ERR, "7 tries over ", " ms", "QP " + hex(wrong));
    }

    /** Gives up after 117 ms, by when even a busy host has let the peer see a packet. */
    private static QueuePairAttributes roomy() {
        return attributes().timeout(12).retryCount(6);
    }
}
