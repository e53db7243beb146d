package io.softverbs.provider.extended;

import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EBUSY;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.QueuePairConfig.Flag.CROSS_CHANNEL;
import static io.softverbs.api.QueuePairConfig.Flag.IGNORE_RECEIVE_OVERFLOW;
import static io.softverbs.api.QueuePairConfig.Flag.IGNORE_SEND_OVERFLOW;
import static io.softverbs.api.QueuePairConfig.Flag.MANAGED_RECEIVE;
import static io.softverbs.api.QueuePairConfig.Flag.MANAGED_SEND;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RESET;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertNoEvent;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.hex;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.PostTask;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import java.util.List;
import java.util.function.Consumer;

/** Waits, enables, managed queues and task lists. */
class CrossChannelTest {
    /** Returns a cross-channel end on the first device. */
    private static End master(Rig rig) {
        return pairWith(rig, config -> config.with(CROSS_CHANNEL)).a();
    }

    /** Returns a pair whose end A, on the first device, has a changed config. */
    private static Pair pairWith(Rig rig, Consumer<QueuePairConfig> configure) {
        return rig.connect(rig.end(rig.first(), RC, configure), rig.end(rig.second(), RC));
    }

    private static void postReads(Pair pair, int count) {
        for (int id = 0; id < count; id++) {
            pair.a().post(pair.a().read(id, pair.b().memory, 8));
        }
    }

    /** Asserts that just these requests complete, and that no other is under way. */
    private static void assertRun(End end, int from, int to) {
        for (int id = from; id < to; id++) {
            end.sent(id);
        }
        end.assertQuietIn(RTS);
    }

    @OnEachTransport
    void threeEnablesOfTwoThatEachAdvanceTheBaseReleaseSix(Rig rig) {
        End master = master(rig);
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND));
        postReads(managed, 8);
        assertRun(managed.a(), 0, 0);
        for (int i = 0; i < 3; i++) {
            WorkCompletion done = master.run(new SendRequest()
                    .enableSends(managed.a().qp, 2)
                    .advanceBase()
                    .signaled());
            assertEquals(CompletionOpcode.SEND_ENABLE, done.opcode());
        }
        assertRun(managed.a(), 0, 6);
        assertEquals(0, master.counter("dma_reads"));
    }

    @OnEachTransport
    void withOnlyTheLastAdvancingTheyReleaseTwo(Rig rig) {
        End master = master(rig);
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND));
        QueuePair target = managed.a().qp;
        postReads(managed, 8);
        master.post(
                new SendRequest().enableSends(target, 2),
                new SendRequest().enableSends(target, 2),
                new SendRequest().enableSends(target, 2).advanceBase());
        assertRun(managed.a(), 0, 2);

        // The base is the queue's, whoever posts.
        master(rig).post(new SendRequest().enableSends(target, 1));
        assertRun(managed.a(), 2, 3);
    }

    @OnEachTransport
    void ofWaitsForOneLessAsManyAndOneMoreTwoComplete(Rig rig) {
        int n = 5;
        End master = master(rig);
        Pair watched = rig.pair();
        CompletionQueue cq = watched.a().sends;
        master.post(
                new SendRequest().id(0).waitFor(cq, n - 1).signaled(),
                new SendRequest().id(1).waitFor(cq, n).signaled(),
                new SendRequest().id(2).waitFor(cq, n + 1).advanceBase().signaled());
        assertRun(master, 0, 0);
        postReads(watched, n);
        assertEquals(CompletionOpcode.CQE_WAIT, master.sent(0).opcode());
        assertRun(master, 1, 2);

        // The waits consumed nothing, and polling takes nothing from their count.
        assertRun(watched.a(), 0, n);
        master.post(
                new SendRequest().id(3).waitFor(cq, 0).signaled(),
                new SendRequest().id(4).waitFor(cq, 1).signaled());
        postReads(watched, 1);
        assertRun(master, 2, 4);
    }

    @OnEachTransport
    void aWaitCountsErrorsButNotUnsignaledSuccesses(Rig rig) {
        End master = master(rig);
        Pair watched = rig.pair();
        master.post(new SendRequest().id(0).waitFor(watched.a().sends, 2).signaled());
        watched.a().post(watched.a().read(1, watched.b().memory, 8).signaled(false));
        watched.a().run(watched.a().read(2, watched.b().memory, 8));
        assertRun(master, 0, 0);
        watched.a().post(watched.a().send(3, End.MEMORY_BYTES + 1).signaled(false));
        assertRun(master, 0, 1);
    }

    @OnEachTransport
    void anEnableOfZeroMeansAllThatWerePostedByThen(Rig rig) {
        End master = master(rig);
        Pair gate = rig.pair();
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND));
        postReads(managed, 3);
        master.post(new SendRequest().waitFor(gate.a().sends, 1), new SendRequest().enableSends(managed.a().qp, 0));
        postReads(managed, 2);
        assertRun(managed.a(), 0, 0);
        postReads(gate, 1);
        assertRun(managed.a(), 0, 3);
    }

    @OnEachTransport
    void anEnableCountsRequestsOfAnySizeAndNeverLowersTheLimit(Rig rig) {
        Pair managed = pairWith(rig, config -> config.maxInlineData(400).with(MANAGED_SEND, CROSS_CHANNEL));
        End master = master(rig);
        Pair gate = rig.pair();
        End a = managed.a();
        a.post(new SendRequest().waitFor(gate.a().sends, 1));
        for (int id = 0; id < 3; id++) {
            a.post(a.write(id, managed.b().memory, 400).inline(true));
        }
        master.post(
                new SendRequest().enableSends(a.qp, 3),
                new SendRequest().enableSends(a.qp, 1).signaled());
        master.sent(0);
        postReads(gate, 1);
        assertRun(a, 0, 2);
    }

    @OnEachTransport
    void aManagedRequestReadsItsDataWhenItIsEnabled(Rig rig) {
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND));
        managed.b().receive(1);
        managed.a().post(managed.a().send(1, 100));
        rig.settle();
        assertEquals(0, managed.a().counter("wqe_fetches"));
        byte[] late = managed.a().fill(0, 100);
        master(rig).post(new SendRequest().enableSends(managed.a().qp, 1));
        managed.b().received(1);
        assertHolds(managed.b().memory, 0, late);
    }

    @OnInfiniBand
    void aReceiveThatIsNotEnabledCountsAsAbsent(Rig rig) {
        End master = master(rig);
        Pair pair = pairWith(rig, config -> config.with(MANAGED_RECEIVE));
        for (int id = 0; id < 3; id++) {
            pair.a().receive(id);
            pair.b().post(pair.b().send(id, 8));
        }
        rig.await("an RNR wait", () -> pair.b().counter("rnr_waits") > 0);
        assertEmpty(pair.a().receives);

        WorkCompletion done =
                master.run(new SendRequest().enableReceives(pair.a().qp, 2).signaled());
        assertEquals(CompletionOpcode.RECEIVE_ENABLE, done.opcode());
        pair.a().received(0);
        pair.a().received(1);
        assertRun(pair.b(), 0, 2);
        assertEmpty(pair.a().receives);
    }

    @OnInfiniBand
    void anEnableStartsOnlyAfterEarlierRequestsHaveCompleted(Rig rig) {
        Pair master = pairWith(rig, config -> config.with(CROSS_CHANNEL));
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND));
        postReads(managed, 1);
        master.a().post(master.a().send(1, 8), new SendRequest().enableSends(managed.a().qp, 1));
        rig.await("an RNR wait", () -> master.a().counter("rnr_waits") > 0);
        assertRun(managed.a(), 0, 0);
        master.b().receive(1);
        assertRun(managed.a(), 0, 1);
    }

    @OnInfiniBand
    void everyTypeCanGiveAndTakeOrdersWithoutAPacket(Rig rig) {
        for (QueuePairType type : Route.types(rig)) {
            End master = new Route(rig, type, config -> config.with(CROSS_CHANNEL)).sender;
            Route managed = new Route(rig, type, config -> config.with(MANAGED_SEND));
            managed.receive(0, 8);
            managed.post(managed.sender.send(0, 8));
            assertRun(managed.sender, 0, 0);
            master.post(
                    new SendRequest().enableSends(managed.sender.qp, 1),
                    new SendRequest().waitFor(managed.sender.sends, 1).signaled());
            master.sent(0);
            assertEquals(8, managed.nextMessage().length);
            assertEquals(0, master.counter("packets_sent"));
        }
    }

    @OnEachTransport
    void mistakesAreRefusedAtPostAndLeaveTheBaseAlone(Rig rig) {
        End master = master(rig);
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND));
        QueuePair target = managed.a().qp;
        postReads(managed, 2);
        assertRefused(EINVAL, () -> managed.a().post(new SendRequest().waitFor(master.sends, 1)), "CROSS_CHANNEL");
        assertRefused(EINVAL, () -> managed.a().post(new SendRequest().enableSends(target, 1)), "CROSS_CHANNEL");
        assertRefused(EINVAL, () -> master.post(new SendRequest().enableSends(master.qp, 0)), "MANAGED_SEND");
        assertRefused(EINVAL, () -> master.post(new SendRequest().enableReceives(target, 0)), "MANAGED_RECEIVE");
        assertRefused(
                EINVAL,
                () -> master.post(new SendRequest().enableSends(target, 3).advanceBase()),
                "enables 3",
                "only 2");
        assertRefused(EINVAL, () -> master.post(new SendRequest().enableSends(target, -1)), "count is -1");
        assertRefused(
                EINVAL,
                () -> master.post(master.request(1, 8).enableSends(target, 1).advanceBase()),
                "no SGE");
        assertRefused(
                EINVAL,
                () -> master.post(new SendRequest().waitFor(master.sends, 1).inline(true)),
                "INLINE");
        assertRefused(
                EINVAL,
                () -> master.post(new SendRequest().enableSends(target, 1).inline(true)),
                "INLINE");
        assertRefused(EINVAL, () -> master.post(new SendRequest().waitFor(managed.b().sends, 1)), "device");
        assertRefused(EINVAL, () -> master.post(master.send(1, 8).advanceBase()), "ADVANCE_BASE");
        SharedReceiveQueue srq = master.pd.createSharedReceiveQueue(4, 1);
        assertRefused(
                EINVAL,
                () -> rig.end(
                        master.pd, RC, config -> config.sharedReceiveQueue(srq).with(MANAGED_RECEIVE)),
                "MANAGED_RECEIVE");

        master.post(new SendRequest().enableSends(target, 1));
        assertRun(managed.a(), 0, 1);
    }

    @OnEachTransport
    void aDeviceWithoutCrossChannelRefusesIt(Rig rig) {
        rig.options(options -> options.profile(Profile.DEFAULT.withCapability(Capability.CROSS_CHANNEL, false)));
        for (QueuePairConfig.Flag flag : List.of(CROSS_CHANNEL, MANAGED_SEND, MANAGED_RECEIVE)) {
            assertRefused(EOPNOTSUPP, () -> rig.end(rig.first(), RC, config -> config.with(flag)), "CROSS_CHANNEL");
        }
    }

    @OnEachTransport
    void whatAPendingRequestNamesIsBusyUntilThatIsFlushed(Rig rig) {
        End master = master(rig);
        CompletionQueue idle = rig.first().createCompletionQueue(4);
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND, MANAGED_RECEIVE));
        End a = managed.a();
        postReads(managed, 1);
        a.receive(5);
        master.post(
                new SendRequest().id(1).waitFor(idle, 1),
                new SendRequest().id(2).enableSends(a.qp, 1));
        assertRefused(EBUSY, idle::close, "CQE_WAIT", hex(master.qp.number()));
        assertRefused(EBUSY, a.qp::close, "enable", hex(master.qp.number()));

        master.moveTo(ERR);
        master.sendFailed(1, WR_FLUSH_ERR);
        master.sendFailed(2, WR_FLUSH_ERR);
        assertRun(a, 0, 0);
        a.moveTo(ERR);
        a.sendFailed(0, WR_FLUSH_ERR);
        a.receiveFailed(5, WR_FLUSH_ERR);
        idle.close();
        a.qp.close();
    }

    @OnInfiniBand
    void aResetForgetsTheBaseAndWhatWasEnabled(Rig rig) {
        End master = master(rig);
        Pair managed = pairWith(rig, config -> config.with(MANAGED_SEND));
        for (int life = 0; life < 2; life++) {
            postReads(managed, 2);
            assertRun(managed.a(), 0, 0);
            master.post(new SendRequest().enableSends(managed.a().qp, 1).advanceBase());
            assertRun(managed.a(), 0, 1);
            managed.a().moveTo(RESET);
            managed.b().moveTo(RESET);
            rig.connect(managed.a(), managed.b());
        }
    }

    @OnEachTransport
    void queuesThatAreNeverPolledCanBeUsedFarBeyondTheirSize(Rig rig) {
        int rounds = 40;
        CompletionQueue unpolled = rig.first()
                .createCompletionQueue(CompletionQueueConfig.ofCapacity(2).ignoreOverrun());
        Pair pair = pairWith(
                rig,
                config -> config.sendCq(unpolled)
                        .receiveCq(unpolled)
                        .maxSendRequests(2)
                        .maxReceiveRequests(2)
                        .with(IGNORE_SEND_OVERFLOW, IGNORE_RECEIVE_OVERFLOW));
        End master = master(rig);
        for (int i = 0; i < rounds; i++) {
            pair.a().receive(i);
            pair.a().post(pair.a().read(i, pair.b().memory, 8));
            master.run(new SendRequest().waitFor(unpolled, 2 * i + 1).signaled());
            pair.b().run(pair.b().send(i, 8));
            master.run(new SendRequest().waitFor(unpolled, 2 * i + 2).signaled());
        }
        assertNoEvent(rig.first());
        WorkCompletion[] newest = WorkCompletion.array(rounds);
        int held = unpolled.poll(newest);
        assertEquals(unpolled.capacity(), held);
        assertEquals(rounds - 1, newest[held - 1].id());
    }

    @OnEachTransport
    void aSlotThatTheDeviceHasNotFinishedIsNotReusedEvenThen(Rig rig) {
        Pair pair = pairWith(
                rig,
                config -> config.maxSendRequests(2)
                        .maxReceiveRequests(2)
                        .with(MANAGED_SEND, IGNORE_SEND_OVERFLOW, IGNORE_RECEIVE_OVERFLOW));
        QueueSizes sizes = pair.a().qp.sizes();
        postReads(pair, sizes.maxSendRequests());
        assertRefused(ENOMEM, () -> postReads(pair, 1), "full");
        for (int id = 0; id < sizes.maxReceiveRequests(); id++) {
            pair.a().receive(id);
        }
        assertRefused(ENOMEM, () -> pair.a().receive(9), "full");
    }

    @OnEachTransport
    void aTaskListPostsInOrderAndStopsAtARefusal(Rig rig) {
        End master = master(rig);
        Pair pair = pairWith(rig, config -> config.with(MANAGED_SEND, MANAGED_RECEIVE));
        End a = pair.a();
        SendRequest bad = new SendRequest().enableSends(a.qp, 9);
        List<PostTask> tasks = List.of(
                new PostTask(a.qp, new ReceiveRequest().id(7).sge(a.memory, 0, 8)),
                new PostTask(master.qp, new SendRequest().enableReceives(a.qp, 1)),
                new PostTask(a.qp, a.read(0, pair.b().memory, 8).next(a.read(1, pair.b().memory, 8))),
                new PostTask(master.qp, new SendRequest().enableSends(a.qp, 1).next(bad)),
                new PostTask(master.qp, new SendRequest().enableSends(a.qp, 2)));
        assertSame(
                bad,
                assertRefused(EINVAL, () -> rig.first().postTasks(tasks), "task 4 of 5")
                        .badRequest());
        assertRun(a, 0, 1);
        pair.b().run(pair.b().send(1, 8));
        a.received(7);
    }
}
