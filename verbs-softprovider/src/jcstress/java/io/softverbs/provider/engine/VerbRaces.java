package io.softverbs.provider.engine;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import java.time.Duration;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** The races between two of an application's threads on loopback devices. Each result says who saw the completion. */
public final class VerbRaces {

    private static final ProtectionDomain SENDER = Verbs.open("loop").allocateProtectionDomain();
    private static final ProtectionDomain RECEIVER = Verbs.open("loop").allocateProtectionDomain();
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private VerbRaces() {}

    /** One thread arms a queue and polls it once, while a message of another completes there. */
    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "Neither the poll nor an event shows the completion.")
    @Outcome(expect = ACCEPTABLE, desc = "The poll found it, or it raised an event.")
    @State
    public static class Arming {
        private final Connection connection = new Connection();

        public Arming() {
            connection.receiver.postReceive(new ReceiveRequest());
        }

        @Actor
        public void send() {
            connection.sender.postSend(new SendRequest().send());
        }

        @Actor
        public void armAndPoll(ZZ_Result result) {
            // The first poll makes this thread the device's poller, which the second has to give up.
            result.r1 = connection.polls();
            connection.receives.requestNotification();
            result.r1 |= connection.polls();
        }

        @Arbiter
        public void awaitEvent(ZZ_Result result) {
            try {
                result.r2 = !result.r1 && connection.channel.awaitEvent(PATIENCE) != null;
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
            connection.close();
        }
    }

    /** One thread posts a receive while another moves the queue pair to ERR. */
    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The receive is never flushed.")
    @Outcome(expect = ACCEPTABLE, desc = "It is flushed.")
    @State
    public static class Flush {
        private final Connection connection = new Connection();

        @Actor
        public void post() {
            connection.receiver.postReceive(new ReceiveRequest());
        }

        @Actor
        public void fail(ZZ_Result result) {
            connection.receiver.modify(new QueuePairAttributes().state(QueuePairState.ERR));
            result.r1 = connection.polls();
        }

        @Arbiter
        public void pollAgain(ZZ_Result result) {
            try {
                result.r2 = !result.r1 && connection.receives.awaitCompletion(PATIENCE) != null;
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
            connection.close();
        }
    }

    private static final class Connection {
        final CompletionChannel channel = RECEIVER.device().createCompletionChannel();
        final CompletionQueue receives = RECEIVER.device().createCompletionQueue(1, channel);
        final CompletionQueue sends = SENDER.device().createCompletionQueue(1);
        final QueuePair receiver = create(RECEIVER, receives);
        final QueuePair sender = create(SENDER, sends);

        Connection() {
            LocalConnection.open(sender, receiver);
        }

        private static QueuePair create(ProtectionDomain pd, CompletionQueue cq) {
            return pd.createQueuePair(
                    QueuePairConfig.reliable(cq).maxSendRequests(1).maxReceiveRequests(1));
        }

        boolean polls() {
            return receives.poll(WorkCompletion.array(1)) > 0;
        }

        void close() {
            sender.close();
            receiver.close();
            sends.close();
            receives.close();
            channel.close();
        }
    }
}
