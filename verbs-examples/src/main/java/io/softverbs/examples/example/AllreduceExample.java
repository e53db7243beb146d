package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.check;

import io.softverbs.api.Access;
import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.PostTask;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairConfig.Flag;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * An all-reduce that the devices run alone. In round r each of four ranks sends its sum so far to the rank whose number
 * differs in bit r, so after two rounds each holds three operands that add up to the total.
 */
final class AllreduceExample implements Example {
    private static final long[] VALUES = {1, 20, 300, 4000};
    private static final int ROUNDS = 2;

    // A rank's memory holds its own value, the operand that each round brings, and the total.
    private static final int OPERAND = 16;
    private static final int TOTAL = (1 + ROUNDS) * OPERAND;
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        List<Rank> ranks = new ArrayList<>();
        for (long value : VALUES) {
            ranks.add(new Rank(devices, value));
        }
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < ranks.size(); i++) {
                int partner = i ^ 1 << round;
                if (i < partner) {
                    ranks.get(i).connect(round, ranks.get(partner));
                }
            }
        }
        ranks.forEach(Rank::postReceives);
        ranks.forEach(Rank::postPlan);
        devices.say(
                "%d ranks hold %s; all is posted, and the program now only watches memory",
                ranks.size(), Arrays.toString(VALUES));

        long expected = Arrays.stream(VALUES).sum();
        for (int i = 0; i < ranks.size(); i++) {
            long total = ranks.get(i).watchFor(expected);
            devices.say("rank %d has the total %d", i, total);
            check(total == expected, "the devices find the total of " + expected + " by themselves");
        }
    }

    private static final class Rank {
        private final Node node;
        // Big-endian, as calc wants it.
        private final ByteBuffer memory = ByteBuffer.allocateDirect(TOTAL + OPERAND);
        private final MemoryRegion region;
        private final QueuePair master;
        private final List<QueuePair> partners = new ArrayList<>();
        private final List<CompletionQueue> arrivals = new ArrayList<>();

        Rank(ExampleDevices devices, long value) throws InterruptedException {
            node = devices.node(Capability.CROSS_CHANNEL, Capability.CALC);
            region = node.pd().register(memory.putLong(0, value), Access.LOCAL_WRITE, Access.REMOTE_WRITE);
            QueuePairConfig config =
                    QueuePairConfig.reliable(node.cq()).maxSendSges(1 + ROUNDS).with(Flag.CROSS_CHANNEL);

            // The result of a calc goes to a peer, so the master's peer is on its own device.
            master = node.pd().createQueuePair(config);
            LocalConnection.open(master, node.reliable());
            for (int round = 0; round < ROUNDS; round++) {
                arrivals.add(node.device().createCompletionQueue(1));
                partners.add(node.pd()
                        .createQueuePair(config.receiveCq(arrivals.get(round)).with(Flag.MANAGED_SEND)));
            }
        }

        void connect(int round, Rank other) {
            LocalConnection.open(partners.get(round), other.partners.get(round));
        }

        void postReceives() {
            for (int round = 0; round < ROUNDS; round++) {
                partners.get(round).postReceive(new ReceiveRequest().sge(region, (1L + round) * OPERAND, OPERAND));
            }
        }

        void postPlan() {
            List<PostTask> plan = new ArrayList<>();
            for (int round = 0; round < ROUNDS; round++) {
                QueuePair partner = partners.get(round);
                plan.add(new PostTask(partner, sum(new SendRequest().send(), 1 + round)));
                plan.add(new PostTask(master, new SendRequest().enableSends(partner, 1)));
                plan.add(new PostTask(master, new SendRequest().waitFor(arrivals.get(round), 1)));
            }
            SendRequest store = new SendRequest().write(region.remoteBuffer(), TOTAL);
            plan.add(new PostTask(master, sum(store, 1 + ROUNDS)));
            node.device().postTasks(plan);
        }

        private SendRequest sum(SendRequest request, int operands) {
            for (long i = 0; i < operands; i++) {
                request.addSge(region, i * OPERAND, OPERAND);
            }
            return request.calc(CalcOperation.ADD, CalcType.INT);
        }

        /**
         * Returns the total once it is the expected one, or else whatever is there at the timeout. It calls no verb.
         */
        long watchFor(long expected) throws InterruptedException {
            long start = System.nanoTime();
            while (memory.getLong(TOTAL) != expected && System.nanoTime() - start < PATIENCE.toNanos()) {
                Thread.sleep(1);
                VarHandle.acquireFence();
            }
            return memory.getLong(TOTAL);
        }
    }
}
